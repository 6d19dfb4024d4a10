/* The hooks of cuGraphLaunch. A launch is recorded kernel by kernel where it can be, and otherwise as one
 * kernel, whose operands are all the buffers that were named while it was captured. */
#ifndef RC_GRAPHS_LAUNCH_H
#define RC_GRAPHS_LAUNCH_H

#include "cupti/hooks/hooks.h"

void rc_graph_enter_launch(rc_driver_call *call);
void rc_graph_exit_launch(rc_driver_call *call);

/* For a graph or an executable that will run without a launch of its own. */
void rc_graph_share(const void *handle);

#endif
