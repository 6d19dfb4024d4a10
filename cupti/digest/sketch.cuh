// How a thread of the digest kernel adds what it has loaded to a sketch: see trace/sketch.h.
//
// All arithmetic is in float64, as in the definition. It holds the square of any narrower number, so no scale
// needs a path of its own.
#pragma once

#include "hash.cuh"
#include "job.h"
#include "record/guest/reprocheck.h"

// Each thread has a column, so that no two ever add to one number, and a warp meets no bank conflict.
static __shared__ double tallies[RC_TALLY_WORDS][RC_JOB_THREADS];

// Of the block's view. RC_BYTES if it gets no sketch.
static __shared__ rc_dtype sketched_type;

// As rc_sketch_hash.
static __device__ unsigned hash_group(unsigned group)
{
    unsigned hash = (group + 1) * 0x9E3779B1U;
    hash = (hash ^ hash >> 15) * 0x85EBCA6BU;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
    return hash ^ hash >> 16;
}

// A `Number` is one element, or one part of a complex one. These are the types that C++ lacks.

struct Float16 {
    unsigned short bits;

    __device__ operator double() const
    {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};

struct BFloat16 {
    unsigned short bits;

    __device__ operator double() const
    {
        return __uint_as_float((unsigned)bits << 16);
    }
};

struct E5M2 {
    unsigned char bits;

    __device__ operator double() const
    {
        return Float16{(unsigned short)(bits << 8)};
    }
};

// Its bits fit into a float16's, whose exponent has a bias that is larger by 8.
struct E4M3 {
    unsigned char bits;

    __device__ operator double() const
    {
        unsigned half = (bits & 0x7F) == 0x7F ? 0x7FFF : (bits & 0x80) << 8 | (bits & 0x7F) << 7;
        return Float16{(unsigned short)half} * 0x1p8;
    }
};

template <typename Number> static __device__ double number_at(Pair data, unsigned i)
{
    unsigned offset = i * sizeof(Number);
    u64 bits = (offset < 8 ? data.low : data.high) >> offset % 8 * 8;
    Number number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

template <unsigned count> static __device__ double sum_squares(const double (&values)[count])
{
    double sum = 0;
#pragma unroll
    for (double value : values)
        sum = fma(value, value, sum);
    return sum;
}

// Counts the NaNs and infinities, and puts zeros in their places.
template <unsigned count> static __device__ void set_aside(double (&values)[count])
{
    unsigned nans = 0, infinities = 0;
#pragma unroll
    for (double &value : values) {
        nans += isnan(value);
        infinities += isinf(value);
        value = isfinite(value) ? value : 0;
    }
    tallies[RC_TALLY_NANS][threadIdx.x] += nans;
    tallies[RC_TALLY_INFINITIES][threadIdx.x] += infinities;
}

// The numbers are neighbours in one group, so each has a sum of its own. They are taken a few at a time, to
// spare registers.
template <typename Number> static __device__ void add_numbers(Pair data, u64 position)
{
    constexpr unsigned COUNT = sizeof data / sizeof(Number), BATCH = COUNT < 4 ? COUNT : 4;
    u64 index = position / sizeof data * COUNT;
    unsigned hash = hash_group(index / RC_TALLY_SUMS), place = index % RC_TALLY_SUMS;
    unsigned signs = hash >> place, first_sum = (place ^ hash >> 16) % RC_TALLY_SUMS;
    double all_squares = tallies[RC_TALLY_SQUARES][threadIdx.x];
#pragma unroll
    for (unsigned first = 0; first < COUNT; first += BATCH) {
        double values[BATCH], sums[BATCH];
#pragma unroll
        for (unsigned i = 0; i < BATCH; i++) {
            values[i] = number_at<Number>(data, first + i);
            sums[i] = tallies[first_sum ^ (first + i)][threadIdx.x];
        }
        double squares = sum_squares(values);
        if (!isfinite(squares)) {
            set_aside(values);
            squares = sum_squares(values);
        }
        all_squares += squares;
#pragma unroll
        for (unsigned i = 0; i < BATCH; i++) {
            u64 sign = (u64)(signs >> (first + i)) << 63;
            tallies[first_sum ^ (first + i)][threadIdx.x] =
                sums[i] + __longlong_as_double(__double_as_longlong(values[i]) ^ sign);
        }
    }
    tallies[RC_TALLY_SQUARES][threadIdx.x] = all_squares;
}

// Takes the 16 bytes at a position in logical order. Inlined, it would be copied for every load of every
// layout, and the driver would take that much longer to compile the kernel.
extern "C" inline __device__ __noinline__ void rc_add_to_sketch(u64 low, u64 high, u64 position)
{
    Pair data = {low, high};
    switch (sketched_type) {
    case RC_FLOAT32:
    case RC_COMPLEX64:
        return add_numbers<float>(data, position);
    case RC_BFLOAT16:
        return add_numbers<BFloat16>(data, position);
    case RC_FLOAT16:
    case RC_COMPLEX32:
        return add_numbers<Float16>(data, position);
    case RC_FLOAT64:
    case RC_COMPLEX128:
        return add_numbers<double>(data, position);
    case RC_FLOAT8_E4M3:
        return add_numbers<E4M3>(data, position);
    case RC_FLOAT8_E5M2:
        return add_numbers<E5M2>(data, position);
    case RC_INT8:
        return add_numbers<int8_t>(data, position);
    case RC_INT16:
        return add_numbers<int16_t>(data, position);
    case RC_UINT16:
        return add_numbers<uint16_t>(data, position);
    case RC_INT32:
        return add_numbers<int32_t>(data, position);
    case RC_UINT32:
        return add_numbers<uint32_t>(data, position);
    case RC_INT64:
        return add_numbers<int64_t>(data, position);
    case RC_UINT64:
        return add_numbers<uint64_t>(data, position);
    default:
        return add_numbers<uint8_t>(data, position);
    }
}
