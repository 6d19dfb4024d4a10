/* A view as the digest kernel reads it. */
#ifndef RC_DIGEST_JOB_VIEW_H
#define RC_DIGEST_JOB_VIEW_H

#include "cupti/digest/digest.h"

/* At least as many as rc_job_view_encode writes. */
uint32_t rc_job_view_words(const rc_view *view);

/* Returns the number of words. */
uint32_t rc_job_view_encode(uint64_t *words, const rc_view *view, const rc_mask *mask);

/* How many blocks an encoded view has work for. */
uint64_t rc_job_view_turns(const uint64_t *words);

#endif
