// variables [race]: a kernel whose input and output are module variables, which no argument names.
#include "../../../samples/cuda/check.h"

#include <cmath>

constexpr int BLOCKS = 32, WIDTH = 32;

__constant__ float weights[BLOCKS * WIDTH];
__device__ float sums[WIDTH];

__global__ void total(bool atomic)
{
    if (atomic)
        atomicAdd(&sums[threadIdx.x], weights[blockIdx.x * WIDTH + threadIdx.x]);
    else if (blockIdx.x == 0)
        sums[threadIdx.x] = weights[threadIdx.x];
}

int main(int argc, char **)
{
    float values[BLOCKS * WIDTH];
    for (int i = 0; i < BLOCKS * WIDTH; i++)
        values[i] = sinf(i);
    CHECK(cudaMemcpyToSymbol(weights, values, sizeof values));
    total<<<BLOCKS, WIDTH>>>(argc > 1);
    CHECK(cudaMemcpyFromSymbol(values, sums, WIDTH * sizeof(float)));
    printf("%a\n", values[0]);
}
