/* The digest's terms, for chunks that each lie in one piece. */
#ifndef RC_TRACE_CHUNKS_H
#define RC_TRACE_CHUNKS_H

#include "trace/lanes.h"

enum {
    RC_STREAMS = 3 /* as many as AVX2 has registers for */
};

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

static uint64_t rc_streams_sum(const uint8_t *data, uint64_t length, uint64_t index)
{
    return rc_chunks_sum(data, RC_STREAMS * length, index, 0);
}

static uint64_t rc_short_chunk_term(const uint8_t *data, size_t size, uint64_t index)
{
    uint8_t chunk[RC_DIGEST_CHUNK] = {0};
    return rc_chunks_sum(memcpy(chunk, data, size), 1, index, 0);
}

#else

RC_ALWAYS_INLINE void rc_stripe_add(rc_vector *products, rc_vector *sums, const uint8_t *data, size_t stripe)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++) {
        rc_vector words = rc_vector_load(data + part * sizeof words);
        products[part] += rc_words_product(words, rc_secret_vector(rc_stripe_key(stripe), part));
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

RC_ALWAYS_INLINE void rc_lanes_fill(uint64_t lanes[RC_LANES], const uint8_t *chunk, uintptr_t next)
{
    rc_vector products[RC_STRIPE_VECTORS], sums[RC_STRIPE_VECTORS] = {0};
    memcpy(products, rc_first_lanes, sizeof products);
#pragma GCC unroll 16
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe++, chunk += RC_STRIPE) {
        rc_prefetch(next + stripe * RC_STRIPE);
        rc_stripe_add(products, sums, chunk, stripe);
    }
    rc_lanes_store(lanes, products, sums);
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
        rc_stripe_add(products, sums, stripe < whole ? data + stripe * RC_STRIPE : partial, stripe);
#pragma GCC unroll 2
        for (size_t part = 0; part < RC_STRIPE_VECTORS; part++)
            products[part] -= rc_words_product((rc_vector){0}, rc_secret_vector(rc_stripe_key(stripe), part));
    }
    _Alignas(rc_vector) uint64_t lanes[RC_LANES];
    rc_lanes_store(lanes, products, sums);
    return rc_lanes_term(lanes, 1, index);
}

/* Merging lags behind, so that its scalar multiplications run beside the vectors of a later chunk. As many
 * bytes as are read are prefetched, from `next` on. */
__attribute__((noinline)) static uint64_t rc_chunks_sum(const uint8_t *data, uint64_t count, uint64_t index,
                                                        uintptr_t next)
{
    enum {
        LAG = 2,
        SLOTS = 4
    };
    _Alignas(rc_vector) uint64_t lanes[SLOTS][RC_LANES];
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count + LAG; i++) {
        if (i < count)
            rc_lanes_fill(lanes[i % SLOTS], data + i * RC_DIGEST_CHUNK, next + i * RC_DIGEST_CHUNK);
        if (i >= LAG)
            sum += rc_lanes_term(lanes[(i - LAG) % SLOTS], 1, index + i - LAG);
    }
    return sum;
}

/* Adds the same stripe of each stream. The words are loaded twice, by instructions that also use them, which
 * is one instruction fewer than loading them once. */
RC_ALWAYS_INLINE void rc_streams_add(rc_vector products[][RC_STRIPE_VECTORS],
                                     rc_vector sums[][RC_STRIPE_VECTORS], const uint8_t *const at[RC_STREAMS],
                                     size_t offset, size_t keys)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++, offset += sizeof(rc_vector)) {
        rc_vector key = rc_secret_vector(keys, part), words;
        RC_SETTLE(key);
#pragma GCC unroll 4
        for (size_t i = 0; i < RC_STREAMS; i++) {
            memcpy(&words, at[i] + offset, sizeof words);
            products[i][part] += rc_words_product(words, key);
            __asm__("" : "+v"(products[i][part]) : : "memory");
            memcpy(&words, at[i] + offset, sizeof words);
            sums[i][part] += words;
            RC_SETTLE(sums[i][part]);
        }
    }
}

/* Fills the lanes of one chunk of each stream, and moves the streams on. */
RC_ALWAYS_INLINE void rc_streams_fill(uint64_t lanes[RC_STREAMS][RC_LANES], const uint8_t *at[RC_STREAMS])
{
    enum {
        TURN = 4 /* stripes */
    };
    rc_vector products[RC_STREAMS][RC_STRIPE_VECTORS], sums[RC_STREAMS][RC_STRIPE_VECTORS] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < RC_STREAMS; i++)
        memcpy(products[i], rc_first_lanes, sizeof products[i]);
#pragma GCC unroll 1
    for (size_t first = 0; first < RC_STRIPES; first += TURN) {
        size_t keys = first * XXH_SECRET_CONSUME_RATE;
#pragma GCC unroll 4
        for (size_t stripe = 0; stripe < TURN; stripe++, keys += XXH_SECRET_CONSUME_RATE)
            rc_streams_add(products, sums, at, stripe * RC_STRIPE,
                           stripe < TURN - 1 ? keys : rc_stripe_key(first + stripe));
#pragma GCC unroll 4
        for (size_t i = 0; i < RC_STREAMS; i++) {
            at[i] += (size_t)TURN * RC_STRIPE;
            __asm__("" : "+r"(at[i])); /* or they would share an index register, which is slower */
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < RC_STREAMS; i++)
        rc_lanes_store(lanes[i], products[i], sums[i]);
}

/* The terms of RC_STREAMS runs of `length` chunks, which lie end to end and are read side by side. They share
 * their keys, and the processor's own prefetcher fetches three streams from memory faster than any one. */
__attribute__((noinline)) static uint64_t rc_streams_sum(const uint8_t *data, uint64_t length, uint64_t index)
{
    _Alignas(rc_vector) uint64_t lanes[2][RC_STREAMS][RC_LANES];
    const uint8_t *at[RC_STREAMS];
#pragma GCC unroll 4
    for (size_t i = 0; i < RC_STREAMS; i++)
        at[i] = data + i * length * RC_DIGEST_CHUNK;
    uint64_t sum = 0;
    for (uint64_t done = 0; done <= length; done++) {
        if (done < length)
            rc_streams_fill(lanes[done % 2], at);
        if (!done)
            continue;
#pragma GCC unroll 4
        for (size_t i = 0; i < RC_STREAMS; i++)
            sum += rc_lanes_term(lanes[(done - 1) % 2][i], 1, index + i * length + done - 1);
    }
    return sum;
}

#endif

#endif
