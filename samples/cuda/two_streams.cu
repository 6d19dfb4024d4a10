// A control: two streams work side by side, in whatever order the device likes, and meet at an event.
//
//     nvcc two_streams.cu -o two_streams
//     reprocheck record -o a -- ./two_streams
//     reprocheck record -o b -- ./two_streams
//     reprocheck diff a b                                 # identical
#include "check.h"

#include <cmath>

constexpr int COUNT = 1024, BLOCK = 128, ROUNDS = 4;

__global__ void smooth(float *x, float weight)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    x[i] = weight * x[i] * (1 - x[i]);
}

__global__ void add(float *sum, const float *a, const float *b)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    sum[i] = a[i] + b[i];
}

int main()
{
    const size_t bytes = COUNT * sizeof(float);
    float *host, *result, *halves[2], *sum;
    cudaStream_t streams[2];
    cudaEvent_t done;
    CHECK(cudaMallocHost(&host, bytes));
    CHECK(cudaMallocHost(&result, bytes));
    CHECK(cudaMalloc(&sum, bytes));
    CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
    for (int i = 0; i < COUNT; i++)
        host[i] = fabsf(sinf(i));
    for (int side = 0; side < 2; side++) {
        CHECK(cudaStreamCreateWithFlags(&streams[side], cudaStreamNonBlocking));
        CHECK(cudaMallocAsync(&halves[side], bytes, streams[side]));
        CHECK(cudaMemcpyAsync(halves[side], host, bytes, cudaMemcpyHostToDevice, streams[side]));
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int side = 0; side < 2; side++)
            smooth<<<COUNT / BLOCK, BLOCK, 0, streams[side]>>>(halves[side], 3.5f + 0.25f * side);
    CHECK(cudaEventRecord(done, streams[1]));
    CHECK(cudaStreamWaitEvent(streams[0], done));
    add<<<COUNT / BLOCK, BLOCK, 0, streams[0]>>>(sum, halves[0], halves[1]);
    CHECK(cudaMemcpyAsync(result, sum, bytes, cudaMemcpyDeviceToHost, streams[0]));
    for (float *half : halves)
        CHECK(cudaFreeAsync(half, streams[0]));
    CHECK(cudaStreamSynchronize(streams[0]));
    printf("last %.9g\n", result[COUNT - 1]);
}
