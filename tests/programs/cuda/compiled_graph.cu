// A launch inside a scope that stands for a whole compiled graph, as under torch.compile's CUDA graphs.
#include "../../../samples/cuda/check.h"

#include <reprocheck.h>

constexpr int64_t COUNT = 64;

__global__ void fused(float *y)
{
    float x = 0.1f * threadIdx.x;
    y[threadIdx.x] = x * x - 0.3f;
}

int main()
{
    float *y, values[COUNT];
    CHECK(cudaMalloc(&y, sizeof values));
    rc_fact_set("torch", "stand-in");
    rc_operator graph = {"compiled graph"};
    graph.flags = RC_OPERATOR_GENERATED | RC_OPERATOR_GRAPH;
    rc_tensor written = {"result", nullptr, y, RC_FLOAT32, 1, &COUNT, nullptr, RC_CUDA(0)};
    rc_result result = {};
    result.writes = &written;
    result.write_count = 1;
    rc_scope_begin(&graph);
    fused<<<1, COUNT>>>(y);
    rc_scope_end(&result);
    CHECK(cudaMemcpy(values, y, sizeof values, cudaMemcpyDeviceToHost));
}
