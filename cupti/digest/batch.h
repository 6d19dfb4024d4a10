/* The views of one launch of the digest kernel, and their encoding as a job. */
#ifndef RC_DIGEST_BATCH_H
#define RC_DIGEST_BATCH_H

#include "cupti/contexts.h"
#include "cupti/digest/job_view.h"

typedef struct rc_batch {
    const rc_view *views;
    uint32_t count, words, scratch_words; /* the last two are bounds */
    uint32_t block_limit;                 /* for each view */
    bool sketching;                       /* it is for reprocheck_sketch */
} rc_batch;

/* Applies masks to the views that this thread digests from now on. They are in the order of the views, and
 * must last until the next call. */
void rc_digest_set_masks(const rc_mask *masks, size_t count);

/* The words that a view takes of a job, at most. */
uint32_t rc_batch_view_words(const rc_view *view, const rc_context *context);

/* The blocks that it is given where there is room. */
uint32_t rc_batch_view_blocks(const rc_view *view, const rc_context *context);

/* As many views as one launch has room for. The first always fits. */
rc_batch rc_batch_take_some(const rc_view *views, size_t count, const rc_context *context);

/* All of them, for a launch whose kernel is fixed. */
rc_batch rc_batch_take_all(const rc_view *views, size_t count, const rc_context *context);

/* Returns the number of blocks, or 0 if a view must not be read. Notes that `job` reads their memory. */
uint32_t rc_batch_encode(uint64_t *words, const rc_batch *batch, const rc_context *context, uint64_t job);

#define RC_BATCH_UNREADABLE "tensors outside the GPU's mapped memory"

#endif
