/* The argument of the digest kernel, as the host writes it and the device reads it.
 *
 * A job is a list of 64-bit words: one directory entry for each view, then the views. An entry holds the
 * number of blocks up to the end of its view, where the view's words start, and how many they are. */
#ifndef RC_CUPTI_JOB_H
#define RC_CUPTI_JOB_H

#include <stdint.h>

enum {
    RC_JOB_THREADS = 128,
    RC_JOB_BLOCK_CHUNKS = RC_JOB_THREADS / 4, /* four threads share a chunk */
    RC_JOB_INLINE_WORDS = 125,
    RC_JOB_ARENA_WORDS = 1 << 17, /* of pinned memory, and of the device's accumulators */
    RC_JOB_RANK_LIMIT = 17,
    RC_JOB_END_SHIFT = 32,
    RC_JOB_START_SHIFT = 8
};

/* The words of one view. */
enum {
    RC_JOB_DATA,
    RC_JOB_BYTES,
    RC_JOB_SHADOW,    /* or 0. Four bytes that equal those at the same place here count as zeros */
    RC_JOB_MASK_LOW,  /* eight bytes whose value is at least this, */
    RC_JOB_MASK_SPAN, /* and less than this much above it, count as zeros */
    RC_JOB_UNIT,      /* 1, 2, 4, 8 or 16: every load may have this size and alignment */
    RC_JOB_RANK,
    RC_JOB_DIMENSIONS, /* a size in units and a stride in bytes for each, the outermost first */
    RC_JOB_VIEW_WORDS = RC_JOB_DIMENSIONS + 2 * RC_JOB_RANK_LIMIT
};

typedef struct rc_job {
    uint64_t results;  /* in pinned memory: for each view a digest, and then a word that is set to 1 */
    uint64_t table;    /* the words, in pinned memory, or 0 if they fit below */
    uint32_t count;    /* of views */
    uint32_t position; /* of `results` in the arena, which is also that of the job's accumulators */
    uint64_t words[RC_JOB_INLINE_WORDS];
} rc_job;

#endif
