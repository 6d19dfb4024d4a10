// Fits a line to points, with a batch that doubles every three steps. The gradient is summed with atomicAdd,
// once for each block. One or two blocks give the same sum in any order, so the runs part only from step 6.
//
//     nvcc -lineinfo atomic_reduction.cu -o atomic_reduction
//     reprocheck record -o a -- ./atomic_reduction
//     reprocheck record -o b -- ./atomic_reduction
//     reprocheck diff a b                                 # atomic-order, in sum_gradient
//
// An argument sets the number of steps; with 6 the runs are identical.
#include "check.h"

#include <cmath>
#include <vector>

constexpr int WARP = 32, MOST_POINTS = 4096;

__global__ void residuals(float *residual, const float *x, const float *y, const float *slope, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        residual[i] = (*slope * x[i] - y[i]) * x[i];
}

__global__ void sum_gradient(float *gradient, const float *residual)
{
    float sum = residual[blockIdx.x * WARP + threadIdx.x];
    for (int distance = WARP / 2; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x == 0)
        atomicAdd(gradient, sum);
}

__global__ void update(float *slope, const float *gradient, float rate)
{
    *slope -= rate * *gradient;
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 24;
    std::vector<float> xs(MOST_POINTS), ys(MOST_POINTS);
    for (int i = 0; i < MOST_POINTS; i++) {
        xs[i] = sinf(i);
        ys[i] = 3 * xs[i] + cosf(7.f * i);
    }
    float *x, *y, *residual, *slope, *gradient;
    for (float **array : {&x, &y, &residual})
        CHECK(cudaMalloc(array, MOST_POINTS * sizeof(float)));
    for (float **number : {&slope, &gradient})
        CHECK(cudaMalloc(number, sizeof(float)));
    CHECK(cudaMemcpy(x, xs.data(), MOST_POINTS * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(y, ys.data(), MOST_POINTS * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemset(slope, 0, sizeof(float)));

    for (int step = 0, batch = WARP; step < steps; step++) {
        if (step && step % 3 == 0 && batch < MOST_POINTS)
            batch *= 2;
        CHECK(cudaMemset(gradient, 0, sizeof(float)));
        residuals<<<batch / WARP, WARP>>>(residual, x, y, slope, batch);
        sum_gradient<<<batch / WARP, WARP>>>(gradient, residual);
        update<<<1, 1>>>(slope, gradient, 0.5f / batch);
        float value;
        CHECK(cudaMemcpy(&value, gradient, sizeof value, cudaMemcpyDeviceToHost));
        printf("step %d: gradient %.9g\n", step, value);
    }
    for (float *array : {x, y, residual, slope, gradient})
        CHECK(cudaFree(array));
}
