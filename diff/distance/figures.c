/* The figures that a report gives: distances, their course, and the size of fault that could hide. */
#include "diff/distance/track.h"
#include "store/state_slot.h"

#include <math.h>
#include <stdlib.h>

static bool is_parameter(const rc_vertex *vertex)
{
    if (!rc_dtype_is_float(vertex->slot->dtype))
        return false;
    return vertex->site->kind == RC_STATE ? rc_state_slot_read(vertex->slot).role == RC_STATE_PARAMETER
                                          : vertex->site->flags & RC_INSPECT_WEIGHT;
}

/* As when a program saves its weights. */
static bool is_of_state(const rc_step_graph *graph, const rc_vertex *vertex)
{
    return vertex->is_state || (vertex->kind == RC_VERTEX_VIEW &&
                                graph->vertices.items[graph->edges.items[vertex->first_edge].from].is_state);
}

static void add_point(const rc_track *track, rc_bin *curve, double gap)
{
    rc_bin_add(&curve[rc_axis_bin(&track->distance->axis, track->step)], track->step, gap);
}

static void add_outcomes(rc_track *track)
{
    rc_distance *distance = track->distance;
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    double apart = 0, size = 0, widest = -1;
    for (size_t i = 0; i < graph->vertices.count; i++) {
        const rc_vertex *vertex = &graph->vertices.items[i];
        if (!vertex->is_outcome)
            continue;
        distance->outcomes_differ |=
            vertex->digest != rc_track_vertex(track, RC_OTHER, vertex->partner)->digest;
        if (vertex->slot->flags & RC_TENSOR_SCORES) {
            distance->scores_site = vertex->gap > distance->scores ? vertex->site : distance->scores_site;
            distance->scores = fmax(distance->scores, vertex->gap);
        } else if (is_parameter(vertex)) {
            double squares = fmax(vertex->sketch.squares,
                                  rc_track_vertex(track, RC_OTHER, vertex->partner)->sketch.squares);
            apart += vertex->gap * vertex->gap * squares;
            size += squares;
            distance->weights_compared++;
        } else if (vertex->site->kind == RC_READBACK && !is_of_state(graph, vertex)) {
            widest = fmax(widest, vertex->gap);
            track->read_back = fmax(track->read_back, vertex->gap);
            distance->values_compared++;
        } else if (!is_of_state(graph, vertex) && !distance->steps && !graph->state_count) {
            widest = fmax(widest, vertex->gap);
            distance->values_compared++;
        }
    }
    /* What follows the last step also has buffers and frozen weights. */
    if (size > 0 && (graph->state_count || distance->weights < 0))
        add_point(track, distance->weight_curve, distance->weights = sqrt(apart / size));
    if (widest >= 0)
        add_point(track, distance->metric_curve, widest);
    distance->metrics = fmax(distance->metrics, widest);
}

static void add_resolution(const rc_track *track)
{
    rc_distance *distance = track->distance;
    double *resolution = distance->resolution;
    if (!(track->resolution > 0) || (!track->graphs[RC_OWN].state_count && resolution[0] > 0))
        return;
    if (track->resolution < 1)
        distance->blind_from = track->step + 1;
    resolution[1] = track->resolution;
    resolution[0] = resolution[0] > 0 ? resolution[0] : resolution[1];
}

static void add_layers(const rc_track *track)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    rc_layers layers = {.step = track->step};
    rc_map rows = {0};
    for (size_t i = 0; i < graph->vertices.count; i++) {
        const rc_vertex *vertex = &graph->vertices.items[i];
        bool is_backward = vertex->site->phase == RC_PHASE_BACKWARD;
        if (vertex->kind != RC_VERTEX_RESULT || !(is_backward || vertex->site->phase == RC_PHASE_FORWARD))
            continue;
        uint64_t *row = rc_map_at(&rows, rc_hash_mix_string(0, vertex->site->module));
        if (!*row || !layers.rows.items) {
            RC_PUSH(&layers.rows, (rc_layer){vertex->site->module, {-1, -1}});
            *row = layers.rows.count;
        }
        double *gap = &layers.rows.items[*row - 1].gaps[is_backward];
        if (vertex->is_believed)
            *gap = fmax(*gap, vertex->gap);
    }
    rc_map_clear(&rows);
    RC_PUSH(&track->distance->layers, layers);
}

void rc_figures_add(rc_track *track)
{
    rc_distance *distance = track->distance;
    add_outcomes(track);
    add_resolution(track);
    add_layers(track);
    if (track->graphs[RC_OWN].state_count && track->step - distance->axis.first >= distance->steps)
        distance->steps++;
}

void rc_figures_drop_idle_layers(const rc_track *track)
{
    rc_distance *distance = track->distance;
    size_t last = distance->layers.count - 1;
    bool has_jump = distance->jumps.count && distance->jumps.items[distance->jumps.count - 1].layers == last;
    if (!has_jump && (last || !distance->rounded))
        free(distance->layers.items[--distance->layers.count].rows.items);
}
