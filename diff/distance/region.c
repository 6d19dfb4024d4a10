/* The kernels of each run that lie between a jump and the pairs before it, the likeliest culprit first.
 *
 * A fused kernel keeps its intermediates to itself, so nothing measured tells which of the operators that it
 * replaced went wrong. They are ranked by what is known of each. */
#include "diff/distance/track.h"
#include "diff/frameworks/operators.h"

#include <math.h>
#include <stdlib.h>

enum {
    REGION_LIMIT = 1 << 14, /* vertices that are looked at for one jump */
    KEPT_KERNELS = 24
};

typedef struct member {
    uint32_t vertex;
    int score;
} member;

typedef RC_ARRAY(member) members;

static int by_score(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->score != b->score ? RC_ORDER(b->score, a->score) : RC_ORDER(a->vertex, b->vertex);
}

static members gather(const rc_track *track, int side, uint32_t root)
{
    const rc_step_graph *graph = &track->graphs[side];
    members found = {0};
    rc_map seen = {0};
    RC_PUSH(&found, (member){root, 0});
    for (size_t next = 0; next < found.count && found.count < REGION_LIMIT; next++) {
        const rc_vertex *vertex = &graph->vertices.items[found.items[next].vertex];
        RC_EACH_EDGE (graph, vertex, edge) {
            const rc_vertex *input = &graph->vertices.items[edge->from];
            bool is_border = input->is_believed || (side == RC_OTHER && input->is_copy);
            if (!is_border && rc_map_add(&seen, edge->from))
                RC_PUSH(&found, (member){edge->from, 0});
        }
    }
    rc_map_clear(&seen);
    return found;
}

/* The vertices from which a near value was computed, with no pair between. */
static void find_vouched(const rc_step_graph *graph, const members *region, rc_map *vouched)
{
    uint32_t first = RC_NO_VERTEX;
    for (size_t i = 0; i < region->count; i++)
        first = region->items[i].vertex < first ? region->items[i].vertex : first;
    size_t end = (size_t)region->items[0].vertex + REGION_LIMIT;
    for (size_t i = end < graph->vertices.count ? end : graph->vertices.count; i-- > first;) {
        const rc_vertex *vertex = &graph->vertices.items[i];
        if (vertex->bond ? vertex->is_raised : !rc_map_find(vouched, i))
            continue;
        RC_EACH_EDGE (graph, vertex, edge)
            rc_map_add(vouched, edge->from);
    }
}

/* Notes the lines of a region's kernels, and with which real numbers each operator is called there. */
static void index_region(const rc_step_graph *graph, const members *region, rc_map *index)
{
    for (size_t i = 0; i < region->count; i++) {
        const rc_vertex *vertex = &graph->vertices.items[region->items[i].vertex];
        rc_map_add(index, rc_site_key(vertex->site));
        rc_map_add(index, rc_hash_mix_string(rc_hash_mix(rc_site_key(vertex->site), vertex->scalars),
                                             vertex->site->arguments));
    }
}

static int score(const rc_track *track, const rc_vertex *vertex, const rc_map *others, bool is_vouched)
{
    const rc_site *site = vertex->site;
    bool has_twin = rc_map_find(others, rc_site_key(site));
    bool has_equal_twin = rc_map_find(
        others, rc_hash_mix_string(rc_hash_mix(rc_site_key(site), vertex->scalars), site->arguments));
    /* It makes a constant, or a batch. */
    if (!vertex->drew && (!site->read_count || site->phase == RC_PHASE_DATA) && has_twin == has_equal_twin)
        return -8;
    if (track->is_split)
        return 8 * vertex->drew + 4 * rc_operator_mixes_samples(site) +
               2 * (!has_twin && site->phase == RC_PHASE_FORWARD);
    return 8 * vertex->drew + 6 * (has_twin && !has_equal_twin) - 3 * has_equal_twin - 4 * is_vouched +
           2 * !rc_operator_is_everyday(site);
}

static void keep_kernels(const rc_step_graph *graph, members *region, int side, rc_jump *jump)
{
    RC_SORT(region, by_score);
    uint64_t last = UINT64_MAX;
    for (size_t i = 0; i < region->count && jump->kernels[side].count < KEPT_KERNELS; i++) {
        const rc_vertex *vertex = &graph->vertices.items[region->items[i].vertex];
        if (vertex->kind == RC_VERTEX_RESULT && vertex->at.event != last)
            RC_PUSH(&jump->kernels[side], vertex->at);
        last = vertex->at.event;
    }
}

static int by_vertex(const void *left, const void *right)
{
    return RC_ORDER(((const member *)left)->vertex, ((const member *)right)->vertex);
}

/* Masks and tables of positions are built in many ways, so they often lack a partner without being wrong.
 * Those are the kernels that no large paired value feeds. */
static void demote_tables(const rc_step_graph *graph, members *region)
{
    uint64_t large = graph->vertices.items[region->items[0].vertex].count / 4;
    rc_map fed = {0};
    RC_SORT(region, by_vertex);
    for (size_t i = 0; i < region->count; i++) {
        const rc_vertex *vertex = &graph->vertices.items[region->items[i].vertex];
        RC_EACH_EDGE (graph, vertex, edge) {
            const rc_vertex *input = &graph->vertices.items[edge->from];
            if (rc_map_find(&fed, edge->from) ||
                ((input->is_believed || input->is_copy) && input->count >= large))
                rc_map_add(&fed, region->items[i].vertex);
        }
        region->items[i].score -= 3 * !rc_map_find(&fed, region->items[i].vertex);
    }
    rc_map_clear(&fed);
}

/* If the other's region holds the reference's very value, only what follows that is kept. */
static bool skip_equal_start(const rc_track *track, const rc_vertex *own, members *region)
{
    for (size_t i = 1; i < region->count; i++) {
        uint32_t index = region->items[i].vertex;
        const rc_vertex *equal = rc_track_vertex(track, RC_OTHER, index);
        if (equal->digest != own->digest || !rc_pairing_is_same_operator(own, equal) ||
            rc_track_vertex(track, RC_OTHER, region->items[0].vertex)->kind != RC_VERTEX_RESULT)
            continue;
        size_t kept = 0;
        for (size_t j = 0; j < region->count; j++)
            if (region->items[j].vertex > index)
                region->items[kept++] = region->items[j];
        region->count = kept;
        return true;
    }
    return false;
}

static rc_jump_kind kind_of(const rc_track *track, uint32_t index)
{
    const rc_vertex *vertex = rc_track_vertex(track, RC_OWN, index);
    if (vertex->kind == RC_VERTEX_OUTSIDE || vertex->kind == RC_VERTEX_OLD)
        return RC_JUMP_GIVEN;
    uint32_t original = rc_step_graph_original(&track->graphs[RC_OWN], index);
    return original != RC_NO_VERTEX && rc_track_vertex(track, RC_OWN, original)->bond ? RC_JUMP_OVERWRITTEN
                                                                                      : RC_JUMP_COMPUTED;
}

void rc_region_describe(const rc_track *track, uint32_t vertex, rc_jump *jump)
{
    const rc_step_graph *graphs = track->graphs;
    uint32_t partner = rc_track_vertex(track, RC_OWN, vertex)->partner,
             original = rc_step_graph_original(&graphs[RC_OTHER], partner);
    members regions[2] = {gather(track, RC_OWN, vertex),
                          gather(track, RC_OTHER, original == RC_NO_VERTEX ? partner : original)};
    rc_map indices[2] = {0}, vouched = {0};
    jump->kind = kind_of(track, vertex);
    jump->goes_further = skip_equal_start(track, rc_track_vertex(track, RC_OWN, vertex), &regions[RC_OTHER]);
    jump->floor = RC_LEAST_JUMP;
    find_vouched(&graphs[RC_OWN], &regions[RC_OWN], &vouched);
    for (int side = 0; side < 2; side++)
        index_region(&graphs[side], &regions[side], &indices[side]);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < regions[side].count; i++) {
            member *one = &regions[side].items[i];
            const rc_vertex *inside = rc_track_vertex(track, side, one->vertex);
            one->score = score(track, inside, &indices[!side],
                               side == RC_OWN && i && rc_map_find(&vouched, one->vertex));
            if (side == RC_OTHER)
                continue;
            jump->floor = fmax(jump->floor, 2 * rc_vertex_summing_error(inside));
            if (inside->kind == RC_VERTEX_RESULT && inside->site->flags & RC_OPERATOR_COLLECTIVE)
                jump->kind = RC_JUMP_EXCHANGED;
            if (jump->is_audit)
                jump->gap_in =
                    fmax(jump->gap_in, inside->kind == RC_VERTEX_RESULT || inside->kind == RC_VERTEX_VIEW
                                           ? inside->rounding
                                           : inside->expected);
            if (inside->kind == RC_VERTEX_OUTSIDE && !inside->bond && !track->is_split &&
                !(inside->site->flags & RC_OPERATOR_GENERATED)) {
                jump->stranger = inside->at;
                jump->has_stranger = true;
            }
        }
        if (!track->is_split)
            demote_tables(&graphs[side], &regions[side]);
        keep_kernels(&graphs[side], &regions[side], side, jump);
    }
    for (int side = 0; side < 2; side++) {
        free(regions[side].items);
        rc_map_clear(&indices[side]);
    }
    rc_map_clear(&vouched);
}
