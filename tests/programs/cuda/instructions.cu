// One kernel for each rule about machine code, and for each trap. Compiled to cubins, never run.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#define KERNEL extern "C" __global__ void
#define HERE (threadIdx.x)

KERNEL atomic_float(float *sum, const float *x)
{
    atomicAdd(sum, x[HERE]); // line: atomic
}

KERNEL atomic_float_used(float *sum, float *x)
{
    x[HERE] = atomicAdd(sum, x[HERE]);
}

KERNEL atomic_double(double *sum, const double *x)
{
    atomicAdd(sum, x[HERE]);
}

KERNEL atomic_half(__half *sum, const __half *x)
{
    atomicAdd(sum, x[HERE]);
}

KERNEL atomic_half2(__half2 *sum, const __half2 *x)
{
    atomicAdd(sum, x[HERE]);
}

KERNEL atomic_bfloat(__nv_bfloat16 *sum, const __nv_bfloat16 *x)
{
    atomicAdd(sum, x[HERE]);
}

KERNEL atomic_bfloat2(__nv_bfloat162 *sum, const __nv_bfloat162 *x)
{
    atomicAdd(sum, x[HERE]);
}

KERNEL atomic_shared(float *sums, const float *x, const int *bins)
{
    __shared__ float partial[32];
    partial[HERE] = 0;
    __syncthreads();
    atomicAdd(&partial[bins[HERE]], x[HERE]);
    __syncthreads();
    sums[HERE] = partial[HERE];
}

KERNEL atomic_loop(int *sum, const float *x)
{
    int seen = *sum, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(sum, assumed, __float_as_int(__int_as_float(assumed) + x[HERE]));
    } while (seen != assumed);
}

KERNEL atomic_double_loop(unsigned long long *sum, const double *x)
{
    unsigned long long seen = *sum, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(sum, assumed, __double_as_longlong(__longlong_as_double(assumed) + x[HERE]));
    } while (seen != assumed);
}

KERNEL innocent_integers(unsigned *count, unsigned long long *total, unsigned *x)
{
    __shared__ unsigned partial;
    atomicAdd(&partial, x[HERE]);
    atomicAdd(total, x[HERE]);
    x[HERE] = atomicAdd(count, x[HERE]) + partial;
}

KERNEL innocent_claim(int *owner, float *x)
{
    x[HERE] += 1.5f;
    atomicCAS(owner, 0, HERE);
}

KERNEL innocent_maximum(int *largest, const float *x)
{
    float value = x[HERE] + 1.5f;
    int seen = *largest, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(largest, assumed, __float_as_int(fmaxf(__int_as_float(assumed), value)));
    } while (seen != assumed);
}

KERNEL axpy(float *y, const float *x, float a)
{
    y[HERE] = a * x[HERE] + y[HERE]; // line: axpy
}

KERNEL axpy_double(double *y, const double *x, double a)
{
    y[HERE] = a * x[HERE] + y[HERE];
}

KERNEL add_half2(__half2 *y, const __half2 *x)
{
    y[HERE] = __hadd2(x[HERE], y[HERE]);
}

KERNEL multiply_bfloat2(__nv_bfloat162 *y, const __nv_bfloat162 *x)
{
    y[HERE] = __hmul2(x[HERE], y[HERE]);
}

KERNEL divide(float *y, const float *x)
{
    y[HERE] /= x[HERE];
}

KERNEL exponential(float *y)
{
    y[HERE] = expf(y[HERE]);
}

KERNEL multiply_tf32(float *c, const float *a, const float *b)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> left;
    fragment<matrix_b, 16, 16, 8, precision::tf32, col_major> right;
    fragment<accumulator, 16, 16, 8, float> product;
    fill_fragment(product, 0);
    load_matrix_sync(left, a, 8);
    load_matrix_sync(right, b, 8);
    mma_sync(product, left, right, product);
    store_matrix_sync(c, product, 16, mem_row_major);
}
