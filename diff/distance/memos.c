/* Carries what is known of a value into the later steps that read it. */
#include "diff/distance/track.h"

static uint64_t place_in_memory(const rc_vertex *vertex)
{
    return rc_hash_mix(vertex->buffer, vertex->offset);
}

const rc_memo *rc_memos_find(const rc_track *track, const rc_vertex *vertex)
{
    uint64_t index = vertex->kind == RC_VERTEX_OLD ? rc_map_get(&track->memo_of, place_in_memory(vertex)) : 0;
    const rc_memo *memo = index ? &track->memos.items[index - 1] : NULL;
    return memo && memo->event == vertex->at.event ? memo : NULL;
}

void rc_memos_recall(rc_track *track)
{
    for (uint32_t i = 0; i < track->graphs[RC_OWN].vertices.count; i++) {
        const rc_memo *memo = rc_memos_find(track, rc_track_vertex(track, RC_OWN, i));
        uint32_t partner = memo && memo->is_paired
                               ? rc_step_graph_find(&track->graphs[RC_OTHER], memo->partner)
                               : RC_NO_VERTEX;
        if (partner != RC_NO_VERTEX)
            rc_track_pair(track, i, partner, RC_BOND_ROLE);
    }
}

/* `pair` is the vertex whose partner and level count: the value's own, or that of its place in the state. */
static void keep(rc_track *track, const rc_vertex *value, const rc_vertex *pair, uint32_t partner)
{
    uint64_t *index = rc_map_at(&track->memo_of, place_in_memory(value));
    if (!*index) {
        RC_PUSH(&track->memos, (rc_memo){0});
        *index = track->memos.count;
    }
    rc_memo *memo = &track->memos.items[*index - 1];
    *memo = (rc_memo){.event = value->at.event,
                      .trains = value->trains,
                      .level = pair->level,
                      .is_paired = partner != RC_NO_VERTEX && rc_jumps_is_trusted(track, pair)};
    if (memo->is_paired)
        memo->partner = rc_track_vertex(track, RC_OTHER, partner)->at;
}

void rc_memos_keep(rc_track *track)
{
    const rc_step_graph *graph = &track->graphs[RC_OWN];
    for (uint32_t i = 0; i < graph->vertices.count; i++) {
        const rc_vertex *vertex = &graph->vertices.items[i];
        if (vertex->kind == RC_VERTEX_RESULT && rc_map_find(&track->lasting[RC_OWN], rc_ref_key(vertex->at)))
            keep(track, vertex, vertex, vertex->partner);
    }
    for (uint32_t i = graph->first_state; i - graph->first_state < graph->state_count; i++) {
        const rc_vertex *state = &graph->vertices.items[i];
        bool is_copy = state->bond && rc_step_graph_original(graph, i) != RC_NO_VERTEX;
        RC_EACH_EDGE (graph, state, edge) {
            const rc_vertex *write = &graph->vertices.items[edge->from];
            if (is_copy)
                keep(track, write, state, rc_step_graph_original(&track->graphs[RC_OTHER], state->partner));
            else if (write->kind == RC_VERTEX_RESULT)
                keep(track, write, write, write->partner);
        }
    }
}
