// How a thread of the digest kernel gets its share of a chunk: in place, through a simple view's strides, or
// by a slow gather that takes any view and applies masks.
#pragma once

#include "hash.cuh"
#include "job.h"
#include "sketch.cuh"

static __shared__ u64 view[RC_JOB_VIEW_WORDS]; // the block's

static __device__ Pair without_addresses(Pair data, u64 low, u64 span)
{
    return {data.low - low < span ? 0 : data.low, data.high - low < span ? 0 : data.high};
}

static __device__ u64 without_leftovers(u64 word, u64 initial_copy)
{
    u64 changed = word ^ initial_copy;
    return word & (((unsigned)changed ? 0xFFFFFFFF : 0) | (changed >> 32 ? 0xFFFFFFFF00000000 : 0));
}

static __device__ u64 dimension(unsigned d, unsigned word)
{
    return view[RC_JOB_DIMENSIONS + RC_DIMENSION_WORDS * d + word];
}

// The offset of a unit. `left` is set to how many units its row has from there on.
static __device__ u64 locate(u64 index, u64 &left)
{
    u64 offset = 0;
    unsigned d = 0;
    left = ~0ULL;
#pragma unroll 1
    for (; d + 1 < (unsigned)view[RC_JOB_RANK]; d++) {
        u64 size = dimension(d, RC_DIMENSION_SIZE), outer = index / size, inner = index - outer * size;
        left = d ? left : size - inner;
        offset += inner * dimension(d, RC_DIMENSION_STRIDE);
        index = outer;
    }
    return offset + index * dimension(d, RC_DIMENSION_STRIDE);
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
    u64 stride = dimension(0, RC_DIMENSION_STRIDE);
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

// Every load ends here. Zeros add nothing to a sketch, and they are all that lies past a view's end.
template <bool sketching> static __device__ void take(Pair &sums, Pair data, const Pair &key, u64 position)
{
    accumulate(sums, data, key);
    if (sketching && (data.low | data.high) && sketched_type != RC_BYTES)
        rc_add_to_sketch(data.low, data.high, position);
}

template <bool sketching, bool masked>
static __device__ void add_in_place(Pair &sums, u64 address, u64 position, unsigned lane)
{
    constexpr unsigned BATCH = STRIPES / 2; // more would not fit the registers of sm_70
    u64 low = view[RC_JOB_MASK_LOW], span = view[RC_JOB_MASK_SPAN];
#pragma unroll 1
    for (unsigned first = 0; first < STRIPES; first += BATCH) {
        Pair data[BATCH];
#pragma unroll
        for (unsigned i = 0; i < BATCH; i++)
            data[i] = load_pair(address + (first + i) * STRIPE);
#pragma unroll
        for (unsigned i = 0; i < BATCH; i++)
            take<sketching>(sums, masked ? without_addresses(data[i], low, span) : data[i],
                            rc_keys.stripes[first + i][lane], position + (first + i) * STRIPE);
    }
}

template <bool sketching> static __device__ void add_gathered(Pair &sums, u64 position, unsigned lane)
{
#pragma unroll 1
    for (unsigned stripe = 0; stripe < STRIPES; stripe++, position += STRIPE) {
        Pair data = gather(view[RC_JOB_DATA], position);
        data = without_addresses(data, view[RC_JOB_MASK_LOW], view[RC_JOB_MASK_SPAN]);
        if (view[RC_JOB_INITIAL_COPY]) {
            Pair initial_copy = gather(view[RC_JOB_INITIAL_COPY], position);
            data = {without_leftovers(data.low, initial_copy.low),
                    without_leftovers(data.high, initial_copy.high)};
        }
        take<sketching>(sums, data, rc_keys.stripes[stripe][lane], position);
    }
}

// A simple view in registers. The words of dimensions that it lacks are zeros.
struct Layout {
    u64 data, reciprocals[RC_JOB_SIMPLE_RANK - 1];
    unsigned sizes[RC_JOB_SIMPLE_RANK - 1], strides[RC_JOB_SIMPLE_RANK];

    __device__ Layout() : data(view[RC_JOB_DATA])
    {
#pragma unroll
        for (unsigned d = 0; d < RC_JOB_SIMPLE_RANK; d++) {
            strides[d] = dimension(d, RC_DIMENSION_STRIDE);
            if (d + 1 < RC_JOB_SIMPLE_RANK) {
                sizes[d] = dimension(d, RC_DIMENSION_SIZE);
                reciprocals[d] = dimension(d, RC_DIMENSION_RECIPROCAL);
            }
        }
    }

    __device__ u64 address(unsigned index) const
    {
        u64 at = data;
#pragma unroll
        for (unsigned d = 0; d + 1 < RC_JOB_SIMPLE_RANK; d++) {
            unsigned outer = ((reciprocals[d] >> 32) * index + __umulhi(reciprocals[d], index)) >> 32;
            at += (u64)(index - outer * sizes[d]) * strides[d];
            index = outer;
        }
        return at + (u64)index * strides[RC_JOB_SIMPLE_RANK - 1];
    }
};

template <typename Unit> static __device__ Pair join(const Unit *units)
{
    constexpr unsigned HALF = 8 / sizeof(Unit);
    Pair data = {0, 0};
#pragma unroll
    for (unsigned i = 0; i < HALF; i++) {
        data.low |= (u64)units[i] << 8 * sizeof(Unit) * i;
        data.high |= (u64)units[HALF + i] << 8 * sizeof(Unit) * i;
    }
    return data;
}

static __device__ Pair join(const ulonglong2 *units)
{
    return {units->x, units->y};
}

// Waiting for memory is most of the time, so a batch of stripes is loaded before any is used. With `in_rows`,
// a thread's 16 bytes never cross the end of a row.
template <bool sketching, typename Unit, bool in_rows>
static __device__ void add_simple(Pair &sums, u64 position, unsigned lane)
{
    constexpr unsigned PER_PAIR = 16 / sizeof(Unit), BATCH = PER_PAIR == 1 ? 8 : 16 / PER_PAIR;
    const Layout layout;
    unsigned index = position / sizeof(Unit), end = view[RC_JOB_BYTES] / sizeof(Unit);
#pragma unroll 1
    for (unsigned first = 0; first < STRIPES; first += BATCH, index += BATCH * LANES * PER_PAIR) {
        Unit units[BATCH][PER_PAIR] = {};
        if (index < end) {
#pragma unroll
            for (unsigned stripe = 0; stripe < BATCH; stripe++) {
                unsigned start = index + stripe * LANES * PER_PAIR;
                // Past the end it loads the first unit again, so that it need not branch.
                u64 row = layout.address(start < end ? start : 0);
#pragma unroll
                for (unsigned i = 0; i < PER_PAIR; i++)
                    units[stripe][i] = __ldg(
                        (const Unit *)(in_rows || !i ? row + (u64)i * layout.strides[0]
                                                     : layout.address(start + i < end ? start + i : 0)));
            }
        }
#pragma unroll
        for (unsigned stripe = 0; stripe < BATCH; stripe++) {
            unsigned start = index + stripe * LANES * PER_PAIR;
#pragma unroll
            for (unsigned i = 0; i < PER_PAIR && !in_rows; i++)
                units[stripe][i] = start + i < end ? units[stripe][i] : Unit();
            take<sketching>(sums, start < end ? join(units[stripe]) : Pair(),
                            rc_keys.stripes[first + stripe][lane], (u64)start * sizeof(Unit));
        }
    }
}

template <bool sketching> static __device__ void add_scattered(Pair &sums, u64 position, unsigned lane)
{
    unsigned unit = view[RC_JOB_UNIT];
    bool in_rows = (unsigned)dimension(0, RC_DIMENSION_SIZE) * unit % 16 == 0;
    if (!view[RC_JOB_IS_SIMPLE] || unit == 1)
        add_gathered<sketching>(sums, position, lane);
    else if (unit == 16)
        add_simple<sketching, ulonglong2, true>(sums, position, lane);
    else if (unit == 8)
        add_simple<sketching, u64, false>(sums, position, lane);
    else if (unit == 4 && in_rows)
        add_simple<sketching, unsigned, true>(sums, position, lane);
    else if (unit == 4)
        add_simple<sketching, unsigned, false>(sums, position, lane);
    else if (in_rows)
        add_simple<sketching, unsigned short, true>(sums, position, lane);
    else
        add_simple<sketching, unsigned short, false>(sums, position, lane);
}

// One thread's share of a chunk's hash.
template <bool sketching> static __device__ u64 hash_lane(u64 chunk, unsigned lane)
{
    u64 data = view[RC_JOB_DATA], position = chunk * CHUNK + lane * 16;
    bool in_place = view[RC_JOB_RANK] == 1 && dimension(0, RC_DIMENSION_STRIDE) == view[RC_JOB_UNIT] &&
                    data % 16 == 0 && !view[RC_JOB_INITIAL_COPY] && (chunk + 1) * CHUNK <= view[RC_JOB_BYTES];
    Pair sums = load_pair((u64)&rc_keys.initial[lane]), key = load_pair((u64)&rc_keys.merge[lane]);
    if (!in_place)
        add_scattered<sketching>(sums, position, lane);
    else if (view[RC_JOB_MASK_SPAN])
        add_in_place<sketching, true>(sums, data + position, position, lane);
    else
        add_in_place<sketching, false>(sums, data + position, position, lane);
    return fold(sums.low ^ key.low, sums.high ^ key.high);
}
