// The digest of trace/digest.h on a GPU. After a change here or in job.h, run cupti/generate-ptx.
//
// XXH3 of 1,024 bytes is 16 stripes of 64 bytes. Each stripe feeds eight accumulators that are mixed only in
// pairs, so four threads take a chunk, 16 bytes of every stripe each, and meet in one final sum.
#include "job.h"

using u64 = unsigned long long;

constexpr unsigned CHUNK = 1024, STRIPE = 64, STRIPES = CHUNK / STRIPE, LANES = 4, WARP = 32, ALL = ~0U;

// The constants of XXH3, which is by Yann Collet.
constexpr u64 PRIME64 = 0x9E3779B185EBCA87, AVALANCHE = 0x165667919E3779F9;

constexpr __host__ __device__ u64 secret(unsigned offset)
{
    constexpr unsigned char bytes[192] = {
        0xb8, 0xfe, 0x6c, 0x39, 0x23, 0xa4, 0x4b, 0xbe, 0x7c, 0x01, 0x81, 0x2c, 0xf7, 0x21, 0xad, 0x1c,
        0xde, 0xd4, 0x6d, 0xe9, 0x83, 0x90, 0x97, 0xdb, 0x72, 0x40, 0xa4, 0xa4, 0xb7, 0xb3, 0x67, 0x1f,
        0xcb, 0x79, 0xe6, 0x4e, 0xcc, 0xc0, 0xe5, 0x78, 0x82, 0x5a, 0xd0, 0x7d, 0xcc, 0xff, 0x72, 0x21,
        0xb8, 0x08, 0x46, 0x74, 0xf7, 0x43, 0x24, 0x8e, 0xe0, 0x35, 0x90, 0xe6, 0x81, 0x3a, 0x26, 0x4c,
        0x3c, 0x28, 0x52, 0xbb, 0x91, 0xc3, 0x00, 0xcb, 0x88, 0xd0, 0x65, 0x8b, 0x1b, 0x53, 0x2e, 0xa3,
        0x71, 0x64, 0x48, 0x97, 0xa2, 0x0d, 0xf9, 0x4e, 0x38, 0x19, 0xef, 0x46, 0xa9, 0xde, 0xac, 0xd8,
        0xa8, 0xfa, 0x76, 0x3f, 0xe3, 0x9c, 0x34, 0x3f, 0xf9, 0xdc, 0xbb, 0xc7, 0xc7, 0x0b, 0x4f, 0x1d,
        0x8a, 0x51, 0xe0, 0x4b, 0xcd, 0xb4, 0x59, 0x31, 0xc8, 0x9f, 0x7e, 0xc9, 0xd9, 0x78, 0x73, 0x64,
        0xea, 0xc5, 0xac, 0x83, 0x34, 0xd3, 0xeb, 0xc3, 0xc5, 0x81, 0xa0, 0xff, 0xfa, 0x13, 0x63, 0xeb,
        0x17, 0x0d, 0xdd, 0x51, 0xb7, 0xf0, 0xda, 0x49, 0xd3, 0x16, 0x55, 0x26, 0x29, 0xd4, 0x68, 0x9e,
        0x2b, 0x16, 0xbe, 0x58, 0x7d, 0x47, 0xa1, 0xfc, 0x8f, 0xf8, 0xb8, 0xd1, 0x7a, 0xd0, 0x31, 0xce,
        0x45, 0xcb, 0x3a, 0x8f, 0x95, 0x16, 0x04, 0x28, 0xaf, 0xd7, 0xfb, 0xca, 0xbb, 0x4b, 0x40, 0x7e};
    u64 word = 0;
    for (unsigned i = 8; i--;)
        word = word << 8 | bytes[offset + i];
    return word;
}

struct alignas(16) Pair {
    u64 low, high;
};

struct Keys {
    Pair stripes[STRIPES][LANES], merge[LANES], initial[LANES];
};

constexpr Keys make_keys()
{
    Keys made = {{},
                 {},
                 {{0xC2B2AE3D, PRIME64},
                  {0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9},
                  {0x85EBCA77C2B2AE63, 0x85EBCA77},
                  {0x27D4EB2F165667C5, 0x9E3779B1}}};
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned stripe = 0; stripe < STRIPES; stripe++) {
            unsigned offset = (stripe == STRIPES - 1 ? 121 : 8 * stripe) + 16 * lane;
            made.stripes[stripe][lane] = {secret(offset), secret(offset + 8)};
        }
        made.merge[lane] = {secret(11 + 16 * lane), secret(19 + 16 * lane)};
    }
    return made;
}

extern "C" {
__device__ Keys rc_keys = make_keys();

// For each view in flight, its sum and how many blocks have added to it. The last one resets both.
__device__ u64 rc_accumulators[RC_JOB_ARENA_WORDS];
}

static __shared__ u64 view[RC_JOB_VIEW_WORDS], warp_sums[RC_JOB_THREADS / WARP];

static __device__ u64 fold(u64 a, u64 b)
{
    return a * b ^ __umul64hi(a, b);
}

static __device__ u64 avalanche(u64 hash)
{
    hash = (hash ^ hash >> 37) * AVALANCHE;
    return hash ^ hash >> 32;
}

// XXH3 of 16 bytes.
static __device__ u64 mix(u64 first, u64 second)
{
    constexpr u64 first_key = secret(24) ^ secret(32), second_key = secret(40) ^ secret(48);
    u64 low = first ^ first_key, high = second ^ second_key;
    u64 swapped = (u64)__byte_perm(low, 0, 0x0123) << 32 | __byte_perm(low >> 32, 0, 0x0123);
    return avalanche(16 + swapped + high + fold(low, high));
}

static __device__ Pair load_pair(u64 address)
{
    ulonglong2 loaded = __ldg((const ulonglong2 *)address);
    return {loaded.x, loaded.y};
}

static __device__ void accumulate(Pair &sums, Pair data, const Pair &key_place)
{
    Pair key = load_pair((u64)&key_place);
    u64 low = data.low ^ key.low, high = data.high ^ key.high;
    sums.low += data.high + (u64)(unsigned)low * (unsigned)(low >> 32);
    sums.high += data.low + (u64)(unsigned)high * (unsigned)(high >> 32);
}

static __device__ Pair without_addresses(Pair data, u64 low, u64 span)
{
    return {data.low - low < span ? 0 : data.low, data.high - low < span ? 0 : data.high};
}

static __device__ u64 without_leftovers(u64 word, u64 shadow)
{
    u64 changed = word ^ shadow;
    return word & (((unsigned)changed ? 0xFFFFFFFF : 0) | (changed >> 32 ? 0xFFFFFFFF00000000 : 0));
}

// The offset of a unit. `left` is set to how many units its row has from there on.
static __device__ u64 locate(u64 index, u64 &left)
{
    u64 offset = 0;
    left = ~0ULL;
#pragma unroll 1
    for (unsigned last = view[RC_JOB_RANK] - 1, d = last; d; d--) {
        u64 size = view[RC_JOB_DIMENSIONS + 2 * d], outer = index / size, inner = index - outer * size;
        left = d == last ? size - inner : left;
        offset += inner * view[RC_JOB_DIMENSIONS + 2 * d + 1];
        index = outer;
    }
    return offset + index * view[RC_JOB_DIMENSIONS + 1];
}

static __device__ u64 load_unit(u64 address, unsigned unit)
{
    return unit == 8   ? __ldg((const u64 *)address)
           : unit == 4 ? __ldg((const unsigned *)address)
           : unit == 2 ? __ldg((const unsigned short *)address)
                       : __ldg((const unsigned char *)address);
}

// The 16 bytes at a position in logical order, with zeros past the end.
static __device__ Pair gather(u64 base, u64 position)
{
    Pair data = {0, 0};
    u64 bytes = view[RC_JOB_BYTES], left;
    if (position >= bytes)
        return data;
    unsigned unit = view[RC_JOB_UNIT], wanted = bytes - position < 16 ? bytes - position : 16;
    u64 index = position >> (31 - __clz(unit)), offset = locate(index, left);
    if (unit == 16)
        return load_pair(base + offset);
    u64 stride = view[RC_JOB_DIMENSIONS + 2 * view[RC_JOB_RANK] - 1];
#pragma unroll 1
    for (unsigned filled = 0; filled < wanted; filled += unit, index++, left--, offset += stride) {
        if (!left)
            offset = locate(index, left);
        u64 piece = load_unit(base + offset, unit) << (filled % 8 * 8);
        data.low |= filled < 8 ? piece : 0;
        data.high |= filled < 8 ? 0 : piece;
    }
    return data;
}

template <bool masked> static __device__ void add_in_place(Pair &sums, u64 address, unsigned lane)
{
    Pair data[STRIPES];
#pragma unroll
    for (unsigned stripe = 0; stripe < STRIPES; stripe++)
        data[stripe] = load_pair(address + stripe * STRIPE);
    u64 low = view[RC_JOB_MASK_LOW], span = view[RC_JOB_MASK_SPAN];
#pragma unroll
    for (unsigned stripe = 0; stripe < STRIPES; stripe++)
        accumulate(sums, masked ? without_addresses(data[stripe], low, span) : data[stripe],
                   rc_keys.stripes[stripe][lane]);
}

static __device__ void add_gathered(Pair &sums, u64 position, unsigned lane)
{
#pragma unroll 1
    for (unsigned stripe = 0; stripe < STRIPES; stripe++, position += STRIPE) {
        Pair data = gather(view[RC_JOB_DATA], position);
        data = without_addresses(data, view[RC_JOB_MASK_LOW], view[RC_JOB_MASK_SPAN]);
        if (view[RC_JOB_SHADOW]) {
            Pair shadow = gather(view[RC_JOB_SHADOW], position);
            data = {without_leftovers(data.low, shadow.low), without_leftovers(data.high, shadow.high)};
        }
        accumulate(sums, data, rc_keys.stripes[stripe][lane]);
    }
}

// One thread's part of a chunk's hash.
static __device__ u64 hash_lane(u64 chunk, unsigned lane)
{
    u64 data = view[RC_JOB_DATA], position = chunk * CHUNK + lane * 16;
    bool in_place = view[RC_JOB_RANK] == 1 && view[RC_JOB_DIMENSIONS + 1] == view[RC_JOB_UNIT] &&
                    data % 16 == 0 && !view[RC_JOB_SHADOW] && (chunk + 1) * CHUNK <= view[RC_JOB_BYTES];
    Pair sums = load_pair((u64)&rc_keys.initial[lane]), key = load_pair((u64)&rc_keys.merge[lane]);
    if (!in_place)
        add_gathered(sums, position, lane);
    else if (view[RC_JOB_MASK_SPAN])
        add_in_place<true>(sums, data + position, lane);
    else
        add_in_place<false>(sums, data + position, lane);
    return fold(sums.low ^ key.low, sums.high ^ key.high);
}

// The sum of this warp's chunks, in its first thread. All of a warp's threads make the same number of turns.
static __device__ u64 sum_warp(unsigned block, unsigned blocks)
{
    u64 chunks = (view[RC_JOB_BYTES] + CHUNK - 1) / CHUNK, sum = 0;
    u64 first = (u64)block * RC_JOB_BLOCK_CHUNKS + threadIdx.x / WARP * (WARP / LANES);
    if (first >= chunks)
        return 0;
#pragma unroll 1
    for (; first < chunks; first += (u64)blocks * RC_JOB_BLOCK_CHUNKS) {
        u64 chunk = first + threadIdx.x % WARP / LANES;
        u64 hash = chunk < chunks ? hash_lane(chunk, threadIdx.x % LANES) : 0;
        hash += __shfl_xor_sync(ALL, hash, 1);
        hash += __shfl_xor_sync(ALL, hash, 2);
        sum += chunk < chunks ? mix(avalanche(hash + CHUNK * PRIME64), chunk) : 0;
    }
    for (unsigned distance = LANES; distance < WARP; distance *= 2)
        sum += __shfl_xor_sync(ALL, sum, distance);
    return sum;
}

// True in the block that completes the view, for which `sum` becomes the total.
static __device__ bool add_block(u64 &sum, u64 *accumulator, unsigned blocks)
{
    atomicAdd(&accumulator[0], sum);
    __threadfence();
    if (atomicAdd(&accumulator[1], 1) != blocks - 1)
        return false;
    __threadfence();
    sum = atomicExch(&accumulator[0], 0);
    atomicExch(&accumulator[1], 0);
    return true;
}

#define WORD(index) (job.table ? __ldg((const u64 *)job.table + (index)) : job.words[index])

extern "C" __global__ void __launch_bounds__(RC_JOB_THREADS, 4) reprocheck_digest(const rc_job job)
{
    unsigned index = 0, first_block = 0;
#pragma unroll 1
    for (unsigned last = job.count - 1; index < last;) {
        unsigned middle = (index + last) / 2, end = WORD(middle) >> RC_JOB_END_SHIFT;
        if (end <= blockIdx.x) {
            index = middle + 1;
            first_block = end;
        } else {
            last = middle;
        }
    }
    u64 entry = WORD(index);
    unsigned blocks = (entry >> RC_JOB_END_SHIFT) - first_block;
    if (threadIdx.x < entry % (1 << RC_JOB_START_SHIFT))
        view[threadIdx.x] = WORD(((unsigned)entry >> RC_JOB_START_SHIFT) + threadIdx.x);
    __syncthreads();

    u64 sum = sum_warp(blockIdx.x - first_block, blocks);
    if (threadIdx.x % WARP == 0)
        warp_sums[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x)
        return;
    for (unsigned warp = 1; warp < RC_JOB_THREADS / WARP; warp++)
        sum += warp_sums[warp];
    if (blocks > 1 && !add_block(sum, &rc_accumulators[job.position + 2 * index], blocks))
        return;
    volatile u64 *result = (u64 *)job.results + 2 * index;
    result[0] = mix(sum, view[RC_JOB_BYTES]);
    __threadfence_system();
    result[1] = 1;
}

// The device's clock, in nanoseconds, as a result. It is odd, since 0 stands for a reading that never came.
extern "C" __global__ void reprocheck_stamp(volatile u64 *result)
{
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    result[0] = now | 1;
    __threadfence_system();
    result[1] = 1;
}
