/* Streams: the order of their work, host functions and waits on memory. */
#include "driver.h"

static _Thread_local struct own_stream {
    uint32_t context_id;
    CUstream stream;
} * own_streams;
static _Thread_local size_t own_stream_count;

CUstream sim_stream_create(CUcontext context, unsigned flags)
{
    static uint64_t last_id;
    CUstream stream = sim_object_create(SIM_STREAM, sizeof *stream);
    *stream = (struct CUstream_st){.context = context, .id = ++last_id, .flags = flags};
    return stream;
}

void sim_stream_destroy(CUstream stream)
{
    if (stream->capture)
        sim_capture_invalidate(stream->capture, CUDA_SUCCESS);
    if (stream->capture && stream->capture->origin == stream)
        sim_graph_destroy(stream->capture);
    sim_work_keep(&stream->last, NULL);
    sim_nodes_clear(&stream->tails);
    sim_object_destroy(SIM_STREAM, stream);
}

static CUstream per_thread_stream(CUcontext context)
{
    for (size_t index = 0; index < own_stream_count; index++)
        if (own_streams[index].context_id == context->id)
            return own_streams[index].stream;
    CUstream stream = sim_stream_create(context, 0);
    *SIM_APPEND(own_streams, own_stream_count) = (struct own_stream){context->id, stream};
    return stream;
}

CUresult sim_stream_resolve(CUstream *stream)
{
    if (*stream && *stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD)
        return sim_object_exists(SIM_STREAM, *stream) ? (*stream)->context->sticky_error
                                                      : CUDA_ERROR_INVALID_HANDLE;
    CUcontext context = sim_context_current();
    SIM_TRY(sim_context_check(context));
    *stream = *stream == CU_STREAM_PER_THREAD || (!*stream && sim_per_thread) ? per_thread_stream(context)
                                                                              : context->legacy;
    return CUDA_SUCCESS;
}

CUresult sim_stream_prepare(CUstream *stream)
{
    SIM_TRY(sim_stream_resolve(stream));
    SIM_TRY(sim_capture_check_stream(*stream));
    if (!(*stream)->capture)
        sim_queue_throttle((*stream)->context);
    return CUDA_SUCCESS;
}

struct sim_work *sim_stream_submit(CUstream stream, struct sim_action *action)
{
    if (stream->capture) {
        sim_capture_add(stream, action);
        return NULL;
    }
    CUcontext context = stream->context;
    struct sim_work *work = sim_work_create(context, action);
    if (stream == context->legacy) {
        SIM_EACH(CUstream, other, SIM_STREAM)
        {
            if (other->context == context && !(other->flags & CU_STREAM_NON_BLOCKING))
                sim_work_follow(work, other->last);
        }
    } else {
        sim_work_follow(work, stream->last);
        if (!(stream->flags & CU_STREAM_NON_BLOCKING))
            sim_work_follow(work, context->legacy->last);
    }
    sim_work_keep(&stream->last, work);
    return work;
}

SIM_API(cuStreamCreateWithPriority, SIM_IN_CONTEXT)
{
    SIM_REQUIRE(call->phStream && call->flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    CUstream stream = *call->phStream = sim_stream_create(sim_context_current(), call->flags);
    stream->priority = call->priority;
    sim_notify_resource(CUPTI_CBID_RESOURCE_STREAM_CREATED, stream->context, stream, NULL);
    return CUDA_SUCCESS;
}

SIM_API(cuStreamCreate, SIM_IN_CONTEXT)
{
    return sim_cuStreamCreateWithPriority(
        &(cuStreamCreateWithPriority_params){call->phStream, call->Flags, 0});
}

SIM_API(cuStreamDestroy_v2, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    SIM_REQUIRE(sim_object_exists(SIM_STREAM, stream), INVALID_HANDLE);
    sim_notify_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, stream->context, stream, NULL);
    /* The legacy stream must still wait for what a blocking stream leaves behind. */
    if (!(stream->flags & CU_STREAM_NON_BLOCKING) && stream->last && !stream->last->done) {
        struct sim_work *marker = sim_work_create(stream->context, NULL);
        sim_work_follow(marker, stream->last);
        sim_work_follow(marker, stream->context->legacy->last);
        sim_work_keep(&stream->context->legacy->last, marker);
    }
    sim_stream_destroy(stream);
    return CUDA_SUCCESS;
}

#define ANSWER_ABOUT_STREAM(pointer, member)                                                                 \
    CUstream stream = call->hStream;                                                                         \
    SIM_TRY(sim_stream_resolve(&stream));                                                                    \
    return SIM_ANSWER(pointer, stream->member)

/* NVIDIA's own libraries avoid these two during a capture, saying that they are refused and break it. */
static CUresult check_not_captured(CUstream stream)
{
    SIM_TRY(sim_stream_resolve(&stream));
    return stream->capture ? sim_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                           : CUDA_SUCCESS;
}

SIM_API(cuStreamGetCtx, SIM_PLAIN)
{
    SIM_TRY(check_not_captured(call->hStream));
    ANSWER_ABOUT_STREAM(call->pctx, context);
}

SIM_API(cuStreamGetDevice, SIM_PLAIN)
{
    SIM_TRY(check_not_captured(call->hStream));
    ANSWER_ABOUT_STREAM(call->device, context->device);
}

SIM_API(cuStreamGetFlags, SIM_PLAIN)
{
    ANSWER_ABOUT_STREAM(call->flags, flags);
}

SIM_API(cuStreamGetId, SIM_PLAIN)
{
    ANSWER_ABOUT_STREAM(call->streamId, id);
}

SIM_API(cuStreamGetPriority, SIM_PLAIN)
{
    ANSWER_ABOUT_STREAM(call->priority, priority);
}

static CUresult prepare_to_wait(CUstream *stream)
{
    SIM_TRY(sim_stream_resolve(stream));
    if ((*stream)->capture)
        return sim_capture_invalidate((*stream)->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return sim_capture_check_stream(*stream);
}

SIM_API(cuStreamSynchronize, SIM_SYNCHRONISES | SIM_UNSAFE)
{
    CUstream stream = call->hStream;
    SIM_TRY(prepare_to_wait(&stream));
    CUcontext context = stream->context;
    sim_work_wait(stream == context->legacy ? sim_stream_submit(stream, NULL) : stream->last);
    return context->sticky_error;
}

SIM_API(cuStreamQuery, SIM_UNSAFE)
{
    CUstream stream = call->hStream;
    SIM_TRY(prepare_to_wait(&stream));
    return sim_work_poll(stream->last) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static void *call_host(void *argument)
{
    struct sim_work *work = argument;
    const struct sim_action *action = work->action;
    sim_calls_forbidden = "a host function";
    if (action->host.function)
        action->host.function(action->host.data);
    else
        action->host.callback(action->host.stream, CUDA_SUCCESS, action->host.data);
    sim_lock();
    work->returned = true;
    sim_queue_wake();
    sim_unlock();
    return NULL;
}

static enum sim_outcome run_host_function(struct sim_work *work)
{
    pthread_t thread;
    if (!work->started &&
        (pthread_create(&thread, NULL, call_host, work) != 0 || pthread_detach(thread) != 0))
        sim_fail("cannot start a thread for a host function");
    work->started = true;
    return work->returned ? SIM_FINISHED : SIM_STALLED;
}

static CUresult submit_host(CUstream handle, CUhostFn function, CUstreamCallback callback, void *data)
{
    CUstream stream = handle;
    SIM_REQUIRE(function || callback, INVALID_VALUE);
    SIM_TRY(sim_stream_prepare(&stream));
    if (callback && stream->capture)
        return sim_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    struct sim_action *action = sim_action_create(run_host_function, 0);
    action->type = CU_GRAPH_NODE_TYPE_HOST;
    action->host = (__typeof__(action->host)){function, callback, handle, data};
    sim_stream_submit(stream, action);
    return CUDA_SUCCESS;
}

SIM_API(cuLaunchHostFunc, SIM_PLAIN)
{
    return submit_host(call->hStream, call->fn, NULL, call->userData);
}

SIM_API(cuStreamAddCallback, SIM_PLAIN)
{
    return submit_host(call->hStream, NULL, call->callback, call->userData);
}

static unsigned char *find_word(const struct sim_work *work)
{
    uint64_t address = work->action->word.address;
    struct sim_span span = sim_region_resolve(work->context, address, true);
    return address + work->action->word.size <= span.address + span.size
               ? span.host + (address - span.address)
               : NULL;
}

static enum sim_outcome write_word(struct sim_work *work)
{
    unsigned char *word = find_word(work);
    if (!word)
        return SIM_ILLEGAL_ADDRESS;
    if (work->action->word.size == 8)
        __atomic_store_n((uint64_t *)word, work->action->word.value, __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint32_t *)word, work->action->word.value, __ATOMIC_RELEASE);
    return SIM_FINISHED;
}

static enum sim_outcome await_word(struct sim_work *work)
{
    const unsigned char *word = find_word(work);
    if (!word)
        return SIM_ILLEGAL_ADDRESS;
    unsigned unused_bits = 64 - 8 * work->action->word.size;
    uint64_t seen = 0, wanted = work->action->word.value;
    memcpy(&seen, word, work->action->word.size);
    const bool met[] = {
        [CU_STREAM_WAIT_VALUE_GEQ] = (int64_t)((seen - wanted) << unused_bits) >= 0,
        [CU_STREAM_WAIT_VALUE_EQ] = seen == wanted,
        [CU_STREAM_WAIT_VALUE_AND] = (seen & wanted) != 0,
        [CU_STREAM_WAIT_VALUE_NOR] = ~(seen | wanted) << unused_bits != 0,
    };
    return met[work->action->word.flags & 3] ? SIM_FINISHED : SIM_STALLED;
}

static CUresult submit_word(CUstream stream, enum sim_outcome (*run)(struct sim_work *), uint64_t address,
                            uint64_t value, unsigned size, unsigned flags)
{
    SIM_TRY(sim_stream_prepare(&stream));
    SIM_REQUIRE(sim_region_find(address) && address % size == 0, INVALID_VALUE);
    struct sim_action *action = sim_action_create(run, 0);
    action->type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
    action->word = (__typeof__(action->word)){address, value, size, flags};
    sim_stream_submit(stream, action);
    return CUDA_SUCCESS;
}

SIM_API(cuStreamWriteValue32_v2, SIM_PLAIN)
{
    return submit_word(call->stream, write_word, call->addr, call->value, 4, call->flags);
}

SIM_API(cuStreamWriteValue64_v2, SIM_PLAIN)
{
    return submit_word(call->stream, write_word, call->addr, call->value, 8, call->flags);
}

SIM_API(cuStreamWaitValue32_v2, SIM_PLAIN)
{
    return submit_word(call->stream, await_word, call->addr, call->value, 4, call->flags);
}

SIM_API(cuStreamWaitValue64_v2, SIM_PLAIN)
{
    return submit_word(call->stream, await_word, call->addr, call->value, 8, call->flags);
}
