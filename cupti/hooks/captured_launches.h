/* Kernel launches that go into a graph. */
#ifndef RC_HOOKS_CAPTURED_LAUNCHES_H
#define RC_HOOKS_CAPTURED_LAUNCHES_H

#include "cupti/hooks/launches.h"

typedef struct rc_captured_launch rc_captured_launch;

/* Before the driver is called. It may return NULL, and the graph then has a node that was not seen. */
rc_captured_launch *rc_captured_launch_begin(const rc_driver_call *call, const rc_launch_request *asked,
                                             CUstream stream, CUgraph capture);

/* After it. `captured` may be NULL. */
void rc_captured_launch_end(rc_captured_launch *captured, bool succeeded);

#endif
