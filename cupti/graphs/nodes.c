#include "cupti/graphs/nodes.h"

#include <stdlib.h>

typedef struct node_list {
    CUgraphNode *items; /* for free(); NULL if the driver would not say */
    size_t count;
} node_list;

static node_list list_nodes(CUgraph graph)
{
    node_list list = {0};
    if (RC_DRIVER_DID(cuGraphGetNodes, graph, NULL, &list.count))
        list.items = calloc(list.count + 1, sizeof *list.items);
    if (list.items && (!list.count || RC_DRIVER_DID(cuGraphGetNodes, graph, list.items, &list.count)))
        return list;
    free(list.items);
    return (node_list){0};
}

static CUgraphNodeType type_of(CUgraphNode node)
{
    CUgraphNodeType type;
    return RC_DRIVER_DID(cuGraphNodeGetType, node, &type) ? type : CU_GRAPH_NODE_TYPE_GRAPH;
}

static bool is_plain_work(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET;
}

/* These touch no memory of the device's. NCCL adds events and host functions to every graph that it is in. */
static bool only_orders(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_EMPTY || type == CU_GRAPH_NODE_TYPE_HOST ||
           type == CU_GRAPH_NODE_TYPE_WAIT_EVENT || type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
           type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL || type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT;
}

static const char *why_unseen(CUgraphNodeType type)
{
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return "it has a conditional node";
    if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        return "it allocates or frees memory";
    return type == CU_GRAPH_NODE_TYPE_GRAPH ? "it holds another graph" : NULL;
}

bool rc_graph_check_nodes(CUgraph handle, rc_graph *graph)
{
    node_list nodes = list_nodes(handle);
    const char *reason = nodes.items ? NULL : "the driver did not list its nodes";
    size_t working = 0, plain = 0;
    for (size_t i = 0; nodes.items && i < nodes.count; i++) {
        CUgraphNodeType type = type_of(nodes.items[i]);
        working += !only_orders(type);
        plain += is_plain_work(type) || type == CU_GRAPH_NODE_TYPE_EMPTY;
        reason = reason ? reason : why_unseen(type);
    }
    if (!reason && graph->template &&
        working > graph->template->nodes + rc_slots_count(graph->template->slots))
        reason = "it has nodes that were added by hand";
    graph->whole = graph->whole ? graph->whole : reason;
    graph->incomplete |= reason != NULL;
    free(nodes.items);
    return plain == nodes.count;
}

bool rc_graph_disable_nodes(CUgraphExec executable, CUgraph source)
{
    node_list nodes = list_nodes(source);
    size_t done = 0;
    while (done < nodes.count && (!is_plain_work(type_of(nodes.items[done])) ||
                                  RC_DRIVER_DID(cuGraphNodeSetEnabled, executable, nodes.items[done], 0)))
        done++;
    bool disabled = nodes.items && done == nodes.count;
    for (size_t i = 0; !disabled && i < done; i++)
        (void)RC_DRIVER(cuGraphNodeSetEnabled, executable, nodes.items[i], 1);
    free(nodes.items);
    return disabled;
}

/* The state is the length of the program's array, which the call overwrites. */
void rc_graph_enter_get_nodes(rc_driver_call *call)
{
    const cuGraphGetNodes_params *asked = call->parameters;
    call->state = asked->nodes && asked->numNodes ? (void *)*asked->numNodes : NULL;
}

void rc_graph_exit_get_nodes(rc_driver_call *call)
{
    const cuGraphGetNodes_params *asked = call->parameters;
    rc_template *template = call->succeeded ? rc_graphs_get(asked->hGraph, false).template : NULL;
    node_list nodes = template && template->slots ? list_nodes(asked->hGraph) : (node_list){0};
    size_t room = (size_t)call->state, kept = 0;
    for (size_t i = 0; i < nodes.count; i++)
        if (!rc_slots_has_node(template->slots, nodes.items[i]))
            nodes.items[kept++] = nodes.items[i];
    for (size_t i = 0; nodes.items && i < room; i++)
        asked->nodes[i] = i < kept ? nodes.items[i] : NULL;
    if (nodes.items)
        *asked->numNodes = asked->nodes && room < kept ? room : kept;
    free(nodes.items);
    rc_template_release(template);
}
