/* The longest common subsequences of two lists of lines, for walking along both at once. */
#ifndef RC_DIFF_LCS_H
#define RC_DIFF_LCS_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct rc_lcs {
    uint16_t *lengths; /* for free() */
    size_t width;
} rc_lcs;

/* Of the lines from i and j on. */
static inline uint16_t *rc_lcs_length(rc_lcs lcs, size_t i, size_t j)
{
    return &lcs.lengths[i * lcs.width + j];
}

/* Whether to pass over line i of the first list, and not line j of the second, where they differ. */
static inline bool rc_lcs_skips_first(rc_lcs lcs, size_t i, size_t j)
{
    return *rc_lcs_length(lcs, i + 1, j) >= *rc_lcs_length(lcs, i, j + 1);
}

/* Each of the `n` and `m` lines takes `line_size` bytes, and has its 64-bit hash at the offset `hash`. */
static inline rc_lcs rc_lcs_find(const void *a, size_t n, const void *b, size_t m, size_t line_size,
                                 size_t hash)
{
    rc_lcs lcs = {rc_memory_new((n + 1) * (m + 1), sizeof(uint16_t)), m + 1};
    for (size_t i = n; i--;) {
        for (size_t j = m; j--;) {
            bool equal = !memcmp((const char *)a + i * line_size + hash,
                                 (const char *)b + j * line_size + hash, sizeof(uint64_t));
            *rc_lcs_length(lcs, i, j) = equal ? *rc_lcs_length(lcs, i + 1, j + 1) + 1
                                        : rc_lcs_skips_first(lcs, i, j) ? *rc_lcs_length(lcs, i + 1, j)
                                                                        : *rc_lcs_length(lcs, i, j + 1);
        }
    }
    return lcs;
}

#endif
