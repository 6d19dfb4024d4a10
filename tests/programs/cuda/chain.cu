// chain default|own|graph [VALUE]: 200 operators on that stream, each of which adds a weight to the last
// result. It prints what the recorder did for each. With VALUE, something unseen sets part of the weight
// halfway.
#include "../../../samples/cuda/check.h"

#include <dlfcn.h>
#include <reprocheck.h>
#include <string>

extern "C" uint64_t rc_digested_bytes();

constexpr int OPERATORS = 200, WIDTH = 128;
constexpr int64_t COUNT = 8 * WIDTH;

__global__ void add(float *out, const float *x, const float *weight)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    out[i] = 0.5f * x[i] + weight[i];
}

static rc_tensor make(const char *name, int byte)
{
    void *data;
    CHECK(cudaMalloc(&data, COUNT * sizeof(float)));
    CHECK(cudaMemset(data, byte, COUNT * sizeof(float)));
    return {name, nullptr, data, RC_FLOAT32, 1, &COUNT, nullptr, RC_CUDA(0), RC_TENSOR_PRIVATE};
}

int main(int argc, char **argv)
{
    std::string mode = argv[1];
    cudaStream_t stream = nullptr;
    if (mode != "default")
        CHECK(cudaStreamCreate(&stream));
    rc_tensor weight = make("weight", 0x3C), values[] = {make("x", 0), make("x", 0)};
    auto step = [&](int i) {
        rc_tensor reads[] = {values[i % 2], weight}, &written = values[!(i % 2)];
        rc_operator op = {"add"};
        op.stream = stream;
        op.reads = reads;
        op.read_count = 2;
        rc_result result = {&written, 1};
        rc_scope_begin(&op);
        add<<<COUNT / WIDTH, WIDTH, 0, stream>>>((float *)written.data, (float *)reads[0].data,
                                                 (float *)weight.data);
        if (argc > 2 && i == OPERATORS / 2) // a write that the operator does not declare
            CHECK(cudaMemsetAsync((void *)weight.data, atoi(argv[2]), 4, stream));
        rc_scope_end(&result);
    };
    cudaGraphExec_t pair = nullptr;
    if (mode == "graph") {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        step(0);
        step(1);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&pair, graph));
    }

    auto count = (uint64_t(*)(int))dlsym(RTLD_DEFAULT, "sim_count");
    uint64_t before[] = {count(0), count(1), rc_digested_bytes()};
    for (int i = 0; i < OPERATORS; i += pair ? 2 : 1)
        pair ? CHECK(cudaGraphLaunch(pair, stream)) : step(i);
    printf("for each operator: %.2f driver calls, %.2f launches, %.2f tensors digested\n",
           double(count(0) - before[0]) / OPERATORS, double(count(1) - before[1]) / OPERATORS,
           double(rc_digested_bytes() - before[2]) / OPERATORS / (COUNT * sizeof(float)));
    float last[COUNT];
    CHECK(cudaMemcpy(last, values[0].data, sizeof last, cudaMemcpyDeviceToHost));
}
