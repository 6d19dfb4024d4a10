/* The digest's terms, for the chunks of a transposed tensor. */
#ifndef RC_DIGEST_COLUMNS_H
#define RC_DIGEST_COLUMNS_H

#include "trace/digest/lanes.h"

#ifdef RC_INTRINSIC
#define RC_HAS_COLUMNS

enum {
    RC_VECTOR_ROWS = sizeof(rc_vector) / sizeof(uint32_t),
    RC_COLUMN_ROWS_FEWEST = 16, /* the widest vector's rows */
    RC_COLUMN_ROWS_MOST = 256   /* their lanes are on the stack, and should stay in the nearest cache */
};

/* Adds four neighbouring columns, which hold a word of two neighbouring lanes for each row. Unpacking leaves
 * rows 0 and 1 of every four in the first vector of a pair, and rows 2 and 3 in the second. */
RC_ALWAYS_INLINE void rc_columns_add(rc_vector lanes[2][2], const uint8_t *data, int64_t stride,
                                     const rc_vector keys[2])
{
#pragma GCC unroll 2
    for (int lane = 0; lane < 2; lane++, data += 2 * stride) {
        rc_vector low = rc_vector_load(data), high = rc_vector_load(data + stride);
        rc_vector words[2] = {RC_INTRINSIC(unpacklo_epi32, low, high),
                              RC_INTRINSIC(unpackhi_epi32, low, high)};
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            lanes[lane][half] += rc_words_product(words[half], keys[lane]);
            lanes[!lane][half] += words[half];
        }
    }
}

/* The terms of one chunk from each of `rows` rows of 4-byte elements, where the rows are neighbours in memory
 * and the columns lie `stride` bytes apart. Nothing is transposed: a vector holds the same word of several
 * rows. The chunks' indices are `index_step` apart. */
static uint64_t rc_columns_sum(const uint8_t *data, int64_t stride, uint64_t rows, uint64_t index,
                               uint64_t index_step)
{
    enum {
        PITCH = RC_COLUMN_ROWS_MOST + RC_LANES, /* so that the lanes do not share sets of the cache */
        AHEAD = 32,                             /* columns */
        TURN = 2 * 4 * sizeof(rc_vector),       /* the bytes that the innermost loop takes */
        TOGETHER = 2                            /* stripes */
    };
    _Alignas(rc_vector) uint64_t lanes[RC_LANES][PITCH];
    uint64_t last = rows - RC_VECTOR_ROWS; /* the last vector may overlap the one before it */
    /* The processor cannot foresee this order of loads, so later columns are prefetched, one after another.
     */
    uint64_t height = rows * sizeof(uint32_t), fetched = 0;
    uintptr_t next = (uintptr_t)data + AHEAD * (uintptr_t)stride;
    for (size_t lane = 0; lane < RC_LANES; lane++) {
        rc_vector first = (rc_vector){0} + rc_first_lanes[lane];
        for (uint64_t row = 0; row < rows; row += RC_VECTOR_ROWS) {
            memcpy(&lanes[lane][row], &first, sizeof first);
            memcpy(&lanes[lane][row + RC_VECTOR_WORDS], &first, sizeof first);
        }
    }
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe += TOGETHER) {
        for (size_t lane = 0; lane < RC_LANES; lane += 2) {
            rc_vector keys[TOGETHER][2];
#pragma GCC unroll 4
            for (size_t i = 0; i < 2 * TOGETHER; i++)
                keys[i / 2][i % 2] = (rc_vector){0} + rc_secret_word(rc_stripe_key(stripe + i / 2) +
                                                                     (lane + i % 2) * sizeof(uint64_t));
            const uint8_t *column = data + (int64_t)(stripe * RC_LANES + lane) * 2 * stride;
            for (uint64_t row = 0; row < rows; row += RC_VECTOR_ROWS) {
                rc_vector *even = (rc_vector *)&lanes[lane][row], *odd = (rc_vector *)&lanes[lane + 1][row];
                rc_vector sums[2][2] = {{even[0], even[1]}, {odd[0], odd[1]}};
                const uint8_t *at = column + (row < last ? row : last) * sizeof(uint32_t);
#pragma GCC unroll 2
                for (int64_t i = 0; i < TOGETHER; i++)
                    rc_columns_add(sums, at + i * RC_LANES * 2 * stride, stride, keys[i]);
#pragma GCC unroll 8
                for (size_t line = 0; line < TURN; line += RC_STRIPE)
                    rc_prefetch(next + fetched + line);
                if ((fetched += TURN) >= height)
                    fetched = 0, next += (uintptr_t)stride;
                even[0] = sums[0][0], even[1] = sums[0][1];
                odd[0] = sums[1][0], odd[1] = sums[1][1];
            }
        }
    }
    for (size_t lane = 0; lane < RC_LANES; lane++) {
        uint64_t key = rc_secret_word(XXH_SECRET_MERGEACCS_START + lane * sizeof key);
        for (uint64_t row = 0; row < rows; row += RC_VECTOR_ROWS) {
            rc_vector *pair = (rc_vector *)&lanes[lane][row];
            pair[0] ^= key, pair[1] ^= key;
        }
    }
    uint64_t sum = 0, whole = rows - rows % RC_VECTOR_ROWS;
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t slot = row < whole ? row : whole + row - last, within = slot % RC_VECTOR_ROWS;
        slot += (within & 2 ? RC_VECTOR_WORDS : 0) + within / 4 * 2 + within % 2 - within;
        sum += rc_lanes_term(&lanes[0][slot], PITCH, index + row * index_step);
    }
    return sum;
}

#endif

#endif
