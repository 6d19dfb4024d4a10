/* Copies and fills that go into a graph. */
#ifndef RC_HOOKS_CAPTURED_COPIES_H
#define RC_HOOKS_CAPTURED_COPIES_H

#include "cupti/hooks/copies.h"

typedef struct rc_captured_copy rc_captured_copy;

/* Before the driver is called. It may return NULL, and the graph then has a node that was not seen. */
rc_captured_copy *rc_captured_copy_begin(const rc_transfer *transfer, CUgraph capture);

/* After it. */
void rc_captured_copy_end(rc_captured_copy *captured, bool succeeded);

#endif
