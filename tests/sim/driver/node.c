/* Single nodes of graphs: listing them, adding them by hand and changing them. */
#include "driver.h"

static struct sim_node *node_of(CUgraphNode handle)
{
    return &handle->graph->nodes[handle->index];
}

SIM_API(cuGraphGetNodes, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_GRAPH, call->hGraph) && call->numNodes, INVALID_VALUE);
    size_t count = call->hGraph->node_count;
    for (size_t index = 0; call->nodes && index < *call->numNodes; index++)
        call->nodes[index] = index < count ? call->hGraph->nodes[index].handle : NULL;
    return SIM_ANSWER(call->numNodes, call->nodes && *call->numNodes < count ? *call->numNodes : count);
}

SIM_API(cuGraphNodeGetType, SIM_PLAIN)
{
    SIM_REQUIRE(call->hNode, INVALID_VALUE);
    return SIM_ANSWER(call->type, node_of(call->hNode)->action->type);
}

/* Without the arguments. */
SIM_API(cuGraphKernelNodeGetParams_v2, SIM_PLAIN)
{
    SIM_REQUIRE(call->hNode && node_of(call->hNode)->action->type == CU_GRAPH_NODE_TYPE_KERNEL,
                INVALID_VALUE);
    const struct sim_action *action = node_of(call->hNode)->action;
    const uint32_t *grid = action->launch.geometry.grid, *block = action->launch.geometry.block;
    CUDA_KERNEL_NODE_PARAMS kernel = {.func = action->launch.function,
                                      .gridDimX = grid[0],
                                      .gridDimY = grid[1],
                                      .gridDimZ = grid[2],
                                      .blockDimX = block[0],
                                      .blockDimY = block[1],
                                      .blockDimZ = block[2],
                                      .sharedMemBytes = action->launch.geometry.shared_bytes};
    return SIM_ANSWER(call->nodeParams, kernel);
}

static CUresult replace_kernel(struct sim_node *node, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    struct sim_action *action;
    SIM_REQUIRE(node->action->type == CU_GRAPH_NODE_TYPE_KERNEL, INVALID_VALUE);
    SIM_TRY(sim_launch_action(kernel, &action));
    free(node->action);
    node->action = action;
    return CUDA_SUCCESS;
}

SIM_API(cuGraphKernelNodeSetParams_v2, SIM_IN_CONTEXT)
{
    SIM_REQUIRE(call->hNode, INVALID_VALUE);
    return replace_kernel(node_of(call->hNode), call->nodeParams);
}

static CUresult check_in_executable(CUgraphExec executable, CUgraphNode node)
{
    return sim_object_exists(SIM_EXECUTABLE, executable) && node && node->index < executable->graph.node_count
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

SIM_API(cuGraphExecKernelNodeSetParams_v2, SIM_IN_CONTEXT)
{
    SIM_TRY(check_in_executable(call->hGraphExec, call->hNode));
    return replace_kernel(&call->hGraphExec->graph.nodes[call->hNode->index], call->nodeParams);
}

SIM_API(cuGraphNodeSetEnabled, SIM_PLAIN)
{
    SIM_TRY(check_in_executable(call->hGraphExec, call->hNode));
    struct sim_node *node = &call->hGraphExec->graph.nodes[call->hNode->index];
    SIM_REQUIRE(node->action->type <= CU_GRAPH_NODE_TYPE_MEMSET, INVALID_VALUE);
    node->disabled = !call->isEnabled;
    return CUDA_SUCCESS;
}

static CUresult add(CUgraphNode *handle, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                    struct sim_node node)
{
    node.context = sim_context_current();
    for (size_t index = 0; index < count; index++)
        *SIM_APPEND(node.after.indices, node.after.count) = dependencies[index]->index;
    return SIM_ANSWER(handle, sim_graph_add(graph, node)->handle);
}

static struct sim_action *marker(CUgraphNodeType type)
{
    struct sim_action *action = sim_action_create(NULL, 0);
    action->type = type;
    return action;
}

SIM_API(cuGraphAddKernelNode_v2, SIM_IN_CONTEXT)
{
    struct sim_action *action;
    SIM_REQUIRE(sim_object_exists(SIM_GRAPH, call->hGraph), INVALID_VALUE);
    SIM_TRY(sim_launch_action(call->nodeParams, &action));
    return add(call->phGraphNode, call->hGraph, call->dependencies, call->numDependencies,
               (struct sim_node){.action = action});
}

SIM_API(cuGraphAddChildGraphNode, SIM_IN_CONTEXT)
{
    SIM_REQUIRE(sim_object_exists(SIM_GRAPH, call->hGraph) && sim_object_exists(SIM_GRAPH, call->childGraph),
                INVALID_VALUE);
    return add(call->phGraphNode, call->hGraph, call->dependencies, call->numDependencies,
               (struct sim_node){.action = marker(CU_GRAPH_NODE_TYPE_GRAPH),
                                 .inner = sim_graph_clone(call->childGraph)});
}

/* No kernel can set a condition, so the handle only carries its default. */
SIM_API(cuGraphConditionalHandleCreate, SIM_PLAIN)
{
    SIM_REQUIRE(call->flags == CU_GRAPH_COND_ASSIGN_DEFAULT, NOT_SUPPORTED);
    return SIM_ANSWER(call->pHandle_out, call->defaultLaunchValue);
}

SIM_API(cuGraphAddNode_v2, SIM_IN_CONTEXT)
{
    static CUgraph body;
    SIM_REQUIRE(sim_object_exists(SIM_GRAPH, call->hGraph) && call->nodeParams, INVALID_VALUE);
    CUDA_CONDITIONAL_NODE_PARAMS *condition = &call->nodeParams->conditional;
    SIM_REQUIRE(call->nodeParams->type == CU_GRAPH_NODE_TYPE_CONDITIONAL &&
                    condition->type == CU_GRAPH_COND_TYPE_IF && condition->size == 1,
                NOT_SUPPORTED);
    body = sim_graph_create();
    condition->phGraph_out = &body;
    return add(call->phGraphNode, call->hGraph, call->dependencies, call->numDependencies,
               (struct sim_node){.action = marker(CU_GRAPH_NODE_TYPE_CONDITIONAL),
                                 .inner = body,
                                 .disabled = !condition->handle});
}
