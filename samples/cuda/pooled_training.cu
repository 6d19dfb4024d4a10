// A small framework, as reprocheck sees PyTorch: tensors are blocks of one pool, operators declare their
// operands through the public header, and the backward pass runs on a second thread.
//
// It trains an embedding. Until step 3 no row is looked up twice, so the atomic adds of its gradient do not
// meet. From then on they do.
//
//     nvcc -lineinfo pooled_training.cu -o pooled_training -I$PREFIX/include -L$PREFIX/lib -lreprocheck
//     reprocheck record -o a -- ./pooled_training
//     reprocheck record -o b -- ./pooled_training
//     reprocheck diff a b                                 # atomic-order, in embedding_backward at step 3
//
// An argument sets the number of steps; with 3 the runs are identical.
#include "check.h"

#include <cmath>
#include <mutex>
#include <reprocheck.h>
#include <thread>
#include <vector>

constexpr int ROWS = 128, WIDTH = 32, BATCH = 128, FIRST_REPEAT = 3;

static cudaStream_t stream;

class Pool
{
    static constexpr size_t BLOCK = ROWS * WIDTH * sizeof(float), BLOCKS = 8;
    std::vector<char *> free_blocks;
    std::mutex lock;

  public:
    Pool()
    {
        char *memory;
        CHECK(cudaMalloc(&memory, BLOCKS * BLOCK));
        for (size_t i = 0; i < BLOCKS; i++)
            free_blocks.push_back(memory + i * BLOCK);
    }

    void *take(size_t bytes)
    {
        std::lock_guard<std::mutex> held(lock);
        char *block = free_blocks.back();
        free_blocks.pop_back();
        rc_allocation_add(block, bytes, RC_CUDA(0));
        return block;
    }

    void give_back(void *block)
    {
        std::lock_guard<std::mutex> held(lock);
        rc_allocation_remove(block);
        free_blocks.push_back((char *)block);
    }
};

template <typename Element> struct Tensor {
    Pool &pool;
    int64_t sizes[2];
    Element *data;

    Tensor(Pool &pool, int64_t rows, int64_t width)
        : pool(pool), sizes{rows, width}, data((Element *)pool.take(rows * width * sizeof(Element)))
    {
    }

    ~Tensor()
    {
        pool.give_back(data);
    }

    size_t bytes() const
    {
        return sizes[0] * sizes[1] * sizeof(Element);
    }

    rc_tensor as(const char *name) const
    {
        rc_tensor tensor = {};
        tensor.name = name;
        tensor.data = data;
        tensor.dtype = std::is_same<Element, float>::value ? RC_FLOAT32 : RC_INT32;
        tensor.rank = 2;
        tensor.sizes = sizes;
        tensor.device = RC_CUDA(0);
        return tensor;
    }
};

template <typename Work>
static void run(const char *name, rc_kind kind, rc_phase phase, unsigned line, std::vector<rc_tensor> reads,
                rc_tensor write, Work work)
{
    rc_line source = {RC_LINE_USER, line, __FILE__, "main", nullptr};
    rc_place place = {phase, nullptr, &source, 1};
    rc_operator op = {};
    op.name = name;
    op.kind = kind;
    op.place = rc_place_intern(&place);
    op.stream = stream;
    op.reads = reads.data();
    op.read_count = reads.size();
    rc_scope_begin(&op);
    work();
    CHECK(cudaGetLastError());
    rc_result result = {};
    result.writes = &write;
    result.write_count = 1;
    rc_scope_end(&result);
}

template <typename Element> static void upload(Tensor<Element> &to, const std::vector<Element> &from)
{
    run("upload", RC_IMPORT, RC_PHASE_DATA, __LINE__, {}, to.as("result"),
        [&] { CHECK(cudaMemcpyAsync(to.data, from.data(), to.bytes(), cudaMemcpyHostToDevice, stream)); });
}

__global__ void look_up(float *out, const float *table, const int *rows)
{
    out[blockIdx.x * WIDTH + threadIdx.x] = table[rows[blockIdx.x] * WIDTH + threadIdx.x];
}

__global__ void subtract_target(float *gradient, const float *out)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    gradient[i] = out[i] - 1.f / (1 + blockIdx.x);
}

__global__ void clear(float *x)
{
    x[blockIdx.x * WIDTH + threadIdx.x] = 0;
}

__global__ void scatter_add(float *table_gradient, const float *gradient, const int *rows)
{
    atomicAdd(&table_gradient[rows[blockIdx.x] * WIDTH + threadIdx.x],
              gradient[blockIdx.x * WIDTH + threadIdx.x]);
}

__global__ void descend(float *table, const float *gradient, float rate)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    table[i] -= rate * gradient[i];
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 5;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    Pool pool;
    Tensor<float> table(pool, ROWS, WIDTH);
    std::vector<float> initial(ROWS * WIDTH);
    for (size_t i = 0; i < initial.size(); i++)
        initial[i] = sinf(i);
    upload(table, initial);

    for (int step = 0; step < steps; step++) {
        std::vector<int> batch(BATCH);
        for (int i = 0; i < BATCH; i++)
            batch[i] = (i + step) % (step < FIRST_REPEAT ? ROWS : 4);
        Tensor<int> rows(pool, BATCH, 1);
        Tensor<float> out(pool, BATCH, WIDTH), table_gradient(pool, ROWS, WIDTH);
        upload(rows, batch);
        run("embedding", RC_KERNEL, RC_PHASE_FORWARD, __LINE__, {table.as("table"), rows.as("rows")},
            out.as("result"), [&] { look_up<<<BATCH, WIDTH, 0, stream>>>(out.data, table.data, rows.data); });

        std::thread([&] {
            Tensor<float> gradient(pool, BATCH, WIDTH);
            run("loss_backward", RC_KERNEL, RC_PHASE_BACKWARD, __LINE__, {out.as("out")},
                gradient.as("result"),
                [&] { subtract_target<<<BATCH, WIDTH, 0, stream>>>(gradient.data, out.data); });
            run("embedding_backward", RC_KERNEL, RC_PHASE_BACKWARD, __LINE__,
                {gradient.as("gradient"), rows.as("rows")}, table_gradient.as("result"), [&] {
                    clear<<<ROWS, WIDTH, 0, stream>>>(table_gradient.data);
                    scatter_add<<<BATCH, WIDTH, 0, stream>>>(table_gradient.data, gradient.data, rows.data);
                });
        }).join();

        run("sgd", RC_KERNEL, RC_PHASE_OPTIMIZER, __LINE__,
            {table.as("table"), table_gradient.as("gradient")}, table.as("table"),
            [&] { descend<<<ROWS, WIDTH, 0, stream>>>(table.data, table_gradient.data, 0.02f); });
        rc_tensor state = table.as("table");
        rc_step_mark("sgd", 1, &state, 1, stream);
    }
    CHECK(cudaStreamSynchronize(stream));
    printf("%d steps\n", steps);
}
