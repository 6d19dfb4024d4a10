#include "cupti/digest/digest.h"

#include "cupti/digest/job.h"
#include "cupti/digest/scratch.h"
#include "cupti/operands/buffers.h"
#include "cupti/operands/memory_map.h"
#include "cupti/streams.h"

enum {
    /* A job takes at most half of the arena, so it always fits into an empty one. */
    JOB_WORD_LIMIT = RC_JOB_ARENA_WORDS / 2,
    SCRATCH_BLOCKS = RC_JOB_SCRATCH_WORDS / RC_TALLY_WORDS /* far more than fill any GPU */
};

/* The views of one launch. */
typedef struct batch {
    const rc_view *views;
    uint32_t count, words, scratch_words;
    bool sketching;
} batch;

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

static uint32_t most_words(const rc_view *view, const rc_context *context)
{
    return 1 + rc_job_view_words(view) + (context->sketch_kernel != NULL);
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

static uint32_t blocks_for(const uint64_t *view_words, const rc_context *context)
{
    uint64_t wanted = rc_job_view_turns(view_words);
    uint32_t limit = context->block_limit < SCRATCH_BLOCKS ? context->block_limit : SCRATCH_BLOCKS;
    return wanted < limit ? (uint32_t)wanted : limit;
}

/* A view that has one block needs none. */
static uint32_t scratch_words(const rc_view *view, const rc_context *context)
{
    if (!view->wants_sketch)
        return 0;
    uint64_t words[RC_JOB_VIEW_WORDS];
    rc_job_view_encode(words, view, &(rc_mask){0});
    uint32_t blocks = blocks_for(words, context);
    return blocks > 1 ? blocks * RC_TALLY_WORDS : 0;
}

/* As many views as it has room for. The first always fits. */
static batch fill_batch(const rc_view *views, size_t count, const rc_context *context)
{
    batch some = {.views = views};
    for (; some.count < count; some.count++) {
        const rc_view *view = &views[some.count];
        uint32_t words = some.words + most_words(view, context);
        uint32_t scratch = some.scratch_words + scratch_words(view, context);
        if (words + RC_RESULT_WORDS * (some.count + 1) > JOB_WORD_LIMIT || scratch > RC_JOB_SCRATCH_WORDS)
            break;
        some.words = words;
        some.scratch_words = scratch;
        some.sketching |= view->wants_sketch && context->sketch_kernel;
    }
    return some;
}

/* Returns the number of blocks, or 0 if a view must not be read. */
static uint32_t encode_job(uint64_t *words, const batch *some, const rc_context *context, uint64_t job)
{
    uint64_t blocks = 0, start = some->count, scratch = 0;
    for (uint32_t i = 0; i < some->count; i++) {
        const rc_view *view = &some->views[i];
        if (!is_readable(view, context, job))
            return 0;
        rc_mask mask = take_mask(view);
        uint64_t length = rc_job_view_encode(words + start, view, &mask);
        blocks += blocks_for(words + start, context);
        words[i] = blocks << RC_JOB_END_SHIFT | start << RC_JOB_START_SHIFT | length;
        start += length;
        if (some->sketching) {
            words[start++] = scratch << RC_JOB_SCRATCH_SHIFT | (view->wants_sketch ? view->dtype : RC_BYTES);
            scratch += scratch_words(view, context);
        }
    }
    return (uint32_t)blocks;
}

/* A stream may be waiting for this very thread. After one wait in vain, there are no more until there is
 * room again. */
bool rc_digest_reserve(rc_context *context, uint64_t first_ticket, uint32_t count, uint32_t more,
                       rc_reservation *reservation)
{
    while (!rc_pending_digests_reserve(context->tickets, first_ticket, count, more, reservation)) {
        if (atomic_load(&context->stuck) || !rc_contexts_wait(1, rc_pending_digests_last_job())) {
            context->stuck = true;
            return false;
        }
    }
    context->stuck = false;
    return true;
}

static bool stage(const rc_stream *stream, uint32_t table, uint32_t words)
{
    CUdeviceptr source = stream->context->arena + table * sizeof(uint64_t);
    return RC_DRIVER_DID(cuLaunchKernel, stream->context->stage_kernel, (words - 1) / RC_JOB_THREADS + 1, 1,
                         1, RC_JOB_THREADS, 1, 1, 0, stream->handle, (void *[]){&source, &table, &words},
                         NULL);
}

/* Without it, the digests are still computed. */
static CUdeviceptr take_scratch(const rc_stream *stream, uint64_t job)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    CUdeviceptr scratch = rc_scratch_take(stream, job);
    if (!scratch && !atomic_flag_test_and_set(&warned))
        rc_driver_warn("GPU %d has no memory left for --measure, so some results get no sketch. Leave a few "
                       "megabytes free",
                       stream->context->device);
    return scratch;
}

static const char *launch(const rc_stream *stream, batch some, uint64_t first_ticket)
{
    rc_context *context = stream->context;
    uint32_t table_words = some.words > RC_JOB_INLINE_WORDS ? some.words : 0;
    rc_reservation reserved;
    if (!rc_digest_reserve(context, first_ticket, some.count, table_words, &reserved))
        return "GPU work queued behind too many digests that never finished";

    CUdeviceptr sketches = context->arena + rc_pending_digests_sketches(&reserved) * sizeof(uint64_t);
    CUdeviceptr scratch = 0;
    if (some.sketching && some.scratch_words)
        some.sketching = (scratch = take_scratch(stream, reserved.job)) != 0;
    for (uint32_t i = 0; i < some.count; i++)
        rc_pending_digests_expect(context->tickets, &reserved, i, some.views[i].bytes,
                                  some.sketching && some.views[i].wants_sketch);
    uint64_t *arena = rc_pending_digests_arena(context->tickets);
    uint32_t table = reserved.position + RC_RESULT_WORDS * some.count;
    rc_job job = {.results = context->arena + reserved.position * sizeof(uint64_t),
                  .table = table_words ? table : 0,
                  .count = some.count,
                  .position = reserved.position};
    CUfunction kernel = some.sketching ? context->sketch_kernel : context->kernel;
    rc_area_hold();
    uint32_t blocks = encode_job(table_words ? arena + table : job.words, &some, context, reserved.job);
    bool launched = blocks && (!table_words || stage(stream, table, some.words)) &&
                    RC_DRIVER_DID(cuLaunchKernel, kernel, blocks, 1, 1, RC_JOB_THREADS, 1, 1, 0,
                                  stream->handle, (void *[]){&job, &sketches, &scratch}, NULL);
    rc_area_release();
    if (launched)
        return NULL;
    rc_pending_digests_cancel(context->tickets, &reserved);
    return blocks ? "GPU work whose digest could not be launched" : "tensors outside the GPU's mapped memory";
}

const char *rc_digest_launch(const rc_view *views, size_t count, uint32_t device, void *stream,
                             uint64_t first_ticket)
{
    int ordinal = (int)device - RC_CUDA(0);
    rc_stream opened = rc_stream_open(stream, ordinal);
    const char *refusal = opened.refusal;
    if (!refusal && opened.context->device != ordinal)
        refusal = "tensors on another GPU than their operator's stream";
    for (size_t i = 0; i < count && !rc_here.in_callback && !rc_driver_is_forked(); i++)
        rc_buffers_note_operand((uintptr_t)views[i].data, rc_view_span(&views[i]));

    /* Only a boundary with thousands of operands, or with sketches of hundreds of megabytes in many of them,
     * needs more than one launch. */
    for (size_t first = 0; first < count && !refusal;) {
        batch some = fill_batch(views + first, count - first, opened.context);
        refusal = launch(&opened, some, first_ticket + first);
        first += some.count;
    }
    rc_stream_close(&opened);
    return refusal;
}
