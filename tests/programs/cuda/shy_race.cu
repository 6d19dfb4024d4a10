// Three blocks add atomically, which changes the sum only now and then. Every bit of it feeds the next step.
#include <cstdio>

__global__ void add(float *sum, const unsigned *state)
{
    atomicAdd(sum, 1.f / (3 + blockIdx.x + (*state >> 8 * blockIdx.x) % 100));
}

__global__ void stir(unsigned *state, float *sum)
{
    *state = *state * 2654435761U + __float_as_uint(*sum);
    *sum = 0;
}

int main()
{
    float *sum;
    unsigned *state, value;
    cudaMalloc(&sum, sizeof *sum);
    cudaMalloc(&state, sizeof *state);
    cudaMemset(sum, 0, sizeof *sum);
    cudaMemset(state, 1, sizeof *state);
    for (int step = 0; step < 12; step++) {
        add<<<3, 1>>>(sum, state);
        stir<<<1, 1>>>(state, sum);
        cudaMemcpy(&value, state, sizeof value, cudaMemcpyDeviceToHost);
        printf("%u\n", value);
    }
}
