/* The digest's terms, for chunks whose stripes each lie in one piece. */
#ifndef RC_DIGEST_CHUNKS_H
#define RC_DIGEST_CHUNKS_H

#include "trace/digest/lanes.h"

#ifndef RC_INTRINSIC

static uint64_t rc_chunks_sum(const uint8_t *data, uint64_t count, uint64_t index, uintptr_t next)
{
    (void)next;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t pair[2] = {XXH3_64bits(data + i * RC_DIGEST_CHUNK, RC_DIGEST_CHUNK), index + i};
        sum += XXH3_64bits(pair, sizeof pair);
    }
    return sum;
}

static uint64_t rc_short_chunk_term(const uint8_t *data, size_t size, uint64_t index)
{
    uint8_t chunk[RC_DIGEST_CHUNK] = {0};
    return rc_chunks_sum(memcpy(chunk, data, size), 1, index, 0);
}

#else

typedef struct rc_stripe_keys {
    rc_vector parts[RC_STRIPE_VECTORS];
} rc_stripe_keys;

RC_ALWAYS_INLINE rc_stripe_keys rc_keys_of(size_t stripe)
{
    rc_stripe_keys keys;
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++)
        keys.parts[part] = rc_secret_vector(rc_stripe_key(stripe), part);
#ifdef __AVX512F__
    RC_SETTLE(keys.parts[0]); /* there are registers for every stripe's */
#endif
    return keys;
}

RC_ALWAYS_INLINE void rc_stripe_add(rc_vector *products, rc_vector *sums, const uint8_t *data,
                                    const rc_stripe_keys *keys)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++) {
        rc_vector words = rc_vector_load(data + part * sizeof words);
        products[part] += rc_words_product(words, keys->parts[part]);
        sums[part] += words;
        RC_SETTLE(products[part]);
        RC_SETTLE(sums[part]);
    }
}

RC_ALWAYS_INLINE void rc_lanes_store(uint64_t lanes[RC_LANES], const rc_vector *products,
                                     const rc_vector *sums)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++) {
        /* Each lane also gets the words of its neighbour. */
        rc_vector total = products[part] + RC_SWAP_PAIRS(sums[part]);
        total ^= rc_secret_vector(XXH_SECRET_MERGEACCS_START, part);
        memcpy(lanes + part * RC_VECTOR_WORDS, &total, sizeof total);
    }
}

/* The lanes' products for a chunk of zeros. The compiler works them out. */
RC_ALWAYS_INLINE void rc_products_of_zeros(rc_vector *products)
{
    uint64_t lanes[RC_LANES] = XXH3_INIT_ACC;
#pragma GCC unroll 16
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe++) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < RC_LANES; lane++) {
            uint64_t key = rc_secret_word(rc_stripe_key(stripe) + lane * sizeof key);
            lanes[lane] += (key & UINT32_MAX) * (key >> 32);
        }
    }
    memcpy(products, lanes, sizeof lanes);
}

/* The term of a chunk that is `size` bytes and then zeros. Most tiny tensors are only this, so it starts from
 * zeros throughout, and replaces the stripes that hold something. */
__attribute__((noinline)) static uint64_t rc_short_chunk_term(const uint8_t *data, size_t size,
                                                              uint64_t index)
{
    _Alignas(rc_vector) uint8_t partial[RC_STRIPE] = {0};
    size_t whole = size / RC_STRIPE, used = (size + RC_STRIPE - 1) / RC_STRIPE;
    if (whole < used)
        memcpy(partial, data + whole * RC_STRIPE, rc_any_size(size % RC_STRIPE));
    rc_vector products[RC_STRIPE_VECTORS], sums[RC_STRIPE_VECTORS] = {0};
    rc_products_of_zeros(products);
#pragma GCC unroll 1
    for (size_t stripe = 0; stripe < used; stripe++) {
        rc_stripe_keys keys = rc_keys_of(stripe);
        rc_stripe_add(products, sums, stripe < whole ? data + stripe * RC_STRIPE : partial, &keys);
#pragma GCC unroll 2
        for (size_t part = 0; part < RC_STRIPE_VECTORS; part++)
            products[part] -= rc_words_product((rc_vector){0}, keys.parts[part]);
    }
    _Alignas(rc_vector) uint64_t lanes[RC_LANES];
    rc_lanes_store(lanes, products, sums);
    return rc_lanes_term(lanes, 1, index);
}

/* Chunks that are made of rows, each of whole stripes. */
typedef struct rc_chunk_layout {
    size_t row_bytes;
    int64_t row_stride;
} rc_chunk_layout;

RC_ALWAYS_INLINE int64_t rc_stripe_offset(rc_chunk_layout layout, size_t stripe)
{
    size_t byte = stripe * RC_STRIPE;
    return (int64_t)(byte / layout.row_bytes) * layout.row_stride + (int64_t)(byte % layout.row_bytes);
}

/* A compiler would issue all of a chunk's prefetches at once, which stalls the loads. */
RC_ALWAYS_INLINE void rc_prefetch_beside(uintptr_t address, rc_vector *sums)
{
    __asm__ volatile("prefetcht0 %1" : RC_HELD(*sums) : "m"(*(const char *)address));
}

/* Prefetches the chunk at `next` meanwhile, if there is one. */
RC_ALWAYS_INLINE void rc_lanes_fill(uint64_t lanes[RC_LANES], const uint8_t *chunk, rc_chunk_layout layout,
                                    const rc_stripe_keys *keys, const uintptr_t *next)
{
    rc_vector products[RC_STRIPE_VECTORS], sums[RC_STRIPE_VECTORS] = {0};
    memcpy(products, rc_first_lanes, sizeof products);
#pragma GCC unroll 16
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe++) {
        int64_t offset = rc_stripe_offset(layout, stripe);
        if (next)
            rc_prefetch_beside(*next + (uintptr_t)offset, sums);
        rc_stripe_add(products, sums, chunk + offset, &keys[stripe]);
    }
    rc_lanes_store(lanes, products, sums);
}

/* Merging lags behind, so that its scalar multiplications run beside the vectors of a later chunk. As much as
 * is read is prefetched, from `next` on, if there is one. */
RC_ALWAYS_INLINE uint64_t rc_laid_out_sum(const uint8_t *data, rc_chunk_layout layout, uint64_t count,
                                          uint64_t index, uintptr_t *next)
{
    enum {
        LAG = 2,
        SLOTS = 4 /* a power of two above LAG */
    };
    _Alignas(rc_vector) uint64_t lanes[SLOTS][RC_LANES];
    rc_stripe_keys keys[RC_STRIPES];
#pragma GCC unroll 16
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe++)
        keys[stripe] = rc_keys_of(stripe);
    int64_t step = rc_stripe_offset(layout, RC_STRIPES);
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count + LAG; i++) {
        if (i < count)
            rc_lanes_fill(lanes[i % SLOTS], data + (int64_t)i * step, layout, keys, next);
        if (next)
            *next += (uintptr_t)step;
        if (i >= LAG)
            sum += rc_lanes_term(lanes[(i - LAG) % SLOTS], 1, index + i - LAG);
    }
    return sum;
}

/* Nothing is prefetched if `next` is 0. */
__attribute__((noinline)) static uint64_t rc_chunks_sum(const uint8_t *data, uint64_t count, uint64_t index,
                                                        uintptr_t next)
{
    rc_chunk_layout whole = {RC_DIGEST_CHUNK, RC_DIGEST_CHUNK};
    return next ? rc_laid_out_sum(data, whole, count, index, &next)
                : rc_laid_out_sum(data, whole, count, index, NULL);
}

#define RC_HAS_SHORT_ROWS

/* The heads of attention have these. */
RC_ALWAYS_INLINE bool rc_are_short_rows(uint64_t row_bytes)
{
    return row_bytes == 128 || row_bytes == 256 || row_bytes == 512;
}

/* The terms of `count` chunks of such rows, which are read where they lie. */
__attribute__((noinline)) static uint64_t rc_short_rows_sum(const uint8_t *data, uint64_t row_bytes,
                                                            int64_t stride, uint64_t count, uint64_t index)
{
    enum {
        AHEAD = 2 /* chunks */
    };
    uintptr_t next = (uintptr_t)data + AHEAD * RC_DIGEST_CHUNK / row_bytes * (uintptr_t)stride;
    switch (row_bytes) {
    case 128:
        return rc_laid_out_sum(data, (rc_chunk_layout){128, stride}, count, index, &next);
    case 256:
        return rc_laid_out_sum(data, (rc_chunk_layout){256, stride}, count, index, &next);
    default:
        return rc_laid_out_sum(data, (rc_chunk_layout){512, stride}, count, index, &next);
    }
}

#endif

#endif
