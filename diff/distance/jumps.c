/* Finds the gaps that their inputs do not account for, in three passes over a step.
 *
 * 1. Forward: a pair is raised if its gap is far above what it would be had nothing in this step jumped.
 * 2. Backward: a raised pair matters if an outcome descends from it, and no pair between them is calm. What
 *    follows a false pair is calm again, so such a pair drops out here.
 * 3. Forward again: the gaps that matter now count as their readers' inputs, so only a new jump stands out.
 */
#include "diff/describe.h"
#include "diff/distance/track.h"
#include "diff/frameworks/operators.h"
#include "diff/frameworks/pytorch.h"

#include <math.h>
#include <stdlib.h>

static double rounding_of_type(rc_dtype dtype)
{
    static const double coarse[RC_DTYPE_COUNT] = {[RC_FLOAT8_E5M2] = 6e-2,
                                                  [RC_FLOAT8_E4M3] = 3e-2,
                                                  [RC_BFLOAT16] = 2e-3,
                                                  [RC_FLOAT16] = 2.5e-4,
                                                  [RC_COMPLEX32] = 2.5e-4};
    return fmax(coarse[dtype], RC_FLOAT32_ROUNDING);
}

static double rounding_of(const rc_vertex *vertex)
{
    const rc_site *site = vertex->site;
    double rounding = rounding_of_type(vertex->slot->dtype);
    if (vertex->kind != RC_VERTEX_RESULT || vertex->is_of_list)
        return rounding;
    for (uint32_t i = 0; i < site->slot_count; i++)
        rounding = fmax(rounding, rounding_of_type(site->slots[i].dtype));
    return fmax(rounding, rounding_of_type(rc_operator_inner_type(site)));
}

/* The other run's values carry their rounding on until they meet one of the reference's. */
static void spread_rounding(const rc_step_graph *graph)
{
    for (size_t i = 0; i < graph->vertices.count; i++) {
        rc_vertex *vertex = &graph->vertices.items[i];
        vertex->rounding = rounding_of(vertex);
        RC_EACH_EDGE (graph, vertex, edge)
            if (!graph->vertices.items[edge->from].bond && !graph->vertices.items[edge->from].is_copy)
                vertex->rounding = fmax(vertex->rounding, graph->vertices.items[edge->from].rounding);
    }
}

/* Sets `change`, and returns the input that the value updates, as a step does a weight. NULL if there is
 * none. */
static const rc_vertex *find_updated(const rc_step_graph *graph, rc_vertex *vertex)
{
    const rc_vertex *updated = NULL;
    vertex->change = 1;
    RC_EACH_EDGE (graph, vertex, edge) {
        const rc_vertex *input = &graph->vertices.items[edge->from];
        double change = rc_vertices_fit(input, vertex) ? rc_sketch_gap(&input->sketch, &vertex->sketch) : 1;
        if (change < fmin(vertex->change, 0.5)) {
            vertex->change = change;
            updated = input;
        }
    }
    return updated;
}

/* A small term's gap says little about a sum's. Without this, a bias that is pure rounding would account for
 * any gap after it. */
static double share_of(const rc_vertex *input, const rc_vertex *vertex, const rc_vertex *updated)
{
    if (updated)
        return input == updated ? 1 : 2 * vertex->change;
    bool is_bias = input->slot->rank == 1 && input->count > 1 && input->count < vertex->count &&
                   input->has_sketch && vertex->has_sketch;
    return is_bias && rc_vertex_rms(input) < rc_vertex_rms(vertex)
               ? rc_vertex_rms(input) / rc_vertex_rms(vertex)
               : 1;
}

static double expect(const rc_track *track, rc_vertex *vertex, bool calmly, double elsewhere)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    const rc_memo *memo = rc_memos_find(track, vertex);
    double expected = fmax(vertex->rounding, memo ? memo->level : 0);
    if (vertex->kind == RC_VERTEX_OUTSIDE || (vertex->kind == RC_VERTEX_OLD && !memo))
        expected = fmax(expected, track->starts_late ? vertex->gap : track->read_back);
    if (vertex->site->flags & RC_OPERATOR_COLLECTIVE)
        expected = fmax(expected, elsewhere);
    const rc_vertex *updated = find_updated(graph, vertex);
    RC_EACH_EDGE (graph, vertex, edge) {
        const rc_vertex *input = &graph->vertices.items[edge->from];

        expected = fmax(expected, share_of(input, vertex, updated) * (calmly ? input->calm : input->level));
    }
    return expected;
}

static bool stands_out(const rc_vertex *vertex, double expected)
{
    return vertex->gap > (vertex->is_exact ? 0 : fmax(RC_JUMP_FACTOR * expected, RC_LEAST_JUMP));
}

bool rc_jumps_is_jump(const rc_vertex *vertex)
{
    return vertex->matters && vertex->is_raised && stands_out(vertex, vertex->expected);
}

bool rc_jumps_is_sure(const rc_track *track, const rc_vertex *vertex)
{
    if (vertex->bond != RC_BOND_NEAR)
        return vertex->bond == RC_BOND_ROLE;
    const rc_vertex *other = rc_track_vertex(track, RC_OTHER, vertex->partner);
    return rc_pairing_is_same_operator(vertex, other) && (vertex->site->line_key == other->site->line_key ||
                                                          rc_site_was_fused_from(other->site, vertex->site));
}

bool rc_jumps_is_trusted(const rc_track *track, const rc_vertex *vertex)
{
    return vertex->bond && (!vertex->is_raised || rc_jumps_is_sure(track, vertex));
}

static void note_training(const rc_track *track, rc_vertex *vertex)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    const rc_memo *memo = rc_memos_find(track, vertex);
    vertex->trains = (memo && memo->trains) || (vertex->feeds_backward && vertex->kind == RC_VERTEX_RESULT &&
                                                vertex->site->phase == RC_PHASE_FORWARD);
    vertex->is_gradient = vertex->site->phase == RC_PHASE_BACKWARD;
    RC_EACH_EDGE (graph, vertex, edge) {
        const rc_vertex *input = &graph->vertices.items[edge->from];
        vertex->trains |= input->trains && vertex->site->phase != RC_PHASE_OPTIMIZER;
        vertex->is_gradient |= input->is_gradient;
    }
}

/* A rank's loss is not the whole batch's. The weights say whether the pieces add up, or without a step the
 * gradients do. */
static void part_if_piece(const rc_track *track, rc_vertex *vertex)
{
    if (vertex->is_gradient && rc_track_has_no_steps(track))
        return;
    if (!track->is_split || !vertex->is_raised || !vertex->trains || !vertex->is_outcome || vertex->is_state)
        return;
    if (vertex->site->kind == RC_READBACK)
        rc_say(&track->distance->notes,
               "Not compared: values read back%s, which belong to a part of the batch.",
               rc_describe_at(vertex->site).text);
    rc_vertex_part(vertex);
}

static void find_raised(const rc_track *track, double elsewhere)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    for (size_t i = 0; i < graph->vertices.count; i++) {
        rc_vertex *vertex = &graph->vertices.items[i];
        vertex->rounding =
            fmax(rounding_of(vertex),
                 vertex->bond ? rc_track_vertex(track, RC_OTHER, vertex->partner)->rounding : 0);
        double calm = expect(track, vertex, true, elsewhere);
        vertex->is_raised = vertex->bond && stands_out(vertex, calm);
        note_training(track, vertex);
        part_if_piece(track, vertex);
        vertex->calm = vertex->bond && !vertex->is_raised ? vertex->gap : calm;
        vertex->matters = vertex->shows_forward = false;
        vertex->witness = RC_NO_VERTEX;
    }
}

/* What both runs keep for a later step is as good as an outcome. */
static bool lasts(const rc_track *track, const rc_vertex *vertex)
{
    return !track->is_split && vertex->kind == RC_VERTEX_RESULT &&
           rc_map_find(&track->lasting[RC_OWN], rc_ref_key(vertex->at)) &&
           rc_map_find(&track->lasting[RC_OTHER],
                       rc_ref_key(rc_track_vertex(track, RC_OTHER, vertex->partner)->at));
}

/* So is a gradient whose step is too small to show its gap, unless the weight proves that it is undone. */
static bool is_gradient_of(const rc_track *track, const rc_vertex *input, const rc_vertex *update)
{
    return input->is_raised && update->bond && update->site->phase == RC_PHASE_OPTIMIZER &&
           update->change < 1 && input->count == update->count && input->site->phase != RC_PHASE_OPTIMIZER &&
           rc_track_vertex(track, RC_OTHER, input->partner)->feeds_optimizer &&
           fmax(update->gap, update->rounding) >= update->change * input->gap / 4;
}

static bool is_after_forward(const rc_vertex *vertex)
{
    return vertex->site->phase == RC_PHASE_BACKWARD || vertex->site->phase == RC_PHASE_OPTIMIZER;
}

/* Any fault at all shows in the backward pass, so that is no sign that a forward pair is a true one. */
static bool is_uncorroborated(const rc_track *track, const rc_vertex *vertex)
{
    return vertex->matters && vertex->bond == RC_BOND_NEAR && vertex->site->phase == RC_PHASE_FORWARD &&
           !vertex->shows_forward && !rc_jumps_is_trusted(track, vertex);
}

/* An early one is cheap to replay, and a large one is the least likely to be an amplifier's. */
static bool is_better_witness(const rc_vertex *earlier, const rc_vertex *later)
{
    return is_after_forward(earlier) != is_after_forward(later) ? is_after_forward(later)
                                                                : earlier->count >= later->count;
}

static void pass_back(const rc_track *track, uint32_t index)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    const rc_vertex *vertex = &graph->vertices.items[index];
    uint32_t witness = vertex->bond >= RC_BOND_NEAR ? index : vertex->witness;
    RC_EACH_EDGE (graph, vertex, edge) {
        rc_vertex *input = &graph->vertices.items[edge->from];
        if (is_gradient_of(track, input, vertex)) {
            input->bond = RC_BOND_ROLE;
            input->matters = true;
        }
        if (!vertex->matters || (input->bond && !input->is_raised))
            continue;
        input->matters = true;
        input->shows_forward |= !is_after_forward(vertex) && (vertex->shows_forward || vertex->bond);
        if (input->witness == RC_NO_VERTEX ||
            is_better_witness(&graph->vertices.items[witness], &graph->vertices.items[input->witness]))
            input->witness = witness;
    }
}

static int ascending(const void *a, const void *b)
{
    return RC_ORDER(*(const double *)a, *(const double *)b);
}

/* By the result in the middle: half of the step's are checked more finely, and half less. Printing one
 * tensor takes dozens of kernels, which must not outvote the program's. */
static double find_resolution(const rc_step_graph *graph, bool calmly)
{
    RC_ARRAY(double) levels = {0};
    for (size_t i = 0; i < graph->vertices.count; i++) {
        const rc_vertex *vertex = &graph->vertices.items[i];
        if (vertex->kind == RC_VERTEX_RESULT && vertex->gap > 0 &&
            vertex->site->phase != RC_PHASE_OPTIMIZER && !rc_pytorch_formats_text(vertex->site))
            RC_PUSH(&levels, calmly ? vertex->calm : vertex->expected);
    }
    RC_SORT(&levels, ascending);
    double resolution =
        levels.count ? fmax(RC_JUMP_FACTOR * levels.items[(levels.count - 1) / 2], RC_LEAST_JUMP) : 0;
    free(levels.items);
    return resolution;
}

double rc_jumps_assess(rc_track *track, double elsewhere)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    spread_rounding(&track->graphs[RC_OTHER]);
    find_raised(track, elsewhere);
    for (uint32_t i = (uint32_t)graph->vertices.count; i--;) {
        rc_vertex *vertex = &graph->vertices.items[i];
        if (vertex->is_raised && (vertex->is_outcome || lasts(track, vertex))) {
            vertex->bond = RC_BOND_ROLE;
            vertex->matters = true;
        }
        if (is_uncorroborated(track, vertex))
            rc_vertex_part(vertex);
        pass_back(track, i);
    }
    double exchanged = 0;
    for (size_t i = 0; i < graph->vertices.count; i++) {
        rc_vertex *vertex = &graph->vertices.items[i];
        vertex->expected = expect(track, vertex, false, elsewhere);
        vertex->is_believed = vertex->bond && (!vertex->is_raised || vertex->matters);
        vertex->level = vertex->is_believed ? vertex->gap : vertex->expected;
        if (vertex->is_believed)
            rc_track_vertex(track, RC_OTHER, vertex->partner)->is_believed = true;
        if (vertex->kind == RC_VERTEX_RESULT && vertex->site->flags & RC_OPERATOR_COLLECTIVE)
            exchanged = fmax(exchanged, vertex->expected);
    }
    track->resolution = find_resolution(graph, false);
    track->calm_resolution = find_resolution(graph, true);
    return exchanged;
}
