/* The pairs that the walk has yet to visit. The latest comes out first, so the walk reads each block once,
 * and never meets a pair again after visiting it. */
#ifndef RC_WALK_FRONTIER_H
#define RC_WALK_FRONTIER_H

#include "diff/differ.h"

/* Writes that differ, and the reads that led to them. */
typedef struct rc_lead {
    rc_pair writes, readers;
    bool written[2]; /* false for a side whose reader read no kernel's write */
    bool overlays;   /* the one write covers part of a buffer whose other writes agree */
    bool twins;      /* they are known to be the same operator */
    uint32_t hops;   /* between processes; after the first, `anchor` is the read that took the batch */
    rc_pair anchor;
    uint64_t time, key;
} rc_lead;

/* All zero is empty. */
typedef struct rc_frontier {
    RC_ARRAY(rc_lead) heap;
    rc_map waiting;
} rc_frontier;

/* Of leads with the same key that wait together, only one comes out. */
void rc_frontier_push(rc_frontier *frontier, const rc_lead *lead);
bool rc_frontier_pop(rc_frontier *frontier, rc_lead *lead);
void rc_frontier_clear(rc_frontier *frontier);

#endif
