/* Events, and the dependencies that they make between streams, in and out of capture. */
#include "driver.h"

struct CUevent_st {
    CUcontext context;
    unsigned flags;
    struct sim_work *work;
    uint64_t capture_id; /* if it was last recorded under capture */
    struct sim_nodes tails;
};

static CUgraph capture_of(CUevent event)
{
    SIM_EACH(CUgraph, graph, SIM_GRAPH)
    {
        if (graph->origin && graph->capture_id == event->capture_id)
            return graph;
    }
    return NULL;
}

static void destroy(CUevent event)
{
    sim_work_keep(&event->work, NULL);
    sim_nodes_clear(&event->tails);
    sim_object_destroy(SIM_EVENT, event);
}

void sim_events_destroy(CUcontext context)
{
    SIM_EACH(CUevent, event, SIM_EVENT)
    {
        if (event->context == context)
            destroy(event);
    }
}

SIM_API(cuEventCreate, SIM_IN_CONTEXT)
{
    SIM_TRY(SIM_ANSWER(call->phEvent, sim_object_create(SIM_EVENT, sizeof **call->phEvent)));
    **call->phEvent = (struct CUevent_st){.context = sim_context_current(), .flags = call->Flags};
    return CUDA_SUCCESS;
}

SIM_API(cuEventDestroy_v2, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_EVENT, call->hEvent), INVALID_HANDLE);
    destroy(call->hEvent);
    return CUDA_SUCCESS;
}

SIM_API(cuEventRecordWithFlags, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    CUevent event = call->hEvent;
    SIM_REQUIRE(call->flags == 0, NOT_SUPPORTED);
    SIM_TRY(sim_stream_prepare(&stream));
    SIM_REQUIRE(sim_object_exists(SIM_EVENT, event) && event->context == stream->context, INVALID_HANDLE);
    sim_nodes_clear(&event->tails);
    sim_nodes_merge(&event->tails, &stream->tails);
    event->capture_id = stream->capture ? stream->capture->capture_id : 0;
    sim_work_keep(&event->work, stream->capture ? NULL : sim_stream_submit(stream, NULL));
    return CUDA_SUCCESS;
}

SIM_API(cuEventRecord, SIM_PLAIN)
{
    return sim_cuEventRecordWithFlags(&(cuEventRecordWithFlags_params){call->hEvent, call->hStream, 0});
}

SIM_API(cuStreamWaitEvent, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    CUevent event = call->hEvent;
    SIM_REQUIRE(call->Flags == 0, NOT_SUPPORTED);
    SIM_TRY(sim_stream_prepare(&stream));
    SIM_REQUIRE(sim_object_exists(SIM_EVENT, event), INVALID_HANDLE);
    CUgraph graph = capture_of(event);
    if (!graph) {
        SIM_REQUIRE(!event->capture_id, INVALID_VALUE);
        if (!stream->capture)
            sim_work_follow(sim_stream_submit(stream, NULL), event->work);
        else if (event->work)
            return sim_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
        return CUDA_SUCCESS;
    }
    if (stream == stream->context->legacy)
        return sim_capture_invalidate(graph, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != graph)
        return sim_capture_invalidate(stream->capture,
                                      sim_capture_invalidate(graph, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    stream->capture = graph;
    sim_nodes_merge(&stream->tails, &event->tails);
    return CUDA_SUCCESS;
}

static CUresult check_observable(CUevent event)
{
    SIM_REQUIRE(sim_object_exists(SIM_EVENT, event), INVALID_HANDLE);
    CUgraph graph = capture_of(event);
    if (graph)
        return sim_capture_invalidate(graph, CUDA_ERROR_CAPTURED_EVENT);
    SIM_TRY(sim_capture_check_unsafe());
    return event->capture_id ? CUDA_ERROR_INVALID_VALUE : event->context->sticky_error;
}

SIM_API(cuEventQuery, SIM_PLAIN)
{
    SIM_TRY(check_observable(call->hEvent));
    return sim_work_poll(call->hEvent->work) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

SIM_API(cuEventSynchronize, SIM_PLAIN)
{
    SIM_TRY(check_observable(call->hEvent));
    sim_work_wait(call->hEvent->work);
    return call->hEvent->context->sticky_error;
}

static CUresult measure(float *milliseconds, CUevent start, CUevent end)
{
    SIM_TRY(check_observable(start));
    SIM_TRY(check_observable(end));
    SIM_REQUIRE(start->work && end->work && !((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING),
                INVALID_HANDLE);
    SIM_REQUIRE(sim_work_poll(start->work) && sim_work_poll(end->work), NOT_READY);
    return SIM_ANSWER(milliseconds, (float)((end->work->time - start->work->time) * 1000));
}

SIM_API(cuEventElapsedTime, SIM_PLAIN)
{
    return measure(call->pMilliseconds, call->hStart, call->hEnd);
}

SIM_API(cuEventElapsedTime_v2, SIM_PLAIN)
{
    return measure(call->pMilliseconds, call->hStart, call->hEnd);
}
