/* The digest's terms, for contiguous data that is read as several streams. That pays with AVX2, on AMD's
 * Zen 3. With AVX-512, on Intel's Skylake, one stream that is prefetched far ahead is faster. */
#ifndef RC_DIGEST_STREAMS_H
#define RC_DIGEST_STREAMS_H

#include "trace/digest/chunks.h"

#if defined(__AVX2__) && !defined(__AVX512F__)
#define RC_HAS_STREAMS

enum {
    RC_STREAMS = 3 /* as many as there are registers for */
};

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
