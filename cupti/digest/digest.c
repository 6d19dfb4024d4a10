#include "cupti/digest/digest.h"

#include "cupti/digest/job.h"
#include "cupti/operands/buffers.h"
#include "cupti/operands/memory_map.h"
#include "cupti/streams.h"

enum {
    /* A job takes at most half of the arena, so it always fits into an empty one. */
    JOB_WORD_LIMIT = RC_JOB_ARENA_WORDS / 2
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

static uint32_t most_words(const rc_view *view)
{
    return 1 + rc_job_view_words(view);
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

/* Returns the number of blocks, or 0 if a view must not be read. */
static uint32_t encode_job(uint64_t *words, const rc_view *views, uint32_t count, const rc_context *context,
                           uint64_t job)
{
    uint64_t blocks = 0, start = count;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_readable(&views[i], context, job))
            return 0;
        rc_mask mask = take_mask(&views[i]);
        uint64_t length = rc_job_view_encode(words + start, &views[i], &mask);
        uint64_t wanted = rc_job_view_turns(words + start);
        blocks += wanted < context->block_limit ? wanted : context->block_limit;
        words[i] = blocks << RC_JOB_END_SHIFT | start << RC_JOB_START_SHIFT | length;
        start += length;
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

static const char *launch(const rc_stream *stream, const rc_view *views, uint32_t count, uint32_t words,
                          uint64_t first_ticket)
{
    rc_context *context = stream->context;
    uint32_t table_words = words > RC_JOB_INLINE_WORDS ? words : 0;
    rc_reservation reserved;
    if (!rc_digest_reserve(context, first_ticket, count, table_words, &reserved))
        return "GPU work queued behind too many digests that never finished";

    uint64_t *arena = rc_pending_digests_arena(context->tickets);
    for (uint32_t i = 0; i < count; i++)
        arena[reserved.position + RC_RESULT_WORDS * i + RC_RESULT_BYTES] = views[i].bytes;
    uint32_t table = reserved.position + RC_RESULT_WORDS * count;
    rc_job job = {.results = context->arena + reserved.position * sizeof(uint64_t),
                  .table = table_words ? table : 0,
                  .count = count,
                  .position = reserved.position};
    rc_area_hold();
    uint32_t blocks =
        encode_job(table_words ? arena + table : job.words, views, count, context, reserved.job);
    bool launched = blocks && (!table_words || stage(stream, table, words)) &&
                    RC_DRIVER_DID(cuLaunchKernel, context->kernel, blocks, 1, 1, RC_JOB_THREADS, 1, 1, 0,
                                  stream->handle, (void *[]){&job}, NULL);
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

    /* Only a boundary with thousands of operands needs more than one launch. */
    for (size_t first = 0, end = 0; first < count && !refusal; first = end) {
        uint32_t words = 0;
        while (end < count &&
               words + most_words(&views[end]) + RC_RESULT_WORDS * (end - first + 1) <= JOB_WORD_LIMIT)
            words += most_words(&views[end++]);
        refusal = launch(&opened, views + first, (uint32_t)(end - first), words, first_ticket + first);
    }
    rc_stream_close(&opened);
    return refusal;
}
