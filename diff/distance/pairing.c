/* Pairs the values that are no outcomes, by ever weaker signs. A pair may be false, as a product without its
 * bias lies near one with it. jumps.c allows for that. */
#include "diff/distance/nearest.h"
#include "diff/distance/track.h"
#include "diff/frameworks/operators.h"

#include <stdlib.h>

#define CLOSE 0.02 /* so near that it counts for more than being the same input of a like kernel */

bool rc_pairing_is_same_operator(const rc_vertex *a, const rc_vertex *b)
{
    return a->kind == RC_VERTEX_RESULT && b->kind == RC_VERTEX_RESULT && a->at.operand == b->at.operand &&
           !(a->site->flags & RC_OPERATOR_GENERATED && a->site->source != b->site->source) &&
           rc_operator_form(a->site) == rc_operator_form(b->site) &&
           rc_operator_sizes(a->site) == rc_operator_sizes(b->site);
}

/* Going by how often the backward pass runs the operators that both runs have. */
void rc_pairing_detect_split(rc_track *track)
{
    rc_map calls[2] = {0};
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < track->graphs[side].vertices.count; i++) {
            const rc_vertex *vertex = rc_track_vertex(track, side, i);
            if (vertex->kind == RC_VERTEX_RESULT && vertex->site->phase == RC_PHASE_BACKWARD)
                ++*rc_map_at(&calls[side], rc_site_key(vertex->site));
        }
    }
    uint64_t shared = 0, repeated = 0;
    for (size_t i = 0; i < calls[0].capacity; i++) {
        const rc_map_entry *own = &calls[0].entries[i];
        uint64_t other = own->used ? rc_map_get(&calls[1], own->key) : 0;
        shared += other > 0;
        repeated += other && (other >= 2 * own->value || own->value >= 2 * other);
    }
    /* What follows the last step has no backward pass. */
    if (calls[0].count || track->has_other_ranks)
        track->is_split = track->has_other_ranks || 2 * repeated > shared;
    rc_map_clear(&calls[0]);
    rc_map_clear(&calls[1]);
}

static bool is_candidate(const rc_vertex *vertex)
{
    return vertex->has_sketch && (vertex->site->kind == RC_KERNEL || vertex->slot->written);
}

/* Each must be about the nearest to the other. Several may have one partner, as copies do. */
static void pair_nearest(const rc_track *track, const rc_neighbours neighbours[2], double widest)
{
    for (uint32_t i = 0; i < track->graphs[RC_OWN].vertices.count; i++) {
        const rc_vertex *own = rc_track_vertex(track, RC_OWN, i);
        double gap, back;
        if (own->bond || !is_candidate(own))
            continue;
        uint32_t other = rc_neighbours_nearest(&neighbours[RC_OTHER], &track->graphs[RC_OTHER], own, &gap);
        if (other == RC_NO_VERTEX || gap > widest)
            continue;
        /* A mask that is given is no counterpart of any computed table that has its size. */
        if (gap > CLOSE && (own->kind == RC_VERTEX_OUTSIDE) !=
                               (rc_track_vertex(track, RC_OTHER, other)->kind == RC_VERTEX_OUTSIDE))
            continue;
        rc_neighbours_nearest(&neighbours[RC_OWN], &track->graphs[RC_OWN],
                              rc_track_vertex(track, RC_OTHER, other), &back);
        if (gap <= 2 * back + RC_FLOAT32_ROUNDING)
            rc_track_pair(track, i, other, RC_BOND_NEAR);
    }
}

/* Whether two kernels take the same view of two values, which then have their elements in one order. */
static bool read_alike(const rc_track *track, const rc_vertex *readers[2], const rc_edge *edges[2])
{
    const rc_vertex *a = rc_track_vertex(track, RC_OWN, edges[0]->from),
                    *b = rc_track_vertex(track, RC_OTHER, edges[1]->from);
    if (edges[0]->slot != edges[1]->slot || a->bond || b->bond || !rc_vertices_fit(a, b))
        return false;
    return (edges[0]->is_whole && edges[1]->is_whole) ||
           (a->slot->layout == b->slot->layout &&
            edges[0]->offset - a->offset == edges[1]->offset - b->offset &&
            readers[0]->site->slots[edges[0]->slot].layout == readers[1]->site->slots[edges[1]->slot].layout);
}

static void pair_inputs(const rc_track *track)
{
    for (size_t i = track->graphs[RC_OWN].vertices.count; i--;) {
        const rc_vertex *own = rc_track_vertex(track, RC_OWN, (uint32_t)i);
        const rc_vertex *other = own->bond ? rc_track_vertex(track, RC_OTHER, own->partner) : NULL;
        if (!other || !(own->gap > 0) || own->edge_count != other->edge_count ||
            !rc_pairing_is_same_operator(own, other))
            continue;
        for (uint32_t e = 0; e < own->edge_count; e++) {
            const rc_edge *edges[2] = {&track->graphs[RC_OWN].edges.items[own->first_edge + e],
                                       &track->graphs[RC_OTHER].edges.items[other->first_edge + e]};
            if (read_alike(track, (const rc_vertex *[]){own, other}, edges))
                rc_track_pair(track, edges[0]->from, edges[1]->from, RC_BOND_GUESSED);
        }
    }
}

static uint64_t place_of(const rc_vertex *vertex)
{
    uint64_t place =
        rc_hash_mix(rc_hash_mix(rc_site_key(vertex->site), vertex->site->phase), vertex->at.operand);
    return rc_hash_mix(place, rc_operator_sizes(vertex->site));
}

/* The n-th call of one operator on one line, where both runs make as many. */
static void pair_twins(const rc_track *track)
{
    rc_map calls[2] = {0}, others = {0}, seen = {0};
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < track->graphs[side].vertices.count; i++) {
            const rc_vertex *vertex = rc_track_vertex(track, side, i);
            if (vertex->kind != RC_VERTEX_RESULT)
                continue;
            uint64_t place = place_of(vertex), call = (*rc_map_at(&calls[side], place))++;
            if (side == RC_OTHER)
                *rc_map_at(&others, rc_hash_mix(place, call)) = i;
        }
    }
    for (uint32_t i = 0; i < track->graphs[RC_OWN].vertices.count; i++) {
        const rc_vertex *own = rc_track_vertex(track, RC_OWN, i);
        if (own->kind != RC_VERTEX_RESULT)
            continue;
        uint64_t place = place_of(own), call = (*rc_map_at(&seen, place))++;
        if (own->bond || rc_map_get(&calls[0], place) != rc_map_get(&calls[1], place))
            continue;
        uint32_t twin = (uint32_t)rc_map_get(&others, rc_hash_mix(place, call));
        if (!rc_track_vertex(track, RC_OTHER, twin)->bond &&
            rc_vertices_fit(own, rc_track_vertex(track, RC_OTHER, twin)))
            rc_track_pair(track, i, twin, RC_BOND_GUESSED);
    }
    rc_map_clear(&calls[0]);
    rc_map_clear(&calls[1]);
    rc_map_clear(&others);
    rc_map_clear(&seen);
}

/* A copy of a paired value counts as paired, and its original as read by whatever reads the copy. */
static void share_between_copies(const rc_track *track, const rc_neighbours *neighbours)
{
    const rc_step_graph *graph = &track->graphs[RC_OTHER];
    for (rc_vertex *copy = graph->vertices.items;
         copy && copy < graph->vertices.items + graph->vertices.count; copy++) {
        double gap;
        if (!is_candidate(copy))
            continue;
        rc_vertex *original = &graph->vertices.items[rc_neighbours_nearest(neighbours, graph, copy, &gap)];
        original->feeds_optimizer |= copy->feeds_optimizer;
        copy->is_copy = original != copy && original->bond;
    }
}

void rc_pairing_complete(rc_track *track)
{
    rc_neighbours neighbours[2] = {0};
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < track->graphs[side].vertices.count; i++)
            if (is_candidate(rc_track_vertex(track, side, i)))
                rc_neighbours_add(&neighbours[side], &track->graphs[side], i);
        rc_neighbours_sort(&neighbours[side]);
    }
    pair_nearest(track, neighbours, CLOSE);
    pair_inputs(track);
    /* A piece of a batch has results that are like the whole one's, and not the same. */
    if (!track->is_split) {
        pair_nearest(track, neighbours, 1);
        pair_twins(track);
        pair_inputs(track);
    }
    share_between_copies(track, &neighbours[RC_OTHER]);
    rc_neighbours_clear(&neighbours[0]);
    rc_neighbours_clear(&neighbours[1]);
}
