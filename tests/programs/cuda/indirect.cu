// One kernel with a multiply-add, which reaches its memory in every indirect way: through a struct, through a
// table of pointers, and through variables. It writes only half of a fresh buffer.
#include <cmath>

constexpr int COUNT = 256;

struct Job {
    int count;
    float *out;
};

__constant__ float factor;
__device__ const float *offsets;

__global__ void gather(Job job, const float *const *rows)
{
    if (threadIdx.x < job.count)
        job.out[threadIdx.x] = factor * rows[threadIdx.x % 2][threadIdx.x] + offsets[threadIdx.x];
}

int main()
{
    float values[COUNT], scale = 0.3f, *arrays[4], **rows;
    for (int array = 0; array < 4; array++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = sinf(i + 1000 * array);
        cudaMalloc(&arrays[array], sizeof values);
        if (array < 3)
            cudaMemcpy(arrays[array], values, sizeof values, cudaMemcpyHostToDevice);
    }
    cudaMalloc(&rows, 2 * sizeof *rows);
    cudaMemcpy(rows, arrays, 2 * sizeof *rows, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(factor, &scale, sizeof scale);
    cudaMemcpyToSymbol(offsets, &arrays[2], sizeof *arrays);
    gather<<<1, COUNT>>>({COUNT / 2, arrays[3]}, rows);
    return cudaMemcpy(values, arrays[3], sizeof values / 2, cudaMemcpyDeviceToHost) != cudaSuccess;
}
