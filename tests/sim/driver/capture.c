/* Stream capture, and the calls that it forbids. */
#include "driver.h"

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void sim_nodes_merge(struct sim_nodes *into, const struct sim_nodes *from)
{
    for (size_t source = 0; source < from->count; source++) {
        size_t index = 0;
        while (index < into->count && into->indices[index] != from->indices[source])
            index++;
        if (index == into->count)
            *SIM_APPEND(into->indices, into->count) = from->indices[source];
    }
}

void sim_nodes_clear(struct sim_nodes *nodes)
{
    free(nodes->indices);
    *nodes = (struct sim_nodes){0};
}

CUresult sim_capture_invalidate(CUgraph graph, CUresult error)
{
    graph->invalidated = true;
    return error;
}

CUresult sim_capture_check_unsafe(void)
{
    CUresult result = CUDA_SUCCESS;
    SIM_EACH(CUgraph, graph, SIM_GRAPH)
    {
        if (!graph->origin || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
            graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
            continue;
        if (pthread_equal(graph->thread, pthread_self()) ||
            (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL))
            result = sim_capture_invalidate(graph, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return result;
}

CUresult sim_capture_check_context(CUcontext context)
{
    CUresult result = CUDA_SUCCESS;
    SIM_EACH(CUstream, stream, SIM_STREAM)
    {
        if (stream->context == context && stream->capture)
            result = sim_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return result;
}

/* The capture that work on this stream would implicitly wait for, if it is the legacy stream. */
static CUgraph implicit_capture(CUstream stream)
{
    if (stream != stream->context->legacy)
        return NULL;
    SIM_EACH(CUstream, other, SIM_STREAM)
    {
        if (other->context == stream->context && other->capture && !(other->flags & CU_STREAM_NON_BLOCKING))
            return other->capture;
    }
    return NULL;
}

CUresult sim_capture_check_stream(CUstream stream)
{
    CUgraph implicit = implicit_capture(stream);
    if (implicit)
        return sim_capture_invalidate(implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return stream->capture && stream->capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                           : CUDA_SUCCESS;
}

void sim_capture_add(CUstream stream, struct sim_action *action)
{
    CUgraph graph = stream->capture;
    sim_graph_add(graph,
                  (struct sim_node){.action = action, .context = stream->context, .after = stream->tails});
    stream->tails = (struct sim_nodes){0};
    *SIM_APPEND(stream->tails.indices, stream->tails.count) = graph->node_count - 1;
}

SIM_API(cuThreadExchangeStreamCaptureMode, SIM_PLAIN)
{
    SIM_REQUIRE(call->mode && *call->mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *call->mode;
    return SIM_ANSWER(call->mode, previous);
}

static CUresult begin(CUstream stream, CUgraph graph, CUstreamCaptureMode mode)
{
    static uint64_t last_id;
    SIM_TRY(sim_stream_resolve(&stream));
    SIM_REQUIRE(stream != stream->context->legacy, STREAM_CAPTURE_UNSUPPORTED);
    SIM_REQUIRE(!stream->capture, ILLEGAL_STATE);
    graph = stream->capture = graph ? graph : sim_graph_create();
    graph->origin = stream;
    graph->capture_id = ++last_id;
    graph->mode = mode;
    graph->thread = pthread_self();
    return CUDA_SUCCESS;
}

SIM_API(cuStreamBeginCapture_v2, SIM_PLAIN)
{
    return begin(call->hStream, NULL, call->mode);
}

SIM_API(cuStreamBeginCaptureToGraph, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_GRAPH, call->hGraph), INVALID_VALUE);
    SIM_REQUIRE(!call->numDependencies && !call->hGraph->node_count, NOT_SUPPORTED);
    return begin(call->hStream, call->hGraph, call->mode);
}

/* Whether every node precedes the end of the origin stream. */
static bool is_joined(CUgraph graph)
{
    bool *reached = sim_allocate(graph->node_count), joined = true;
    const struct sim_nodes *tails = &graph->origin->tails;
    for (size_t index = 0; index < tails->count; index++)
        reached[tails->indices[index]] = true;
    for (size_t node = graph->node_count; joined && node-- > 0;) {
        joined = reached[node];
        for (size_t index = 0; index < graph->nodes[node].after.count; index++)
            reached[graph->nodes[node].after.indices[index]] = true;
    }
    free(reached);
    return joined;
}

SIM_API(cuStreamEndCapture, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    SIM_TRY(sim_stream_resolve(&stream));
    SIM_TRY(SIM_ANSWER(call->phGraph, NULL));
    CUgraph graph = stream->capture;
    SIM_REQUIRE(graph, ILLEGAL_STATE);
    if (graph->origin != stream)
        return sim_capture_invalidate(graph, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    SIM_REQUIRE(graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED || pthread_equal(graph->thread, pthread_self()),
                STREAM_CAPTURE_WRONG_THREAD);
    CUresult result = graph->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                      : is_joined(graph) ? CUDA_SUCCESS
                                         : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    sim_capture_end(graph);
    if (result == CUDA_SUCCESS)
        *call->phGraph = graph;
    else
        sim_graph_destroy(graph);
    return result;
}

void sim_capture_end(CUgraph graph)
{
    graph->origin = NULL;
    SIM_EACH(CUstream, stream, SIM_STREAM)
    {
        if (stream->capture != graph)
            continue;
        stream->capture = NULL;
        sim_nodes_clear(&stream->tails);
    }
}

SIM_API(cuStreamGetCaptureInfo_v3, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    SIM_TRY(sim_stream_resolve(&stream));
    SIM_REQUIRE(!implicit_capture(stream), STREAM_CAPTURE_IMPLICIT);
    CUgraph graph = stream->capture;
    SIM_REQUIRE(!graph || !(call->dependencies_out || call->numDependencies_out), NOT_SUPPORTED);
    if (graph && call->id_out)
        *call->id_out = graph->capture_id;
    if (graph && call->graph_out)
        *call->graph_out = graph;
    return SIM_ANSWER(call->captureStatus_out, !graph               ? CU_STREAM_CAPTURE_STATUS_NONE
                                               : graph->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                                    : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

SIM_API(cuStreamGetCaptureInfo_v2, SIM_PLAIN)
{
    return sim_cuStreamGetCaptureInfo_v3(&(cuStreamGetCaptureInfo_v3_params){
        call->hStream, call->captureStatus_out, call->id_out, call->graph_out, call->dependencies_out, NULL,
        call->numDependencies_out});
}

SIM_API(cuStreamIsCapturing, SIM_PLAIN)
{
    return sim_cuStreamGetCaptureInfo_v3(&(cuStreamGetCaptureInfo_v3_params){
        .hStream = call->hStream, .captureStatus_out = call->captureStatus});
}
