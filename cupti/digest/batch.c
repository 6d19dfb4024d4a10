#include "cupti/digest/batch.h"

#include "cupti/digest/job.h"
#include "cupti/operands/memory_map.h"

enum {
    /* A job takes at most half of the arena, so it always fits into an empty one. */
    JOB_WORD_LIMIT = RC_JOB_ARENA_WORDS / 2,
    SCRATCH_BLOCKS = RC_JOB_SCRATCH_WORDS / RC_TALLY_WORDS /* far more than fill any GPU */
};

static _Thread_local struct {
    const rc_mask *next;
    size_t left;
} waiting;

void rc_digest_set_masks(const rc_mask *masks, size_t count)
{
    waiting.next = masks;
    waiting.left = count;
}

static rc_mask take_mask(const rc_view *view)
{
    for (; waiting.left; waiting.next++, waiting.left--) {
        if (waiting.next->data == (uintptr_t)view->data) {
            waiting.left--;
            return *waiting.next++;
        }
    }
    return (rc_mask){0};
}

static uint32_t least(uint64_t a, uint32_t b)
{
    return a < b ? (uint32_t)a : b;
}

uint32_t rc_batch_view_words(const rc_view *view, const rc_context *context)
{
    return 1 + rc_job_view_words(view) + (context->sketch_kernel != NULL);
}

uint32_t rc_batch_view_blocks(const rc_view *view, const rc_context *context)
{
    uint64_t words[RC_JOB_VIEW_WORDS];
    rc_job_view_encode(words, view, &(rc_mask){0});
    return least(rc_job_view_turns(words), least(context->block_limit, SCRATCH_BLOCKS));
}

/* A view that has one block needs none. */
static uint32_t scratch_words(const rc_view *view, uint32_t blocks)
{
    return view->wants_sketch && blocks > 1 ? blocks * RC_TALLY_WORDS : 0;
}

rc_batch rc_batch_take_some(const rc_view *views, size_t count, const rc_context *context)
{
    rc_batch some = {.views = views, .block_limit = least(context->block_limit, SCRATCH_BLOCKS)};
    for (; some.count < count; some.count++) {
        const rc_view *view = &views[some.count];
        uint32_t words = some.words + rc_batch_view_words(view, context), scratch = some.scratch_words;
        if (view->wants_sketch)
            scratch += scratch_words(view, rc_batch_view_blocks(view, context));
        if (words + RC_RESULT_WORDS * (some.count + 1) > JOB_WORD_LIMIT || scratch > RC_JOB_SCRATCH_WORDS)
            break;
        some.words = words;
        some.scratch_words = scratch;
        some.sketching |= view->wants_sketch && context->sketch_kernel;
    }
    return some;
}

rc_batch rc_batch_take_all(const rc_view *views, size_t count, const rc_context *context)
{
    rc_batch all = {.views = views,
                    .count = (uint32_t)count,
                    .block_limit = least(context->block_limit, SCRATCH_BLOCKS),
                    .sketching = context->sketch_kernel != NULL};
    for (size_t i = 0; i < count; i++)
        all.words += rc_batch_view_words(&views[i], context);
    for (;; all.block_limit /= 2) {
        uint64_t scratch = 0;
        for (size_t i = 0; i < count; i++)
            if (views[i].wants_sketch)
                scratch += scratch_words(&views[i],
                                         least(rc_batch_view_blocks(&views[i], context), all.block_limit));
        all.scratch_words = (uint32_t)scratch;
        if (scratch <= RC_JOB_SCRATCH_WORDS)
            return all;
    }
}

/* Memory that CUPTI never reported is taken on the word of the driver and of the operator's front end. */
static bool is_readable(const rc_view *view, const rc_context *context, uint64_t job)
{
    uint64_t address = (uintptr_t)view->data, span = rc_view_span(view);
    rc_area first, last;
    if (rc_area_are_readable(address, span, context, job))
        return true;
    return !rc_here.in_callback && !rc_area_find(address, &first) && rc_area_ask_driver(address, &first) &&
           rc_area_ask_driver(address + span - 1, &last) &&
           (first.access & last.access) >> context->device & 1;
}

uint32_t rc_batch_encode(uint64_t *words, const rc_batch *batch, const rc_context *context, uint64_t job)
{
    uint64_t blocks = 0, start = batch->count, scratch = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const rc_view *view = &batch->views[i];
        if (!is_readable(view, context, job))
            return 0;
        rc_mask mask = take_mask(view);
        uint64_t length = rc_job_view_encode(words + start, view, &mask);
        /* A mask can change how a view is loaded, and the room was reckoned without it. */
        uint32_t own = mask.initial_copy ? rc_batch_view_blocks(view, context) : batch->block_limit;
        own = least(rc_job_view_turns(words + start), least(own, batch->block_limit));
        blocks += own;
        words[i] = blocks << RC_JOB_END_SHIFT | start << RC_JOB_START_SHIFT | length;
        start += length;
        if (batch->sketching) {
            words[start++] = scratch << RC_JOB_SCRATCH_SHIFT | (view->wants_sketch ? view->dtype : RC_BYTES);
            scratch += scratch_words(view, own);
        }
    }
    return (uint32_t)blocks;
}
