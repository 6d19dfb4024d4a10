/* The capture of graphs, and their life afterwards. cupti/graphs/ has what is done with them. */
#ifndef RC_HOOKS_GRAPHS_H
#define RC_HOOKS_GRAPHS_H

#include <stdbool.h>

/* Whether the user's settings let graphs be recorded kernel by kernel. */
bool rc_graphs_are_opened(void);

#endif
