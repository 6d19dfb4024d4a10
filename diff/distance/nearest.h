/* Finds, among many sketches, the nearest to one. */
#ifndef RC_DISTANCE_NEAREST_H
#define RC_DISTANCE_NEAREST_H

#include "diff/distance/graph.h"

typedef struct rc_neighbour {
    uint64_t count;
    double position; /* the sum of its sketch's sums, over 4: two sketches lie at least as far apart */
    uint32_t vertex;
} rc_neighbour;

/* Fill `list` with rc_neighbours_add, and then sort it. All zero is empty. */
typedef struct rc_neighbours {
    RC_ARRAY(rc_neighbour) list;
    rc_map by_digest; /* 1 + the earliest vertex */
} rc_neighbours;

void rc_neighbours_add(rc_neighbours *neighbours, const rc_step_graph *graph, uint32_t vertex);
void rc_neighbours_sort(rc_neighbours *neighbours);
void rc_neighbours_clear(rc_neighbours *neighbours);

/* Of those with as many elements, or RC_NO_VERTEX if none is nearer than chance allows. Among equal values it
 * is the earliest. */
uint32_t rc_neighbours_nearest(const rc_neighbours *neighbours, const rc_step_graph *graph,
                               const rc_vertex *to, double *gap);

#endif
