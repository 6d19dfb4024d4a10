/* Lists a step's jumps, and plans their replay: all of them at once, since they share operators.
 *
 * The plan goes back from each jump to the values that are trusted. Those are grafted: the other run's take
 * their place. An amplifier comes up again in every step, so after the first few steps a jump is replayed
 * only if it is wider, or steeper, than those before it at its place. */
#include "diff/distance/track.h"

#include <math.h>
#include <stdlib.h>

enum {
    THOROUGH_STEPS = 4,
    PLAN_LIMIT = 200000 /* values, each of which takes some milliseconds */
};

/* The share by which inputs are rounded at random: enough to flip whatever real rounding could. */
#define FLOAT32_NOISE 0x1p-19
#define NOISE_LIMIT 0x1p-4

typedef struct planner {
    const rc_track *track;
    const rc_step_graph *graph;
    uint32_t *entries; /* by vertex: 1 + its index in the plan */
} planner;

/* Equal inputs need no graft, and they end a region all the same. */
static bool ends_region(const rc_track *track, const rc_vertex *vertex)
{
    return rc_jumps_is_trusted(track, vertex) || vertex->kind == RC_VERTEX_OLD ||
           vertex->kind == RC_VERTEX_OUTSIDE;
}

static rc_graft_value *entry_of(planner *state, uint32_t index)
{
    rc_graft_plan *plan = &state->track->distance->plan;
    const rc_vertex *vertex = &state->graph->vertices.items[index];
    if (!state->entries[index]) {
        rc_graft_value value = {.at = vertex->at,
                                .offset = vertex->offset,
                                .slot = vertex->slot,
                                .norms = {sqrt(vertex->sketch.squares)},
                                .gap = vertex->gap,
                                .expected = vertex->expected};
        if (vertex->bond) {
            const rc_vertex *other = rc_track_vertex(state->track, RC_OTHER, vertex->partner);
            uint32_t original = rc_step_graph_original(&state->track->graphs[RC_OTHER], vertex->partner);
            value.partner =
                original == RC_NO_VERTEX ? other->at : rc_track_vertex(state->track, RC_OTHER, original)->at;
            value.norms[1] = sqrt(other->sketch.squares);
        }
        RC_PUSH(&plan->values, value);
        state->entries[index] = (uint32_t)plan->values.count;
    }
    return &plan->values.items[state->entries[index] - 1];
}

static void plan_inputs(planner *state, uint32_t index)
{
    rc_graft_plan *plan = &state->track->distance->plan;
    const rc_vertex *vertex = &state->graph->vertices.items[index];
    uint32_t first = (uint32_t)plan->inputs.count;
    double inherited = fmax(entry_of(state, index)->noise, 4 * vertex->rounding),
           noise = fmax(inherited, rc_vertex_summing_error(vertex) / 2);
    RC_EACH_EDGE (state->graph, vertex, edge) {
        const rc_vertex *input = &state->graph->vertices.items[edge->from];
        bool is_trusted = rc_jumps_is_trusted(state->track, input);
        bool is_unpaired_source = !is_trusted && ends_region(state->track, input);
        bool stays = is_unpaired_source || (is_trusted && !(input->gap > 0));
        if (is_unpaired_source)
            noise = fmax(noise, 4 * input->expected);
        /* What stays as it is has to be put back over an earlier write that does not. */
        if (stays &&
            !(plan->inputs.count > first && plan->inputs.items[plan->inputs.count - 1].slot == edge->slot))
            continue;
        rc_graft_value *value = entry_of(state, edge->from);
        value->is_grafted = !stays && is_trusted;
        if (!stays && !is_trusted) {
            value->is_computed = true;
            value->noise = fmax(value->noise, inherited);
        }
        RC_PUSH(&plan->inputs, (rc_graft_input){state->entries[edge->from] - 1, edge->slot});
    }
    rc_graft_value *value = entry_of(state, index);
    value->noise = fmin(fmax(noise, FLOAT32_NOISE), NOISE_LIMIT);
    value->first_input = first;
    value->input_count = (uint32_t)plan->inputs.count - first;
}

static uint32_t plan_target(planner *state, uint32_t index)
{
    if (state->track->distance->plan.values.count >= PLAN_LIMIT)
        return RC_NOT_PLANNED;
    rc_graft_value *value = entry_of(state, index);
    value->is_target = value->is_computed = true;
    return state->entries[index] - 1;
}

/* The jump at this place that stands for this one too, or NULL. */
static rc_jump *find_like(rc_distance *distance, const rc_track *track, const rc_vertex *vertex)
{
    uint64_t place =
        rc_hash_mix_string(rc_hash_mix(rc_site_key(vertex->site), vertex->at.operand), vertex->site->module);
    const rc_site *other = rc_track_vertex(track, RC_OTHER, vertex->partner)->site;
    place = rc_hash_mix(rc_hash_mix(place, vertex->count), rc_hash_mix(rc_site_key(other), other->source));
    uint64_t *index = rc_map_at(&distance->places, place);
    if (!*index) {
        RC_PUSH(&distance->records, (rc_jump_record){0});
        *index = distance->records.count;
    }
    rc_jump_record *record = &distance->records.items[*index - 1];
    double factor = vertex->gap / vertex->expected;
    if (distance->planned_steps >= THOROUGH_STEPS && vertex->gap <= 2 * record->gap &&
        factor <= 2 * record->factor)
        return &distance->jumps.items[record->jump];
    *record =
        (rc_jump_record){distance->jumps.count, fmax(record->gap, vertex->gap), fmax(record->factor, factor)};
    return NULL;
}

/* Of the other's value over the reference's, if that is all the difference. */
static double find_factor(const rc_vertex *own, const rc_vertex *other)
{
    double factor = rc_sketch_factor(&other->sketch, &own->sketch);
    bool fits = rc_sketch_distance(&other->sketch, &own->sketch, factor) <
                rc_sketch_distance(&other->sketch, &own->sketch, 1) / 30;
    return own->count >= 4 && fits ? factor : 0;
}

static void add_jump(planner *state, uint32_t index, uint64_t rounded_before)
{
    const rc_track *track = state->track;
    const rc_vertex *vertex = &state->graph->vertices.items[index],
                    *other = rc_track_vertex(track, RC_OTHER, vertex->partner);
    rc_jump jump = {.step = !track->is_whole             ? track->step
                            : vertex->step > other->step ? vertex->step
                                                         : other->step,
                    .rank =
                        rc_process_rank(rc_run_process(track->runs[RC_OTHER], track->processes[RC_OTHER])),
                    .count = 1,
                    .at = {vertex->at, other->at},
                    .slot = vertex->slot,
                    .gap_in = vertex->expected,
                    .gap_out = vertex->gap,
                    .factor = find_factor(vertex, other),
                    .target = RC_NOT_PLANNED,
                    .witness = RC_NOT_PLANNED,
                    .needs_witness = !rc_jumps_is_trusted(track, vertex),
                    .is_split = track->is_split,
                    .rounded_before = rounded_before,
                    .layers = track->distance->layers.count - 1};
    bool changes_ids = rc_integers_change(track, vertex);
    jump.is_audit = !rc_jumps_is_jump(vertex) && !changes_ids;
    jump.gap_in = jump.is_audit ? vertex->rounding : jump.gap_in;
    rc_region_describe(track, index, &jump);
    jump.is_exact = vertex->is_exact;
    if (jump.is_exact)
        jump.floor = jump.gap_in = 0;
    if (changes_ids) {
        jump.kind = RC_JUMP_RENUMBERED;
        jump.gap_in = RC_FLOAT32_ROUNDING;
        jump.needs_witness = false;
    }
    if (jump.kind == RC_JUMP_COMPUTED)
        jump.target = plan_target(state, index);
    if (jump.needs_witness && vertex->witness != RC_NO_VERTEX) {
        jump.witness = plan_target(state, vertex->witness);
        jump.witness_gap_in = state->graph->vertices.items[vertex->witness].calm;
    }
    RC_PUSH(&track->distance->jumps, jump);
}

void rc_nominate(rc_track *track)
{
    rc_distance *distance = track->distance;
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    planner state = {track, graph, rc_memory_new(graph->vertices.count, sizeof *state.entries)};
    rc_integers_doubt_casts(track);
    size_t before = distance->jumps.count;
    uint64_t last_rounded = UINT64_MAX;
    for (uint32_t i = 0; i < graph->vertices.count; i++) {
        const rc_vertex *vertex = &graph->vertices.items[i];
        if (rc_jumps_is_jump(vertex) || rc_integers_change(track, vertex)) {
            rc_jump *like = find_like(distance, track, vertex);
            if (like)
                like->count++;
            else
                add_jump(&state, i, distance->rounded);
        } else if (rc_audit_covers(track, vertex)) {
            add_jump(&state, i, distance->rounded);
        }
        if (vertex->kind == RC_VERTEX_RESULT && vertex->gap > 0 && !vertex->is_raised &&
            vertex->at.event != last_rounded) {
            last_rounded = vertex->at.event;
            if (!distance->rounded++)
                distance->first_rounded = vertex->at;
        }
    }
    for (uint32_t i = (uint32_t)graph->vertices.count; i--;)
        if (state.entries[i] && entry_of(&state, i)->is_computed)
            plan_inputs(&state, i);
    distance->planned_steps += distance->jumps.count > before;
    free(state.entries);
}
