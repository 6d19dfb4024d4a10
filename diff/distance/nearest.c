#include "diff/distance/nearest.h"

#include <math.h>
#include <stdlib.h>

enum {
    SEARCH_LIMIT = 256 /* in each direction, which keeps a run of one long step from costing its square */
};

static rc_neighbour neighbour_of(const rc_vertex *vertex, uint32_t index)
{
    double sum = 0;
    for (size_t i = 0; i < RC_SKETCH_SUMS; i++)
        sum += vertex->sketch.sums[i];
    return (rc_neighbour){vertex->count, isfinite(sum) ? sum / 4 : 0, index};
}

static int by_position(const void *left, const void *right)
{
    const rc_neighbour *a = left, *b = right;
    return a->count != b->count         ? RC_ORDER(a->count, b->count)
           : a->position != b->position ? RC_ORDER(a->position, b->position)
                                        : RC_ORDER(a->vertex, b->vertex);
}

static uint64_t digest_key(const rc_vertex *vertex)
{
    return rc_hash_mix(vertex->digest, vertex->slot->dtype);
}

void rc_neighbours_add(rc_neighbours *neighbours, const rc_step_graph *graph, uint32_t vertex)
{
    const rc_vertex *added = &graph->vertices.items[vertex];
    uint64_t *earliest = added->has_sketch ? rc_map_at(&neighbours->by_digest, digest_key(added)) : NULL;
    if (earliest && !*earliest) {
        *earliest = (uint64_t)vertex + 1;
        RC_PUSH(&neighbours->list, neighbour_of(added, vertex));
    }
}

void rc_neighbours_sort(rc_neighbours *neighbours)
{
    RC_SORT(&neighbours->list, by_position);
}

void rc_neighbours_clear(rc_neighbours *neighbours)
{
    free(neighbours->list.items);
    rc_map_clear(&neighbours->by_digest);
    *neighbours = (rc_neighbours){0};
}

/* Unrelated sketches of 16 sums come within 0.5 of each other a few times in a million. Fewer numbers meet by
 * chance more often. */
static double widest_gap(uint64_t count)
{
    return count >= RC_SKETCH_SUMS ? 0.5 : pow(1e-4, 1.0 / (double)(count + !count));
}

uint32_t rc_neighbours_nearest(const rc_neighbours *neighbours, const rc_step_graph *graph,
                               const rc_vertex *to, double *gap)
{
    uint32_t best = (uint32_t)rc_map_get(&neighbours->by_digest, digest_key(to)) - 1;
    *gap = 0;
    if (best != RC_NO_VERTEX)
        return best;
    const rc_neighbour *list = neighbours->list.items, wanted = neighbour_of(to, 0);
    size_t low = 0, high = neighbours->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_position(&list[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *gap = widest_gap(to->count);
    double reach = 2 * sqrt(to->sketch.squares); /* the larger norm is at most this, at such a gap */
    for (size_t turn = 0, open = 3; open && turn < 2 * SEARCH_LIMIT; turn++) {
        size_t direction = turn % 2, at = direction ? low - 1 - turn / 2 : low + turn / 2;
        if (!(open >> direction & 1) || at >= neighbours->list.count || list[at].count != to->count ||
            fabs(list[at].position - wanted.position) > *gap * reach) {
            open &= ~((size_t)1 << direction);
            continue;
        }
        double found = rc_sketch_gap(&to->sketch, &graph->vertices.items[list[at].vertex].sketch);
        if (found < *gap) {
            *gap = found;
            best = list[at].vertex;
        }
    }
    return best;
}
