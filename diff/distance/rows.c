/* A sample alone and in a batch, or a token with a cache and without, go through the same operators with
 * other shapes. Sketches cannot pair those results. So they are saved in the replay, where each row of the
 * smaller is looked for among the rows of the larger. That tells where the gap begins, and decides nothing.
 */
#include "diff/distance/track.h"

#include <math.h>

enum {
    RESULT_LIMIT = 4096,
    BYTE_LIMIT = 1 << 30 /* of the other run's results, which go to the disk */
};

/* The two ways of calling a model are often on two lines, so inside a module the line is left out. */
static uint64_t place_of(const rc_vertex *vertex)
{
    const rc_site *site = vertex->site;
    uint64_t place =
        rc_hash_mix_string(*site->module ? rc_hash_mix_string(0, site->module) : site->line_key, site->name);
    return rc_hash_mix(place, vertex->at.operand - site->read_count);
}

static bool has_rows(const rc_vertex *vertex)
{
    return vertex->kind == RC_VERTEX_RESULT && vertex->has_sketch && vertex->count &&
           vertex->slot->rank > 1 && rc_dtype_is_float(vertex->slot->dtype) &&
           !(vertex->slot->flags & RC_TENSOR_SECONDARY);
}

static int64_t row_length(const rc_vertex *vertex)
{
    return vertex->slot->sizes[vertex->slot->rank - 1];
}

static void add(const rc_track *track, const rc_vertex *own, const rc_vertex *other)
{
    RC_PUSH(&track->distance->plan.values,
            (rc_graft_value){.at = own->at,
                             .partner = other->at,
                             .slot = own->slot,
                             .norms = {sqrt(own->sketch.squares), sqrt(other->sketch.squares)},
                             .noise = own->rounding,
                             .is_by_rows = true});
}

/* One run may call the model once for each sample, and then its first call is taken. */
static bool are_multiples(uint64_t a, uint64_t b)
{
    return a && b && (a % b == 0 || b % a == 0);
}

void rc_rows_plan(const rc_track *track)
{
    rc_distance *distance = track->distance;
    if (distance->steps || track->is_whole || track->graphs[RC_OWN].state_count ||
        !(distance->outcomes_differ || distance->scores > 0))
        return;
    rc_map calls[2] = {0}, others = {0}, seen = {0};
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < track->graphs[side].vertices.count; i++) {
            const rc_vertex *vertex = rc_track_vertex(track, side, i);
            uint64_t call = has_rows(vertex) ? ++*rc_map_at(&calls[side], place_of(vertex)) : 0;
            if (call && side == RC_OTHER)
                *rc_map_at(&others, rc_hash_mix(place_of(vertex), call)) = (uint64_t)i + 1;
        }
    }
    uint64_t count = 0, bytes = 0;
    for (uint32_t i = 0;
         i < track->graphs[RC_OWN].vertices.count && count < RESULT_LIMIT && bytes < BYTE_LIMIT; i++) {
        const rc_vertex *own = rc_track_vertex(track, RC_OWN, i);
        uint64_t place = has_rows(own) ? place_of(own) : 0;
        uint64_t twin = place ? rc_map_get(&others, rc_hash_mix(place, ++*rc_map_at(&seen, place))) : 0;
        if (!twin || !are_multiples(rc_map_get(&calls[0], place), rc_map_get(&calls[1], place)))
            continue;
        const rc_vertex *other = rc_track_vertex(track, RC_OTHER, (uint32_t)twin - 1);
        if (own->count != other->count && row_length(own) == row_length(other)) {
            add(track, own, other);
            count++;
            bytes += other->slot->span;
        }
    }
    rc_map_clear(&calls[0]);
    rc_map_clear(&calls[1]);
    rc_map_clear(&others);
    rc_map_clear(&seen);
}

const rc_graft_value *rc_rows_find_first(const rc_distance *distance, double least, rc_ref before)
{
    enum {
        IN_A_ROW = 3 /* one alone may hold what only the larger run has, such as padding */
    };
    const rc_graft_value *first = NULL;
    size_t found = 0;
    for (size_t i = 0; i < distance->plan.values.count && found < IN_A_ROW; i++) {
        const rc_graft_value *value = &distance->plan.values.items[i];
        if (!value->is_by_rows || !value->is_replayed || value->at.process != before.process ||
            value->at.event > before.event)
            continue;
        found = value->actual > least ? found + 1 : 0;
        first = !found ? NULL : found == 1 ? value : first;
    }
    return first;
}
