/* Positions and ids are no measurements: rounding them makes other ones. */
#include "diff/describe.h"
#include "diff/distance/track.h"
#include "diff/frameworks/operators.h"
#include "trace/view.h"

#include <math.h>

enum {
    LEAST_COUNT = 16 /* fewer are rather counts, which may be rounded like any factor */
};

bool rc_integers_change(const rc_track *track, const rc_vertex *vertex)
{
    const rc_step_graph *own = &track->graphs[RC_OWN], *other = &track->graphs[RC_OTHER];
    if (vertex->kind != RC_VERTEX_RESULT || !(vertex->gap > 0) || !rc_operator_makes_whole(vertex->site) ||
        rc_site_key(vertex->site) != rc_site_key(other->vertices.items[vertex->partner].site) ||
        vertex->site->slots[0].dtype <= other->vertices.items[vertex->partner].site->slots[0].dtype)
        return false;
    const rc_vertex *floats = vertex;
    while (floats->edge_count == 1 && (floats == vertex || floats->kind == RC_VERTEX_VIEW))
        floats = &own->vertices.items[own->edges.items[floats->first_edge].from];
    for (size_t i = 0; i < other->vertices.count; i++)
        if (other->vertices.items[i].digest == floats->digest)
            return true;
    return false;
}

static void spread_exactness(const rc_track *track, int side)
{
    const rc_step_graph *graph = &track->graphs[side];
    for (size_t i = 0; i < graph->vertices.count; i++) {
        rc_vertex *vertex = &graph->vertices.items[i];
        /* What the program has read back may come in again. */
        bool inherits = vertex->kind == RC_VERTEX_OUTSIDE
                            ? !(track->read_back > 0) && !track->starts_late
                            : vertex->kind != RC_VERTEX_OLD && !vertex->drew &&
                                  !(vertex->site->flags & RC_OPERATOR_COLLECTIVE);
        vertex->is_pure = inherits &= rc_dtype_is_integer(vertex->slot->dtype);
        RC_EACH_EDGE (graph, vertex, edge) {
            inherits &= graph->vertices.items[edge->from].is_exact;
            vertex->is_pure &= graph->vertices.items[edge->from].is_pure;
        }
        vertex->is_exact |= inherits;
    }
}

void rc_integers_find_exact(const rc_track *track)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    for (size_t i = 0; !track->is_split && i < graph->vertices.count; i++) {
        rc_vertex *own = &graph->vertices.items[i],
                  *other = own->bond ? rc_track_vertex(track, RC_OTHER, own->partner) : NULL;
        if (other && rc_dtype_is_integer(own->slot->dtype) && own->digest == other->digest)
            own->is_exact = other->is_exact = true;
    }
    for (int side = 0; !track->is_split && side < 2; side++)
        spread_exactness(track, side);
    for (size_t i = 0; i < graph->vertices.count; i++) {
        rc_vertex *own = &graph->vertices.items[i];
        const rc_vertex *other = own->bond ? rc_track_vertex(track, RC_OTHER, own->partner) : NULL;
        /* Of two types, only the sketches can be compared, and those are rounded. */
        own->is_exact =
            other && own->slot->dtype == other->slot->dtype &&
            ((own->is_exact && other->is_exact) || (own->is_outcome && (own->is_pure || other->is_pure)));
        /* One element differs by 1 at least, though the sketches may not resolve that. */
        if (other && own->is_exact && own->digest != other->digest && rc_vertices_fit(own, other))
            own->gap = fmax(own->gap, 1 / sqrt(fmax(1, fmax(own->sketch.squares, other->sketch.squares))));
    }
}

/* A cast of integers to a 16-bit float that cannot hold them, or NULL. */
static const rc_vertex *find_lossy_cast(const rc_step_graph *graph)
{
    for (size_t i = 0; i < graph->vertices.count; i++) {
        const rc_vertex *cast = &graph->vertices.items[i];
        if (cast->kind != RC_VERTEX_RESULT || cast->edge_count != 1 || cast->count < LEAST_COUNT ||
            !rc_dtype_is_float(cast->slot->dtype) || cast->slot->dtype >= RC_FLOAT32 ||
            !rc_operator_copies(cast->site))
            continue;
        const rc_edge *edge = &graph->edges.items[cast->first_edge];
        const rc_vertex *integers = &graph->vertices.items[edge->from];
        if (edge->is_whole && (integers->slot->dtype == RC_INT32 || integers->slot->dtype == RC_INT64) &&
            rc_vertices_fit(integers, cast) &&
            rc_sketch_gap(&integers->sketch, &cast->sketch) > RC_LEAST_JUMP)
            return cast;
    }
    return NULL;
}

void rc_integers_doubt_casts(const rc_track *track)
{
    const rc_vertex *casts[2] = {find_lossy_cast(&track->graphs[RC_OWN]),
                                 find_lossy_cast(&track->graphs[RC_OTHER])};
    int side = casts[RC_OTHER] != NULL;
    if (!casts[RC_OWN] != !casts[RC_OTHER])
        rc_say(&track->distance->doubts,
               "Only %s casts integers to %s%s, which cannot hold them all. If they are positions or ids, "
               "that is a fault. Keep them in float32, and compare again.",
               rc_track_name(track, side), rc_dtype_name(casts[side]->slot->dtype),
               rc_describe_at(casts[side]->site).text);
}
