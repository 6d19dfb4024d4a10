// A control: a step is captured into a graph once, and replayed. Its kernels are compared one by one.
//
//     nvcc graph.cu -o graph
//     reprocheck record -o a -- ./graph
//     reprocheck record -o b -- ./graph
//     reprocheck diff a b                                 # identical
//
// With the argument "atomic" the graph sums with atomicAdd, and the runs differ.
#include "check.h"

#include <cmath>
#include <cstring>

constexpr int COUNT = 2048, BLOCK = 32, REPLAYS = 5;

__global__ void advance(float *x)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    x[i] = 3.7f * x[i] * (1 - x[i]);
}

__global__ void sum_in_order(float *sum, const float *x)
{
    for (int i = 0; i < COUNT; i++)
        *sum += x[i];
}

__global__ void sum_atomically(float *sum, const float *x)
{
    atomicAdd(sum, x[blockIdx.x * BLOCK + threadIdx.x]);
}

int main(int argc, char **argv)
{
    float values[COUNT], *x, *sum, *result;
    for (int i = 0; i < COUNT; i++)
        values[i] = fabsf(sinf(i));
    CHECK(cudaMalloc(&x, sizeof values));
    CHECK(cudaMalloc(&sum, sizeof(float)));
    CHECK(cudaMallocHost(&result, sizeof(float)));
    CHECK(cudaMemcpy(x, values, sizeof values, cudaMemcpyHostToDevice));

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t step;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(sum, 0, sizeof(float), stream));
    advance<<<COUNT / BLOCK, BLOCK, 0, stream>>>(x);
    if (argc > 1 && strcmp(argv[1], "atomic") == 0)
        sum_atomically<<<COUNT / BLOCK, BLOCK, 0, stream>>>(sum, x);
    else
        sum_in_order<<<1, 1, 0, stream>>>(sum, x);
    CHECK(cudaMemcpyAsync(result, sum, sizeof(float), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    size_t nodes;
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    CHECK(cudaGraphInstantiate(&step, graph));
    CHECK(cudaGraphDestroy(graph));

    for (int replay = 0; replay < REPLAYS; replay++) {
        CHECK(cudaGraphLaunch(step, stream));
        CHECK(cudaStreamSynchronize(stream));
        printf("%zu nodes, sum %.9g\n", nodes, *result);
    }
}
