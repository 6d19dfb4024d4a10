/* The nodes of a graph, as the driver lists them. */
#ifndef RC_GRAPHS_NODES_H
#define RC_GRAPHS_NODES_H

#include "cupti/graphs/handles.h"
#include "cupti/hooks/hooks.h"

/* Compares them with what was seen of the capture, since nodes that are added by hand raise no launch
 * callback. Returns whether they are all kernels, copies and fills. */
bool rc_graph_check_nodes(CUgraph handle, rc_graph *graph);

/* Makes every node of an executable do nothing. False, with nothing changed, if that fails. */
bool rc_graph_disable_nodes(CUgraphExec executable, CUgraph source);

/* Hooks of cuGraphGetNodes, which leave the slots out of the program's answer. */
void rc_graph_enter_get_nodes(rc_driver_call *call);
void rc_graph_exit_get_nodes(rc_driver_call *call);

#endif
