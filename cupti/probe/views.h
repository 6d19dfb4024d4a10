/* Views for the digest kernel to try, drawn from the probe's seed. */
#ifndef RC_PROBE_VIEWS_H
#define RC_PROBE_VIEWS_H

#include "trace/view.h"

enum {
    RC_POOL_BYTES = 1 << 18, /* holds views of several blocks, and is still quick to digest on the host */
    RC_MOST_VIEWS = 40       /* more than RC_JOB_INLINE_WORDS can hold, so that a staged job is tried too */
};

uint64_t rc_probe_below(uint64_t limit);

/* Contiguous, or with gaps, repeats and its dimensions in any order; at any offset, or ending with the pool.
 */
rc_view rc_probe_random_view(const uint8_t *pool, rc_dtype type);

/* Rows longer than a chunk, with neighbours in memory in the next row: transposed, or channels-last. */
rc_view rc_probe_crossed_view(const uint8_t *pool, rc_dtype type);

#endif
