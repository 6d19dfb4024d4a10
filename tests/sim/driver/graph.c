/* Captured graphs: instantiation, update and launch. */
#include "driver.h"

struct CUgraphExec_st {
    struct CUgraph_st graph;
    struct sim_work *last; /* launches of one graph never overlap */
};

static void clear_nodes(CUgraph graph)
{
    for (size_t index = 0; index < graph->node_count; index++) {
        free(graph->nodes[index].action);
        sim_nodes_clear(&graph->nodes[index].after);
    }
    free(graph->nodes);
    graph->nodes = NULL;
    graph->node_count = 0;
}

static void copy_nodes(CUgraph into, CUgraph from)
{
    clear_nodes(into);
    for (size_t index = 0; index < from->node_count; index++) {
        struct sim_node *node = SIM_APPEND(into->nodes, into->node_count);
        node->action = sim_action_copy(from->nodes[index].action);
        node->context = from->nodes[index].context;
        sim_nodes_merge(&node->after, &from->nodes[index].after);
    }
}

static CUresult check_graph(CUgraph graph)
{
    return sim_object_exists(SIM_GRAPH, graph) && !graph->origin ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

void sim_graph_destroy(CUgraph graph)
{
    sim_capture_end(graph);
    clear_nodes(graph);
    sim_object_destroy(SIM_GRAPH, graph);
}

SIM_API(cuGraphDestroy, SIM_PLAIN)
{
    SIM_TRY(check_graph(call->hGraph));
    sim_graph_destroy(call->hGraph);
    return CUDA_SUCCESS;
}

SIM_API(cuGraphGetNodes, SIM_PLAIN)
{
    SIM_TRY(check_graph(call->hGraph));
    SIM_REQUIRE(!call->nodes, NOT_SUPPORTED);
    return SIM_ANSWER(call->numNodes, call->hGraph->node_count);
}

SIM_API(cuGraphInstantiateWithFlags, SIM_IN_CONTEXT)
{
    SIM_TRY(check_graph(call->hGraph));
    SIM_TRY(SIM_ANSWER(call->phGraphExec, sim_object_create(SIM_EXECUTABLE, sizeof **call->phGraphExec)));
    copy_nodes(&(*call->phGraphExec)->graph, call->hGraph);
    return CUDA_SUCCESS;
}

SIM_API(cuGraphExecDestroy, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_EXECUTABLE, call->hGraphExec), INVALID_VALUE);
    clear_nodes(&call->hGraphExec->graph);
    sim_work_keep(&call->hGraphExec->last, NULL);
    sim_object_destroy(SIM_EXECUTABLE, call->hGraphExec);
    return CUDA_SUCCESS;
}

static CUgraphExecUpdateResult compare(CUgraph old, CUgraph new)
{
    if (old->node_count != new->node_count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t index = 0; index < old->node_count; index++) {
        const struct sim_node *left = &old->nodes[index], *right = &new->nodes[index];
        if (left->after.count != right->after.count ||
            (left->after.count &&
             memcmp(left->after.indices, right->after.indices, left->after.count * sizeof(size_t)) != 0))
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        if (left->action->run != right->action->run)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    }
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

SIM_API(cuGraphExecUpdate_v2, SIM_PLAIN)
{
    SIM_TRY(check_graph(call->hGraph));
    SIM_REQUIRE(sim_object_exists(SIM_EXECUTABLE, call->hGraphExec) && call->resultInfo, INVALID_VALUE);
    *call->resultInfo =
        (CUgraphExecUpdateResultInfo){.result = compare(&call->hGraphExec->graph, call->hGraph)};
    SIM_REQUIRE(call->resultInfo->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, GRAPH_EXEC_UPDATE_FAILURE);
    copy_nodes(&call->hGraphExec->graph, call->hGraph);
    return CUDA_SUCCESS;
}

SIM_API(cuGraphUpload, SIM_PLAIN)
{
    return sim_object_exists(SIM_EXECUTABLE, call->hGraph) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

SIM_API(cuGraphLaunch, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    SIM_TRY(sim_stream_prepare(&stream));
    SIM_REQUIRE(sim_object_exists(SIM_EXECUTABLE, call->hGraph), INVALID_VALUE);
    if (stream->capture)
        return sim_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUgraph graph = &call->hGraph->graph;
    struct sim_work *start = sim_stream_submit(stream, NULL),
                    **works = sim_allocate(graph->node_count * sizeof *works);
    sim_work_follow(start, call->hGraph->last);
    for (size_t index = 0; index < graph->node_count; index++) {
        const struct sim_node *node = &graph->nodes[index];
        works[index] = sim_work_create(node->context, sim_action_copy(node->action));
        sim_work_follow(works[index], start);
        for (size_t edge = 0; edge < node->after.count; edge++)
            sim_work_follow(works[index], works[node->after.indices[edge]]);
    }
    struct sim_work *end = sim_stream_submit(stream, NULL);
    for (size_t index = 0; index < graph->node_count; index++)
        sim_work_follow(end, works[index]);
    sim_work_keep(&call->hGraph->last, end);
    free(works);
    return CUDA_SUCCESS;
}
