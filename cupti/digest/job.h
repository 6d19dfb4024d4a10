/* The argument of the digest kernel, as the host writes it and the device reads it.
 *
 * A job is a list of 64-bit words: one directory entry for each view, then the views. An entry holds the
 * number of blocks up to the end of its view, where the view's words start, and how many they are.
 *
 * In a job for reprocheck_sketch, one more word follows each view's. It holds the view's rc_dtype, or
 * RC_BYTES if it gets no sketch, and where its blocks' totals start in the scratch memory. */
#ifndef RC_DIGEST_JOB_H
#define RC_DIGEST_JOB_H

#include <stdint.h>

enum {
    RC_JOB_THREADS = 128, /* of a block: whole warps, and at least one thread for each word of a view */
    RC_JOB_BLOCK_CHUNKS = RC_JOB_THREADS / 4, /* four threads share a chunk */
    RC_JOB_INLINE_WORDS =
        88, /* five plain views. A launch copies all of its argument, which is then 768 bytes */
    RC_JOB_ARENA_WORDS = 1 << 17, /* of pinned memory, and of each of its two mirrors on the device */
    RC_JOB_GRAPHS = 1 << 14,      /* that can have digests inside them at one time */
    RC_JOB_RANK_LIMIT = 17,       /* RC_VIEW_RANK_LIMIT, and one for an element that takes several loads */
    RC_JOB_SIMPLE_RANK = 4,       /* the dimensions that a thread keeps in registers */
    RC_JOB_END_SHIFT = 32,        /* this and the next separate the three fields of a directory entry */
    RC_JOB_START_SHIFT = 8,
    RC_JOB_SCRATCH_WORDS = 1 << 18, /* for the totals of all blocks of one launch that share a sketch */
    RC_JOB_SCRATCH_SHIFT = 8        /* separates the two fields of the word after a view's */
};

/* The words of one result, in pinned memory. Its value is the low half plus the high half times 2^32. Each
 * half says that it has arrived, so the device needs no fence between them. */
enum {
    RC_RESULT_LOW,
    RC_RESULT_HIGH,
    /* Set by the host: those of the view whose sum the value is, or 0 for a time. In the accumulators, this
     * word counts the blocks that have stored their part of a sketch. */
    RC_RESULT_BYTES,
    RC_RESULT_WORDS,
    RC_RESULT_COUNT_SHIFT = 48 /* above this, a half counts the blocks that have added to it */
};

/* The words of one sketch, or of a block's part of it. Each is the complement of a float64's bits. No sum is
 * the NaN whose bits are all set, so a word that is not 0 has arrived. */
enum {
    RC_TALLY_SUMS = 16, /* they come first */
    RC_TALLY_SQUARES = RC_TALLY_SUMS,
    RC_TALLY_NANS,
    RC_TALLY_INFINITIES,
    RC_TALLY_WORDS
};

/* The words of one dimension. */
enum {
    RC_DIMENSION_SIZE,       /* in units */
    RC_DIMENSION_STRIDE,     /* in bytes */
    RC_DIMENSION_RECIPROCAL, /* 2^64 / size, rounded up, or 0 for the outermost */
    RC_DIMENSION_WORDS
};

/* The words of one view. */
enum {
    RC_JOB_DATA,
    RC_JOB_BYTES,
    RC_JOB_INITIAL_COPY, /* or 0. Four bytes that equal those at the same offset here count as zeros */
    RC_JOB_MASK_LOW,     /* eight bytes whose value is at least this, */
    RC_JOB_MASK_SPAN,    /* and less than this much above it, count as zeros */
    RC_JOB_UNIT,         /* 1, 2, 4, 8 or 16: every load may have this size and alignment */
    RC_JOB_PITCH, /* a block takes chunks that lie this far apart in logical order, and so near in memory */
    RC_JOB_IS_SIMPLE, /* it has few dimensions, 32 bits hold its indices and strides, and it has no masks */
    RC_JOB_RANK,
    RC_JOB_DIMENSIONS, /* the innermost first */
    RC_JOB_VIEW_WORDS = RC_JOB_DIMENSIONS + RC_DIMENSION_WORDS * RC_JOB_RANK_LIMIT
};

/* Addresses on the device. */
typedef struct rc_job_places {
    uint64_t table;   /* where reprocheck_stage has put the job's words, or 0 if they are in the argument */
    uint64_t results; /* in pinned memory, one for each view */
    uint64_t accumulators; /* as many words, all 0, and 0 again afterwards */
    uint64_t sketches;     /* in pinned memory, one for each view */
    uint64_t scratch;      /* for this launch alone */
    uint64_t count;        /* of views; no address */
} rc_job_places;

typedef struct rc_job {
    rc_job_places places;
    /* Inside a CUDA graph, only these two hold. The first is the address of a word that points to the places
     * of all the graph's jobs, or is 0 if they are to do nothing. */
    uint64_t graph, slot;
    uint64_t words[RC_JOB_INLINE_WORDS];
} rc_job;

/* The argument of reprocheck_stage. */
typedef struct rc_staging {
    uint64_t from, to;
    uint32_t zeros, count; /* of the words to copy, so many at the start become 0 instead */
    uint64_t graph, slots; /* if the first is not 0, the second is stored there */
} rc_staging;

static inline uint64_t rc_job_word(uint64_t address, uint64_t index)
{
    return address + index * sizeof(uint64_t);
}

#endif
