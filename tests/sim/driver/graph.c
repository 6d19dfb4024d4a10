/* Captured graphs: instantiation, update and launch. */
#include "driver.h"

CUgraph sim_graph_create(void)
{
    return sim_object_create(SIM_GRAPH, sizeof(struct CUgraph_st));
}

struct sim_node *sim_graph_add(CUgraph graph, struct sim_node node)
{
    node.handle = sim_duplicate(&(struct CUgraphNode_st){graph, graph->node_count}, sizeof *node.handle);
    struct sim_node *added = SIM_APPEND(graph->nodes, graph->node_count);
    *added = node;
    return added;
}

static void clear_nodes(CUgraph graph)
{
    for (size_t index = 0; index < graph->node_count; index++) {
        free(graph->nodes[index].action);
        free(graph->nodes[index].handle);
        sim_nodes_clear(&graph->nodes[index].after);
        if (graph->nodes[index].inner)
            sim_graph_destroy(graph->nodes[index].inner);
    }
    free(graph->nodes);
    graph->nodes = NULL;
    graph->node_count = 0;
}

/* A node that is switched off stays so. */
static void copy_nodes(CUgraph into, CUgraph from)
{
    struct CUgraph_st old = *into;
    into->nodes = NULL;
    into->node_count = 0;
    for (size_t index = 0; index < from->node_count; index++) {
        const struct sim_node *node = &from->nodes[index];
        struct sim_node copy = {.action = sim_action_copy(node->action),
                                .context = node->context,
                                .inner = node->inner ? sim_graph_clone(node->inner) : NULL,
                                .disabled = old.node_count ? old.nodes[index].disabled : node->disabled};
        sim_nodes_merge(&copy.after, &node->after);
        sim_graph_add(into, copy);
    }
    clear_nodes(&old);
}

CUgraph sim_graph_clone(CUgraph graph)
{
    CUgraph clone = sim_graph_create();
    copy_nodes(clone, graph);
    return clone;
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

SIM_API(cuGraphCreate, SIM_PLAIN)
{
    return SIM_ANSWER(call->phGraph, sim_graph_create());
}

SIM_API(cuGraphClone, SIM_PLAIN)
{
    SIM_TRY(check_graph(call->originalGraph));
    return SIM_ANSWER(call->phGraphClone, sim_graph_clone(call->originalGraph));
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

/* Returns a marker that follows all of the graph's work. */
static struct sim_work *queue_nodes(CUgraph graph, struct sim_work *start)
{
    struct sim_work **works = sim_allocate((graph->node_count + 1) * sizeof *works);
    for (size_t index = 0; index < graph->node_count; index++) {
        const struct sim_node *node = &graph->nodes[index];
        works[index] = sim_work_create(node->context, node->disabled ? NULL : sim_action_copy(node->action));
        sim_work_follow(works[index], start);
        for (size_t edge = 0; edge < node->after.count; edge++)
            sim_work_follow(works[index], works[node->after.indices[edge]]);
        if (node->inner && !node->disabled)
            works[index] = queue_nodes(node->inner, works[index]);
    }
    struct sim_work *end = sim_work_create(start->context, NULL);
    sim_work_follow(end, start);
    for (size_t index = 0; index < graph->node_count; index++)
        sim_work_follow(end, works[index]);
    free(works);
    return end;
}

SIM_API(cuGraphLaunch, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    SIM_TRY(sim_stream_prepare(&stream));
    SIM_REQUIRE(sim_object_exists(SIM_EXECUTABLE, call->hGraph), INVALID_VALUE);
    if (stream->capture)
        return sim_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    struct sim_work *start = sim_stream_submit(stream, NULL);
    sim_work_follow(start, call->hGraph->last);
    struct sim_work *done = queue_nodes(&call->hGraph->graph, start), *end = sim_stream_submit(stream, NULL);
    sim_work_follow(end, done);
    sim_work_keep(&call->hGraph->last, end);
    return CUDA_SUCCESS;
}
