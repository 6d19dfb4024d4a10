/* A view as the digest kernel reads it. */
#ifndef RC_DIGEST_JOB_VIEW_H
#define RC_DIGEST_JOB_VIEW_H

#include "trace/view.h"

/* What a view's digest leaves out; see RC_JOB_INITIAL_COPY and the words after it. */
typedef struct rc_mask {
    uint64_t data; /* the view's first byte, to tell which view is meant */
    uint64_t initial_copy, low, span;
} rc_mask;

/* At least as many as rc_job_view_encode writes. */
uint32_t rc_job_view_words(const rc_view *view);

/* Returns the number of words. */
uint32_t rc_job_view_encode(uint64_t *words, const rc_view *view, const rc_mask *mask);

/* How many blocks an encoded view has work for. */
uint64_t rc_job_view_turns(const uint64_t *words);

#endif
