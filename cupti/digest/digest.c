#include "cupti/digest/digest.h"

#include "cupti/digest/scratch.h"
#include "cupti/operands/buffers.h"
#include "cupti/operands/memory_map.h"

uint64_t rc_digest_take_tickets(uint64_t count)
{
    static _Atomic uint64_t tickets;
    return atomic_fetch_add(&tickets, count);
}

/* A stream may be waiting for this very thread. After one wait in vain, there are no more until there is
 * room again. */
bool rc_digest_reserve(rc_context *context, rc_pending_digests *tickets, uint64_t first_ticket,
                       uint32_t count, uint32_t more, rc_reservation *reservation)
{
    while (!rc_pending_digests_reserve(tickets, first_ticket, count, more, reservation)) {
        if (atomic_load(&context->stuck) || !rc_contexts_wait(reservation->job, reservation->job)) {
            context->stuck = true;
            return false;
        }
    }
    context->stuck = false;
    return true;
}

bool rc_digest_stage(const rc_stream *stream, rc_staging staging)
{
    return RC_DRIVER_DID(cuLaunchKernel, stream->context->stage_kernel, staging.count / RC_JOB_THREADS + 1, 1,
                         1, RC_JOB_THREADS, 1, 1, 0, stream->handle, (void *[]){&staging}, NULL);
}

static const char *launch(const rc_stream *stream, rc_batch some, uint64_t first_ticket)
{
    rc_context *context = stream->context;
    uint32_t table_words = some.words > RC_JOB_INLINE_WORDS ? some.words : 0;
    rc_reservation reserved;
    if (!rc_digest_reserve(context, context->tickets, first_ticket, some.count, table_words, &reserved))
        return RC_DIGEST_STUCK;

    uint32_t table = reserved.position + RC_RESULT_WORDS * some.count;
    rc_job job = {.places = {.table = table_words ? rc_job_word(context->tables, table) : 0,
                             .results = rc_job_word(context->arena, reserved.position),
                             .accumulators = rc_job_word(context->accumulators, reserved.position),
                             .sketches = rc_job_word(context->arena, reserved.sketches),
                             .count = some.count}};
    if (some.sketching && some.scratch_words)
        some.sketching = (job.places.scratch = rc_scratch_take(stream, reserved.job)) != 0;
    for (uint32_t i = 0; i < some.count; i++)
        rc_pending_digests_expect(context->tickets, &reserved, i, some.views[i].bytes,
                                  some.sketching && some.views[i].wants_sketch);
    uint64_t *words = table_words ? rc_pending_digests_arena(context->tickets) + table : job.words;
    rc_staging staging = {
        .from = rc_job_word(context->arena, table), .to = job.places.table, .count = table_words};
    rc_area_hold();
    uint32_t blocks = rc_batch_encode(words, &some, context, reserved.job);
    bool launched =
        blocks && (!table_words || rc_digest_stage(stream, staging)) &&
        RC_DRIVER_DID(cuLaunchKernel, some.sketching ? context->sketch_kernel : context->kernel, blocks, 1, 1,
                      RC_JOB_THREADS, 1, 1, 0, stream->handle, (void *[]){&job}, NULL);
    rc_area_release();
    if (launched)
        return NULL;
    rc_pending_digests_shorten(context->tickets, &reserved, 0);
    return blocks ? "GPU work whose digest could not be launched" : RC_BATCH_UNREADABLE;
}

const char *rc_digest_launch(const rc_view *views, size_t count, uint32_t device, void *stream,
                             uint64_t first_ticket)
{
    int ordinal = (int)device - RC_CUDA(0);
    rc_stream opened = rc_stream_open(stream, ordinal);
    const char *refusal = opened.refusal;
    if (!refusal && opened.context->device != ordinal)
        refusal = RC_DIGEST_ELSEWHERE;
    for (size_t i = 0; i < count && !rc_here.in_callback && !rc_driver_is_forked(); i++)
        rc_buffers_note_operand((uintptr_t)views[i].data, rc_view_span(&views[i]));

    /* Only a boundary with thousands of operands, or with sketches of hundreds of megabytes in many of them,
     * needs more than one launch. */
    for (size_t first = 0; first < count && !refusal;) {
        rc_batch some = rc_batch_take_some(views + first, count - first, opened.context);
        refusal = launch(&opened, some, first_ticket + first);
        first += some.count;
    }
    rc_stream_close(&opened);
    return refusal;
}
