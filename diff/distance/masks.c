/* A mask's fill, such as -1e9, makes up all of a tensor's norm. Two such tensors lie near each other whatever
 * their other elements are, so their gap says nothing. A fill of -inf is left out of a sketch, and hides
 * nothing. */
#include "diff/describe.h"
#include "diff/distance/track.h"
#include "diff/frameworks/operators.h"

#define HUGE_VALUE 1e3 /* as a root mean square, and as a multiple of what is masked */

static bool is_swamped(const rc_step_graph *graph, const rc_vertex *vertex)
{
    if (!vertex->has_sketch || !rc_dtype_is_float(vertex->slot->dtype) ||
        rc_vertex_rms(vertex) < HUGE_VALUE || vertex->site->phase == RC_PHASE_OPTIMIZER ||
        vertex->site->phase == RC_PHASE_BACKWARD)
        return false;
    bool can_mask = vertex->kind == RC_VERTEX_VIEW || rc_operator_can_mask(vertex->site);
    RC_EACH_EDGE (graph, vertex, edge) {
        const rc_vertex *input = &graph->vertices.items[edge->from];
        bool is_dwarfed = input->has_sketch && rc_dtype_is_float(input->slot->dtype) && input->count > 1 &&
                          rc_vertex_rms(input) > 0 &&
                          HUGE_VALUE * rc_vertex_rms(input) < rc_vertex_rms(vertex);
        if (input->is_swamped || (can_mask && is_dwarfed))
            return true;
    }
    return false;
}

void rc_masks_part_swamped(const rc_track *track)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    for (size_t i = 0; i < graph->vertices.count; i++) {
        rc_vertex *vertex = &graph->vertices.items[i];
        if (vertex->bond && vertex->digest == rc_track_vertex(track, RC_OTHER, vertex->partner)->digest)
            continue;
        vertex->is_swamped = is_swamped(graph, vertex);
        if (vertex->is_swamped && !vertex->is_outcome)
            rc_vertex_part(vertex);
        else if (vertex->is_swamped)
            rc_say(
                &track->distance->doubts,
                "A result%s differs, and holds huge numbers, such as a mask's -1e9, that hide any gap in the "
                "others. Fill with -inf, or read the values back before they are masked.",
                rc_describe_at(vertex->site).text);
    }
}
