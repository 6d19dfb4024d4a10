#include "cupti/hooks/graphs.h"

#include "cupti/graphs/launch.h"
#include "cupti/graphs/nodes.h"
#include "record/guest/capture.h"
#include "record/guest/scope.h"
#include "record/guest/timer.h"

#include <stdlib.h>

static const char *why_closed(void)
{
    const char *setting = getenv(RC_GRAPHS_VARIABLE);
    if (setting && strcmp(setting, "whole") == 0)
        return RC_GRAPHS_VARIABLE " asks for that";
    return rc_timer_is_on() ? "--time would otherwise time the digests inside it" : NULL;
}

bool rc_graphs_are_opened(void)
{
    return !why_closed() && rc_driver_is_usable_in_callbacks();
}

/* These start with the handle, or with where the new one goes. */
static void *first_of(const rc_driver_call *call)
{
    void *handle;
    memcpy(&handle, call->parameters, sizeof handle);
    return handle;
}

/* The last chance to ask for the stream's context, and to set that up. */
static void enter_capture(rc_driver_call *call)
{
    rc_stream stream = rc_stream_open(rc_stream_name(first_of(call), call->per_thread), -1);
    call->state = stream.context;
    rc_stream_close(&stream);
    rc_streams_count_capture(1);
}

static void add_template(const rc_driver_call *call, const char *whole, bool incomplete)
{
    CUstream origin = rc_stream_name(first_of(call), call->per_thread);
    CUgraph graph = call->succeeded ? rc_stream_capture(origin) : NULL;
    if (graph)
        rc_graphs_set(graph,
                      (rc_graph){rc_template_new(call->state, origin, whole), .incomplete = incomplete});
    if (!call->succeeded)
        rc_streams_count_capture(-1);
}

static void exit_capture(rc_driver_call *call)
{
    add_template(call,
                 rc_scope_is_open() || !rc_recording() ? "it was captured inside an operator or a pause"
                                                       : why_closed(),
                 false);
}

/* This is how the body of a conditional node is captured, which runs any number of times. */
static void exit_capture_to_graph(rc_driver_call *call)
{
    if (call->succeeded)
        rc_graph_share(((const cuStreamBeginCaptureToGraph_params *)call->parameters)->hGraph);
    add_template(call, "it was captured into a graph that existed already", false);
}

static void exit_end_capture(rc_driver_call *call)
{
    const cuStreamEndCapture_params *asked = call->parameters;
    CUstream origin = rc_stream_name(asked->hStream, call->per_thread);
    /* A call from the wrong thread or on the wrong stream ends nothing, and then streams keep being asked. */
    if (call->succeeded)
        rc_streams_count_capture(-1);
    if (call->succeeded || !rc_stream_is_captured(origin))
        rc_graphs_end_capture(origin, call->succeeded && asked->phGraph ? *asked->phGraph : NULL);
}

static void exit_create(rc_driver_call *call)
{
    if (call->succeeded)
        rc_graphs_forget(*(CUgraph *)first_of(call));
}

static void exit_clone(rc_driver_call *call)
{
    const cuGraphClone_params *asked = call->parameters;
    if (call->succeeded)
        rc_graphs_set(*asked->phGraphClone, rc_graphs_get(asked->originalGraph, false));
}

static void enter_destroy(rc_driver_call *call)
{
    rc_graphs_forget(first_of(call));
}

static bool has_awaited_kernel(const rc_template *template)
{
    const rc_work *work = template->work.first;
    while (work && !(work->name && rc_capture_awaits(work->name)))
        work = work->next;
    return work != NULL;
}

/* `replay` saves a kernel with the memory that it finds, which nothing can do in the middle of a graph. */
static void instantiate(CUgraphExec executable, CUgraph source, uint64_t flags)
{
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        rc_graph_share(source);
    rc_graph made = rc_graphs_get(source, false);
    made.is_executable = true;
    made.is_disabled = rc_graph_check_nodes(source, &made) && !made.whole && !made.template->whole &&
                       made.template->can_run && has_awaited_kernel(made.template) &&
                       rc_graph_disable_nodes(executable, source);
    rc_graphs_set(executable, made);
}

/* All its forms start with the result and the graph. */
static void exit_instantiate(rc_driver_call *call)
{
    const cuGraphInstantiateWithFlags_params *asked = call->parameters;
    if (call->succeeded)
        instantiate(*asked->phGraphExec, asked->hGraph, call->hook->detail ? asked->flags : 0);
}

static void exit_instantiate_with(rc_driver_call *call)
{
    const cuGraphInstantiateWithParams_params *asked = call->parameters;
    if (call->succeeded)
        instantiate(*asked->phGraphExec, asked->hGraph, asked->instantiateParams->flags);
}

/* The slots of the other graph replace this one's. Nodes that were switched off stay so. */
static void exit_update(rc_driver_call *call)
{
    const cuGraphExecUpdate_v2_params *asked = call->parameters;
    if (!call->succeeded)
        return;
    rc_graph old = rc_graphs_get(asked->hGraphExec, false), made = rc_graphs_get(asked->hGraph, false);
    rc_graph_check_nodes(asked->hGraph, &made);
    if (old.template && old.template->shared)
        rc_graph_share(asked->hGraph);
    made.whole = old.whole ? old.whole : made.whole;
    made.is_executable = true;
    made.is_disabled = old.is_disabled;
    made.launches = old.launches;
    rc_graphs_set(asked->hGraphExec, made);
    rc_template_release(old.template);
}

static void warn_of_slots(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        rc_driver_warn(
            "the program works with the nodes of a CUDA graph, to which the recorder has added its "
            "own. If it misbehaves, record it with " RC_GRAPHS_VARIABLE "=whole");
}

static void enter_follow_edges(rc_driver_call *call)
{
    (void)call;
    if (rc_graphs_have_slots())
        warn_of_slots();
}

static void exit_update_node(rc_driver_call *call)
{
    if (call->succeeded && rc_graphs_note_change(first_of(call), "the program has updated a node of it"))
        warn_of_slots();
}

/* The call names no graph, so it may be any. */
static void exit_edit_node(rc_driver_call *call)
{
    if (call->succeeded && rc_graphs_note_change(NULL, "the program has edited a node of a graph"))
        warn_of_slots();
}

static void enter_add_child(rc_driver_call *call)
{
    rc_graph_share(((const cuGraphAddChildGraphNode_params *)call->parameters)->childGraph);
}

static void enter_set_child(rc_driver_call *call)
{
    rc_graph_share(((const cuGraphExecChildGraphNodeSetParams_params *)call->parameters)->childGraph);
}

/* The hook's detail is where among the call's parameters the node's are. */
static void enter_general_node(rc_driver_call *call)
{
    const CUgraphNodeParams *node;
    memcpy(&node, (const char *)call->parameters + (size_t)call->hook->detail, sizeof node);
    if (node && node->type == CU_GRAPH_NODE_TYPE_GRAPH)
        rc_graph_share(node->graph.graph);
}

#define GENERAL_NODE(name)                                                                                   \
    .enter = enter_general_node, .detail = (const void *)offsetof(name##_params, nodeParams)

const rc_hook rc_graph_hooks[] = {
    {RC_PTSZ(cuStreamBeginCapture), .enter = enter_capture, .exit = exit_capture},
    {RC_PTSZ(cuStreamBeginCapture_v2), .enter = enter_capture, .exit = exit_capture},
    {RC_PTSZ(cuStreamBeginCaptureToGraph), .enter = enter_capture, .exit = exit_capture_to_graph},
    {RC_PTSZ(cuStreamEndCapture), .exit = exit_end_capture},
    {RC_PLAIN(cuGraphCreate), .exit = exit_create},
    {RC_PLAIN(cuGraphClone), .exit = exit_clone},
    {RC_PLAIN(cuGraphInstantiate), .exit = exit_instantiate},
    {RC_PLAIN(cuGraphInstantiate_v2), .exit = exit_instantiate},
    {RC_PLAIN(cuGraphInstantiateWithFlags), .exit = exit_instantiate, .detail = "has flags"},
    {RC_PTSZ(cuGraphInstantiateWithParams), .exit = exit_instantiate_with},
    {RC_PLAIN(cuGraphExecUpdate), .exit = exit_update},
    {RC_PLAIN(cuGraphExecUpdate_v2), .exit = exit_update},
    {RC_PLAIN(cuGraphDestroy), .enter = enter_destroy},
    {RC_PLAIN(cuGraphExecDestroy), .enter = enter_destroy},
    {RC_PTSZ(cuGraphLaunch), .enter = rc_graph_enter_launch, .exit = rc_graph_exit_launch},

    {RC_PLAIN(cuGraphExecKernelNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecKernelNodeSetParams_v2), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecMemcpyNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecMemsetNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecBatchMemOpNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecChildGraphNodeSetParams), .enter = enter_set_child, .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecNodeSetParams), GENERAL_NODE(cuGraphExecNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphNodeSetEnabled), .exit = exit_update_node},

    {RC_PLAIN(cuGraphKernelNodeSetParams), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphKernelNodeSetParams_v2), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphMemcpyNodeSetParams), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphMemsetNodeSetParams), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphBatchMemOpNodeSetParams), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphNodeSetParams), GENERAL_NODE(cuGraphNodeSetParams), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphDestroyNode), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphAddDependencies), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphAddDependencies_v2), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphRemoveDependencies), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphRemoveDependencies_v2), .exit = exit_edit_node},
    {RC_PLAIN(cuGraphAddChildGraphNode), .enter = enter_add_child},
    {RC_PLAIN(cuGraphAddNode), GENERAL_NODE(cuGraphAddNode)},
    {RC_PLAIN(cuGraphAddNode_v2), GENERAL_NODE(cuGraphAddNode_v2)},

    {RC_PLAIN(cuGraphGetNodes), .enter = rc_graph_enter_get_nodes, .exit = rc_graph_exit_get_nodes},
    {RC_PLAIN(cuGraphGetRootNodes), .enter = enter_follow_edges},
    {RC_PLAIN(cuGraphGetEdges), .enter = enter_follow_edges},
    {RC_PLAIN(cuGraphGetEdges_v2), .enter = enter_follow_edges},
    {RC_PLAIN(cuGraphNodeGetDependencies), .enter = enter_follow_edges},
    {RC_PLAIN(cuGraphNodeGetDependencies_v2), .enter = enter_follow_edges},
    {RC_PLAIN(cuGraphNodeGetDependentNodes), .enter = enter_follow_edges},
    {RC_PLAIN(cuGraphNodeGetDependentNodes_v2), .enter = enter_follow_edges},
    {0},
};
