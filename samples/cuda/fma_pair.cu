// One source, two builds: with and without fused multiply-adds. Only the second kernel has any.
//
//     nvcc -lineinfo fma_pair.cu -o fused
//     nvcc -lineinfo -fmad=false fma_pair.cu -o unfused
//     reprocheck record -o a -- ./fused
//     reprocheck record -o b -- ./unfused
//     reprocheck diff a b                                 # fma-contraction, in axpy
#include "check.h"

#include <cmath>

constexpr int COUNT = 1024, BLOCK = 128;

__global__ void scale(float *x, float factor)
{
    x[blockIdx.x * BLOCK + threadIdx.x] *= factor;
}

__global__ void axpy(float *y, const float *x, float a)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    y[i] = a * x[i] + y[i];
}

int main()
{
    float values[COUNT], *x, *y;
    for (int i = 0; i < COUNT; i++)
        values[i] = sinf(i);
    CHECK(cudaMalloc(&x, sizeof values));
    CHECK(cudaMalloc(&y, sizeof values));
    CHECK(cudaMemcpy(x, values, sizeof values, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(y, x, sizeof values, cudaMemcpyDeviceToDevice));
    scale<<<COUNT / BLOCK, BLOCK>>>(x, 1.7f);
    axpy<<<COUNT / BLOCK, BLOCK>>>(y, x, -0.3f);
    scale<<<COUNT / BLOCK, BLOCK>>>(y, 0.9f);
    CHECK(cudaMemcpy(values, y, sizeof values, cudaMemcpyDeviceToHost));
    double sum = 0;
    for (float value : values)
        sum += value;
    printf("sum %.12g\n", sum);
}
