/* The longest common subsequences of two lists of lines, for walking along both at once. */
#ifndef RC_DIFF_LCS_H
#define RC_DIFF_LCS_H

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

typedef struct rc_common {
    uint16_t *lengths; /* for free() */
    size_t width;
} rc_common;

/* Of the lines from i and j on. */
static inline uint16_t *rc_common_length(rc_common common, size_t i, size_t j)
{
    return &common.lengths[i * common.width + j];
}

/* Whether to pass over line i of the first list, and not line j of the second, where they differ. */
static inline bool rc_common_skips_first(rc_common common, size_t i, size_t j)
{
    return *rc_common_length(common, i + 1, j) >= *rc_common_length(common, i, j + 1);
}

/* Each of the `n` and `m` lines takes `line_size` bytes, and has its 64-bit hash at the offset `hash`. */
static inline rc_common rc_common_find(const void *a, size_t n, const void *b, size_t m, size_t line_size,
                                       size_t hash)
{
    rc_common common = {rc_memory_new((n + 1) * (m + 1), sizeof(uint16_t)), m + 1};
    for (size_t i = n; i--;) {
        for (size_t j = m; j--;) {
            bool equal = !memcmp((const char *)a + i * line_size + hash,
                                 (const char *)b + j * line_size + hash, sizeof(uint64_t));
            *rc_common_length(common, i, j) = equal ? *rc_common_length(common, i + 1, j + 1) + 1
                                              : rc_common_skips_first(common, i, j)
                                                  ? *rc_common_length(common, i + 1, j)
                                                  : *rc_common_length(common, i, j + 1);
        }
    }
    return common;
}

#endif
