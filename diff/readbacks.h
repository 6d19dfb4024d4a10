/* What lies behind a value that a program read back. */
#ifndef RC_DIFF_READBACKS_H
#define RC_DIFF_READBACKS_H

#include "diff/differ.h"

/* Whether a few kernels made it from nothing but short lists of the host's own numbers, as a logger does when
 * it takes the median of its timings. */
bool rc_readback_is_hosts(rc_run *run, rc_ref read);

/* Keys that pair a read-back with its counterpart after its own line was reworded. */
typedef enum rc_fallback {
    RC_BY_WRITER,      /* the same operator on the same line computed it */
    RC_BY_LINE_NUMBER, /* the same operator computed it, and it is read where the other is */
    RC_FALLBACK_COUNT
} rc_fallback;

/* 0 if it has no such key. */
uint64_t rc_readback_key(rc_run *run, rc_ref read, rc_fallback kind);

#endif
