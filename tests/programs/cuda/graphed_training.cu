// graphed_training eager|graph|trees [FAULT]: a small framework that uses graphs as PyTorch does.
//
// Its tensors have serials, and share the blocks of one pool. "graph" captures a whole step by hand. "trees"
// captures the forward and the backward pass apart, and makes new tensors for their memory after each replay.
// The faults are "race", from step 5 on; "seed"; "draw", one more before step 5; "rounding" and "bug".
#include "../../../samples/cuda/check.h"

#include <cmath>
#include <functional>
#include <memory>
#include <reprocheck.h>
#include <string>
#include <vector>

// The recorder's own front ends have these too.
extern "C" uint64_t rc_buffer_new_at(const void *address);
extern "C" void rc_graph_launch_set_generator(uint64_t seed, uint64_t state);

constexpr int BLOCKS = 8, WIDTH = 32, STEPS = 8, FAULTY_STEP = 5;
constexpr int64_t COUNT = BLOCKS * WIDTH;

static std::string fault;
static cudaStream_t stream;
static std::vector<float *> free_blocks;
static bool capturing;

// What changes from step to step is on the device, where a graph can read it.
static struct Moment {
    unsigned seed = 1, offset = 0, step = 0;
} now, *moment;
static unsigned captured_draws;

struct Storage {
    float *data;
    bool owns;
    uint64_t serial;

    explicit Storage(float *at = nullptr) : data(at ? at : free_blocks.back()), owns(!at)
    {
        if (owns)
            free_blocks.pop_back();
        serial = rc_buffer_new_at(data);
    }

    ~Storage()
    {
        rc_buffer_free(serial);
        if (owns)
            free_blocks.push_back(data);
    }

    rc_tensor as(const char *name) const
    {
        rc_buffer_locate(serial, data, COUNT * sizeof(float), RC_CUDA(0));
        return {name, nullptr, data, RC_FLOAT32, 1, &COUNT, nullptr, RC_CUDA(0), 0, serial};
    }
};

using Tensor = std::shared_ptr<Storage>;

static Tensor run(const char *name, rc_phase phase, unsigned line, std::vector<rc_tensor> reads,
                  const std::function<void(float *)> &work, Tensor result = nullptr, bool draws = false)
{
    rc_line source = {RC_LINE_USER, line, __FILE__, "step", nullptr};
    rc_place place = {phase, nullptr, &source, 1};
    rc_operator op = {name};
    op.place = rc_place_intern(&place);
    op.stream = stream;
    op.reads = reads.data();
    op.read_count = reads.size();
    rc_scope_begin(&op);
    result = result ? result : std::make_shared<Storage>();
    work(result->data);
    CHECK(cudaGetLastError());
    rc_tensor written = result->as("result");
    rc_draw draw = {now.seed, now.seed * 1000 + now.offset, now.seed * 1000 + now.offset + 1};
    rc_result done = {&written, 1, nullptr, 0, draws ? &draw : nullptr};
    rc_scope_end(&done);
    (capturing ? captured_draws : now.offset) += draws;
    return result;
}

static void upload_moment()
{
    rc_pause();
    CHECK(cudaMemcpyAsync(moment, &now, sizeof now, cudaMemcpyHostToDevice, stream));
    rc_resume();
}

__global__ void drop(float *out, const float *x, const Moment *moment, unsigned later)
{
    unsigned i = blockIdx.x * WIDTH + threadIdx.x;
    unsigned bits = (i + 977 * (moment->offset + later) + 31 * moment->seed) * 2654435761U;
    out[i] = bits >> 29 ? x[i] : 0;
}

__global__ void affine(float *out, const float *x, float factor)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    out[i] = factor * x[i] + 0.25f;
}

__global__ void spread(float *out, const float *x, const Moment *moment, unsigned racy)
{
    if (moment->step >= racy)
        atomicAdd(&out[threadIdx.x], x[blockIdx.x * WIDTH + threadIdx.x]);
    for (int block = 0; moment->step < racy && blockIdx.x == 0 && block < BLOCKS; block++)
        out[threadIdx.x] += x[block * WIDTH + threadIdx.x];
}

__global__ void descend(float *weight, const float *gradient)
{
    weight[blockIdx.x * WIDTH + threadIdx.x] -= 0.01f * gradient[threadIdx.x];
}

#define LAUNCH(kernel) kernel<<<BLOCKS, WIDTH, 0, stream>>>

static Tensor dropout(const Tensor &x, unsigned line)
{
    if (!capturing)
        upload_moment();
    auto work = [&](float *out) { LAUNCH(drop)(out, x->data, moment, capturing ? captured_draws : 0); };
    return run("dropout", RC_PHASE_FORWARD, line, {x->as("self")}, work, nullptr, true);
}

static Tensor forward(const Tensor &weight)
{
    float factor = now.step == 0         ? 1.5f
                   : fault == "bug"      ? 2
                   : fault == "rounding" ? nextafterf(1.5f, 2)
                                         : 1.5f;
    Tensor h = dropout(weight, __LINE__);
    h = run("affine", RC_PHASE_FORWARD, __LINE__, {h->as("self")}, [&](float *out) {
        LAUNCH(affine)(out, h->data, factor);
    });
    return dropout(h, __LINE__);
}

static Tensor backward(const Tensor &h)
{
    return run("spread_backward", RC_PHASE_BACKWARD, __LINE__, {h->as("self")}, [&](float *out) {
        CHECK(cudaMemsetAsync(out, 0, COUNT * sizeof(float), stream));
        LAUNCH(spread)(out, h->data, moment, fault == "race" ? FAULTY_STEP : STEPS);
    });
}

static void update(const Tensor &weight, const Tensor &gradient)
{
    auto work = [&](float *out) { LAUNCH(descend)(out, gradient->data); };
    run("sgd", RC_PHASE_OPTIMIZER, __LINE__, {weight->as("self"), gradient->as("gradient")}, work, weight);
    rc_tensor state = weight->as("weight");
    rc_step_mark("sgd", 1, &state, 1, stream);
}

struct Graph {
    cudaGraphExec_t executable = nullptr;
    unsigned draws = 0;
    float *output = nullptr;

    // Captures it the first time. The pool gives no other tensor the blocks that it has used.
    Tensor replay(const std::function<Tensor()> &work)
    {
        if (!executable) {
            cudaGraph_t graph;
            capturing = true;
            captured_draws = 0;
            CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
            output = work()->data;
            CHECK(cudaStreamEndCapture(stream, &graph));
            CHECK(cudaGraphInstantiate(&executable, graph));
            CHECK(cudaGraphDestroy(graph));
            capturing = false;
            draws = captured_draws;
            free_blocks.resize(free_blocks.size() - 4);
        }
        upload_moment();
        rc_graph_launch_set_generator(now.seed, now.seed * 1000 + now.offset);
        now.offset += draws;
        CHECK(cudaGraphLaunch(executable, stream));
        return std::make_shared<Storage>(output);
    }
};

int main(int argc, char **argv)
{
    std::string mode = argv[1];
    fault = argc > 2 ? argv[2] : "";
    now.seed += fault == "seed";
    float *pool;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&moment, sizeof now));
    CHECK(cudaMalloc(&pool, 16 * COUNT * sizeof(float)));
    for (int i = 0; i < 16; i++)
        free_blocks.push_back(pool + i * COUNT);
    std::vector<float> values(COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = sinf(i);
    Tensor weight = run("initialise", RC_PHASE_OTHER, __LINE__, {}, [&](float *out) {
        CHECK(cudaMemcpyAsync(out, values.data(), COUNT * sizeof(float), cudaMemcpyHostToDevice, stream));
    });

    Graph first, second;
    auto step = [&] {
        Tensor gradient = backward(forward(weight));
        update(weight, gradient);
        return gradient;
    };
    for (; now.step < STEPS; now.step++) {
        if (fault == "draw" && now.step == FAULTY_STEP)
            dropout(weight, __LINE__);
        if (mode == "eager" || now.step == 0) {
            step();
        } else if (mode == "graph") {
            first.replay(step);
        } else {
            Tensor h = first.replay([&] { return forward(weight); });
            update(weight, second.replay([&] { return backward(h); }));
        }
    }
    CHECK(cudaStreamSynchronize(stream));
}
