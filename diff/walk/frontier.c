#include "diff/walk/frontier.h"

/* A lead that has crossed into another process waits until the first process is done. */
static bool comes_before(const rc_lead *a, const rc_lead *b)
{
    return a->hops != b->hops ? a->hops < b->hops : a->time > b->time;
}

static uint64_t reading_time(const rc_lead *lead)
{
    const rc_pair *reads = lead->hops ? &lead->anchor : &lead->readers;
    return reads->at[0].event + reads->at[1].event;
}

void rc_frontier_push(rc_frontier *frontier, const rc_lead *lead)
{
    /* Of several reads that lead to the same writes, the earliest is the one to name. */
    uint64_t *earliest = rc_map_at(&frontier->waiting, lead->key);
    if (*earliest && *earliest <= reading_time(lead) + 1)
        return;
    *earliest = reading_time(lead) + 1;
    RC_PUSH(&frontier->heap, *lead);
    rc_lead *heap = frontier->heap.items;
    size_t at = frontier->heap.count - 1;
    for (; at && comes_before(lead, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *lead;
}

static rc_lead remove_first(rc_frontier *frontier)
{
    rc_lead *heap = frontier->heap.items, first = heap[0], last = heap[--frontier->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < frontier->heap.count; at = child) {
        child += child + 1 < frontier->heap.count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

bool rc_frontier_pop(rc_frontier *frontier, rc_lead *lead)
{
    while (frontier->heap.count) {
        *lead = remove_first(frontier);
        if (rc_map_get(&frontier->waiting, lead->key) == reading_time(lead) + 1) {
            rc_map_remove(&frontier->waiting, lead->key);
            return true;
        }
    }
    return false;
}

void rc_frontier_clear(rc_frontier *frontier)
{
    free(frontier->heap.items);
    rc_map_clear(&frontier->waiting);
}
