/* What lies behind a value that a program read back. */
#ifndef RC_VERDICT_READBACKS_H
#define RC_VERDICT_READBACKS_H

#include "diff/differ.h"

/* Whether a few kernels made it from nothing but short lists of the host's own numbers, as a logger does when
 * it takes the median of its timings. Later formats than 1 have RC_OUTCOME_LOOSE for that. */
bool rc_readback_is_hosts(rc_run *run, rc_ref read);

/* Keys that pair a read-back with its counterpart after its own line was reworded. */
typedef enum rc_fallback {
    RC_BY_WRITER,      /* the same operator on the same line computed it */
    RC_BY_LINE_NUMBER, /* the same operator computed it, and it is read where the other is */
    RC_FALLBACK_COUNT
} rc_fallback;

/* 0 if it has no such key. `writer` is its outcome's, or 0 to look that up. */
uint64_t rc_readback_key(rc_run *run, rc_ref read, uint64_t writer, rc_fallback kind);

#endif
