// An ordinary CUDA program. Each case checks the device against the host, or prints a result to compare.
#include <cassert>
#include <cmath>
#include <cooperative_groups.h>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define CHECK(condition)                                                                                     \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == cudaSuccess)
#define BOTH __host__ __device__

template <typename T> static T *managed(size_t count)
{
    T *memory;
    OK(cudaMallocManaged(&memory, count * sizeof(T)));
    return (T *)memset((void *)memory, 0, count * sizeof(T));
}

BOTH static uint64_t mix(uint64_t value)
{
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
    return value ^ value >> 32;
}

template <typename T> BOTH static uint64_t bits(T value)
{
    uint64_t result = 0;
    memcpy(&result, &value, sizeof value);
    return result;
}

#ifdef __CUDA_ARCH__
#define EITHER(device, host) (device)
#else
#define EITHER(device, host) (host)
#endif

BOTH __noinline__ static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

enum {
    RESULTS = 64
};

// The same source runs on both sides. The half types' host versions are NVIDIA's software references.
BOTH static void compute(uint64_t seed, uint64_t *out)
{
    uint64_t a = mix(seed), b = mix(a) | 1;
    uint32_t c = a >> 11, d = b >> 7 | 1, shift = a % 31 + 1;
    float x = ldexpf((int)c, (int)(b >> 8 & 63) - 70), y = (int)d / 1e9f;
    double u = (int64_t)a / 1e15, v = (int64_t)b / 1e17;
    uint8_t table[16];
    for (int index = 0; index < 16; index++)
        table[(index + shift) % 16] = a >> index;
    __half h = __float2half(x), k = __float2half(y);
    __nv_bfloat16 p = __float2bfloat16(x), q = __float2bfloat16(y);
    uint64_t results[RESULTS] = {
        a / (b >> shift),
        (uint64_t)((int64_t)a % (int32_t)d),
        c / (d >> 9 | 1),
        (uint64_t)((int)c / 7),
        (uint64_t)((int64_t)a >> shift),
        (uint64_t)((unsigned __int128)a * b >> 64),
        (uint64_t)((__int128)(int64_t)a * (int64_t)b >> 64),
        (uint64_t)((((unsigned __int128)a << 64 | b) + ((unsigned __int128)b << 64 | a)) >> 64),
        (uint64_t)((int64_t)(int)c * (int)d),
        (uint64_t)(int8_t)a + (int16_t)b,
        a << shift | a >> (64 - shift),
        (uint64_t)max((int)c, (int)d),
        min(c, d),
        (uint64_t)abs((int)c),
        (c & d) ^ (~c | shift),
        c >> 5 & 0x3ff,
        table[c % 16],
        (uint64_t)EITHER(__popcll(a), __builtin_popcountll(a)),
        (uint64_t)EITHER(__clz(d), __builtin_clz(d)),
        (uint64_t)EITHER(__ffs(c), __builtin_ffs(c)),
        EITHER(__byte_perm(c, d, 0x0123), __builtin_bswap32(c)),
        EITHER(__funnelshift_l(c, d, shift), d << shift | c >> (32 - shift)),
        (uint64_t)fibonacci(shift % 8),
        bits(x + y),
        bits(x * y),
        bits(x / y),
        bits(fmaf(x, y, y)),
        bits(sqrtf(fabsf(x))),
        bits(fminf(x, y)),
        bits(floorf(y)),
        bits(rintf(y * 8)),
        bits(copysignf(x, y)),
        (uint64_t)(int)(y * 1000),
        bits((float)a),
        bits((float)u),
        x < y,
        bits(u - v),
        bits(u / v),
        bits(fma(u, v, u)),
        bits(sqrt(fabs(u))),
        (uint64_t)(int64_t)u,
        bits(h),
        bits(__float2half_rz(x)),
        bits(__float2half_ru(x)),
        bits(__half2float(h)),
        bits(__hadd(h, k)),
        bits(__hmul(h, k)),
        bits(__hsub2(__halves2half2(h, k), __halves2half2(k, k))),
        __hlt(h, k),
        bits(__floats2half2_rn(x, y)),
        bits(p),
        bits(__float2bfloat16_rd(x)),
        bits(__hadd(p, q)),
        bits(__hmul(p, q)),
        bits(EITHER(__fmul_rd(x, y), (double)(x * y) > (double)x * y ? nextafterf(x * y, -INFINITY) : x * y)),
        fabs(expf(y) / exp((double)y) - 1) < 1e-6,
        fabs(sinf(y) - sin((double)y)) < 1e-6,
        fabs(log(exp(v)) - v) < 1e-12,
        fabs(tanhf(y) - tanh((double)y)) < 1e-6,
        fabs(powf(2, y) - exp2((double)y)) < 1e-5,
    };
    memcpy(out, results, sizeof results);
}

__global__ void compute_all(uint64_t *out)
{
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned index =
        ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    compute(index, out + index * RESULTS);
}

static void arithmetic()
{
    const int count = 24 * 60;
    uint64_t *out = managed<uint64_t>(count * RESULTS), expected[RESULTS];
    compute_all<<<dim3(2, 3, 4), dim3(5, 4, 3)>>>(out);
    OK(cudaDeviceSynchronize());
    for (int index = 0; index < count; index++) {
        compute(index, expected);
        for (int column = 0; column < RESULTS; column++)
            CHECK(out[index * RESULTS + column] == expected[column] ||
                  !fprintf(stderr, "thread %d, column %d\n", index, column));
    }
}

struct Tally {
    unsigned scan[64], ballot, redux, votes, even, ticket, tree, maximum;
    unsigned long long wide;
    double real;
    __half2 pair;
};

__global__ void cooperate(Tally *tally)
{
    __shared__ volatile unsigned tree[64];
    extern __shared__ unsigned reversed[];
    unsigned own = threadIdx.x, sum = own;
    for (int distance = 1; distance < 32; distance *= 2) {
        unsigned other = __shfl_up_sync(~0U, sum, distance);
        sum += own % 32 >= distance ? other : 0;
    }
    reversed[63 - own] = sum;
    tree[own] = own;
    tally->votes = __syncthreads_count(own % 3 == 0);
    tally->scan[own] = reversed[own];
    if (own < 32) {
        for (int half = 32; half; half /= 2)
            tree[own] += tree[own + half];
        tally->tree = tree[0];
        tally->ballot = __ballot_sync(~0U, own % 4 == 0);
        tally->redux = __reduce_add_sync(~0U, own);
        if (own % 2 == 0)
            tally->even = __shfl_xor_sync(0x55555555, 7, 2) + __match_any_sync(0x55555555, 1);
    }
    atomicMax(&tally->maximum, own * blockIdx.x);
    atomicAdd_system(&tally->wide, 1ULL << 33);
    atomicAdd(&tally->real, 0.5);
    atomicAdd(&tally->pair, __floats2half2_rn(1, 2));
    for (unsigned seen = 0, old; (old = atomicCAS(&tally->ticket, seen, seen + 1)) != seen;)
        seen = old;
}

__global__ void rotate(int *values)
{
    int next = values[(blockIdx.x + 1) % gridDim.x];
    cooperative_groups::this_grid().sync();
    values[blockIdx.x] = next;
}

static void collectives()
{
    Tally *tally = managed<Tally>(1);
    cooperate<<<3, 64, 256>>>(tally);
    OK(cudaDeviceSynchronize());
    for (unsigned own = 0, sum = 0; own < 64; own++)
        CHECK(tally->scan[63 - own] == (sum = (own % 32 ? sum : 0) + own));
    CHECK(tally->ballot == 0x11111111 && tally->redux == 496 && tally->votes == 22 &&
          tally->even == 0x5555555c);
    CHECK(tally->tree == 2016 && tally->maximum == 126 && tally->wide == 192ULL << 33 &&
          tally->ticket == 192);
    CHECK(tally->real == 96 && __low2float(tally->pair) == 192 && __high2float(tally->pair) == 384);
    int *values = managed<int>(9);
    for (int index = 0; index < 9; index++)
        values[index] = index;
    void *arguments[] = {&values};
    OK(cudaLaunchCooperativeKernel((void *)rotate, 9, 40, arguments));
    OK(cudaDeviceSynchronize());
    for (int index = 0; index < 9; index++)
        CHECK(values[index] == (index + 1) % 9);
}

__constant__ int factors[2];
__device__ int offsets[4] = {10, 20, 30, 40};
__device__ int *second_offset = offsets + 1;
__managed__ int calls = 5;

struct Table {
    char tag;
    uint4 *rows[600];
};

__global__ void gather(const __grid_constant__ Table table, int row, uint4 *out)
{
    uint4 value = *table.rows[row];
    *out = make_uint4(value.w * factors[1], value.z + *second_offset, value.y, table.tag);
    printf("row %d of %s, %.1f\n", row, "table", 0.5 * calls++);
}

static void variables()
{
    Table table = {'t', {}};
    uint4 row = {1, 2, 3, 4}, *out;
    int host_factors[] = {0, 3};
    OK(cudaMalloc(&table.rows[599], sizeof row));
    OK(cudaMemcpy(table.rows[599], &row, sizeof row, cudaMemcpyHostToDevice));
    OK(cudaMemcpyToSymbol(factors, host_factors, sizeof host_factors));
    OK(cudaMallocHost(&out, sizeof *out));
    cudaLaunchConfig_t config = {1, 1};
    OK(cudaLaunchKernelEx(&config, gather, table, 599, out));
    OK(cudaDeviceSynchronize());
    CHECK(out->x == 12 && out->y == 23 && out->z == 2 && out->w == 't' && calls == 6);
}

__global__ void accumulate(float *total)
{
    atomicAdd(total, 1.0f / (1 + mix(blockIdx.x * blockDim.x + threadIdx.x) % 1000));
}

static void race()
{
    float *totals = managed<float>(8);
    for (int index = 0; index < 8; index++)
        accumulate<<<32, 64>>>(totals + index);
    OK(cudaDeviceSynchronize());
    for (int index = 0; index < 8; index++)
        printf("%a\n", totals[index]);
}

__global__ void affine(int *value, int factor, int offset)
{
    assert(factor != 0);
    *value = *value * factor + offset;
}

static void graph()
{
    cudaStream_t main, side;
    cudaEvent_t event;
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    int *values, *result = managed<int>(2);
    OK(cudaStreamCreate(&main));
    OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
    OK(cudaMallocAsync(&values, 8, main));
    OK(cudaMemsetAsync(values, 0, 8, main));
    OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(event, main));
    OK(cudaStreamWaitEvent(side, event));
    affine<<<1, 1, 0, main>>>(values, 2, 1);
    affine<<<1, 1, 0, side>>>(values + 1, 3, 1);
    OK(cudaEventRecord(event, side));
    OK(cudaStreamWaitEvent(main, event));
    OK(cudaMemcpyAsync(result, values, 8, cudaMemcpyDefault, main));
    OK(cudaStreamEndCapture(main, &captured));
    OK(cudaGraphInstantiate(&executable, captured));
    for (int index = 0; index < 3; index++)
        OK(cudaGraphLaunch(executable, main));
    OK(cudaFreeAsync(values, main));
    OK(cudaStreamSynchronize(main));
    CHECK(result[0] == 7 && result[1] == 13);
}

static void errors()
{
    affine<<<1, 2048>>>(nullptr, 1, 0);
    CHECK(cudaGetLastError() == cudaErrorInvalidValue && cudaGetLastError() == cudaSuccess);
    affine<<<1, 1>>>(managed<int>(1), 0, 0);
    CHECK(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaErrorAssert);
    CHECK(strcmp(cudaGetErrorName(cudaDeviceSynchronize()), "cudaErrorAssert") == 0);
    OK(cudaDeviceReset());
    int *value = managed<int>(1);
    affine<<<1, 1>>>(value, 1, 4);
    OK(cudaDeviceSynchronize());
    CHECK(*value == 4);
}

int main(int, char **arguments)
{
    const struct {
        const char *name;
        void (*run)();
    } cases[] = {{"arithmetic", arithmetic}, {"collectives", collectives},
                 {"variables", variables},   {"race", race},
                 {"graph", graph},           {"errors", errors}};
    for (auto entry : cases)
        if (strcmp(entry.name, arguments[1]) == 0)
            return entry.run(), 0;
    return 2;
}
