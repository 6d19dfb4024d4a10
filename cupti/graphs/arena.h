/* The memory through which a context's graphs get their jobs and return their digests. A launch takes its
 * room in one piece, so this grows with the largest graph. */
#ifndef RC_GRAPHS_ARENA_H
#define RC_GRAPHS_ARENA_H

#include "cupti/contexts.h"

/* It lasts as long as its context. */
typedef struct rc_graph_arena {
    rc_pending_digests *tickets;
    CUdeviceptr pinned; /* the address of that one's words on the device */
    CUdeviceptr mirror; /* as many words of device memory */
} rc_graph_arena;

/* One with room for several launches of this many words. The context must be current. */
bool rc_graph_arena_get(rc_context *context, uint32_t words, rc_graph_arena *arena);

#endif
