/* A graph runs without a callback for its kernels, and nothing may be added to it. So its launch is one
 * kernel, whose operands are all the buffers that were named while it was captured. */
#ifndef RC_HOOKS_GRAPHS_H
#define RC_HOOKS_GRAPHS_H

#include "cupti/operands/operands.h"
#include "trace/site.h"

/* Whether the program has ever begun a capture. Until then no stream needs asking. */
bool rc_graphs_are_captured(void);

/* Notes one captured node. `launch` is NULL for a copy or a fill; its strings must last. */
void rc_graphs_add_node(CUgraph handle, const rc_launch *launch, const rc_operands *operands);

#endif
