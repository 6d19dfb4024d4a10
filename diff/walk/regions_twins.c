/* Finds kernels in two regions that do the same job. */
#include "diff/frameworks/operators.h"
#include "diff/walk/regions_inside.h"
#include "trace/hash.h"

enum {
    TWIN_TRIES = 64 /* for one kernel, so that a region of many like kernels does not take quadratic time */
};

static uint64_t twin_key(const rc_regions *regions, int side, rc_ref at)
{
    rc_node node = rc_regions_node(regions, side, at);
    uint64_t age = regions->sides[side].step - node.event->step;
    return rc_hash_mix(rc_hash_mix(rc_operator_form(node.site), rc_operator_sizes(node.site)), age);
}

/* Whether the other run has this kernel's own operator on its line, or has fused that line. */
static bool has_counterpart(rc_regions *regions, int side, const rc_node nodes[2])
{
    const rc_site *site = nodes[side].site;
    const rc_step_index *other =
        rc_regions_index_step(regions, !side, nodes[!side].process, nodes[!side].event->step);
    bool both_eager = !rc_site_line(site, RC_LINE_FUSED) && !rc_site_line(nodes[!side].site, RC_LINE_FUSED);
    return rc_map_find(&other->sites, rc_site_key(site)) ||
           (both_eager && site->line_count && rc_map_find(&other->fused_lines, rc_line_key(&site->lines[0])));
}

static bool has_equal_input(const rc_node nodes[2])
{
    const rc_operand *a = nodes[0].event->operands, *b = nodes[1].event->operands;
    for (uint32_t i = 0; i < nodes[0].site->read_count && i < nodes[1].site->read_count; i++)
        if (a[i].sight == RC_SEEN && b[i].sight == RC_SEEN && a[i].digest == b[i].digest)
            return true;
    return false;
}

static bool are_twins(rc_regions *regions, rc_pair pair, bool are_roots)
{
    rc_node nodes[2] = {rc_regions_node(regions, 0, pair.at[0]), rc_regions_node(regions, 1, pair.at[1])};
    const rc_site *a = nodes[0].site, *b = nodes[1].site;
    if (a->line_key == b->line_key || rc_site_was_fused_from(a, b) || rc_site_was_fused_from(b, a))
        return true;
    return (are_roots || has_equal_input(nodes)) && !has_counterpart(regions, 0, nodes) &&
           !has_counterpart(regions, 1, nodes);
}

/* Among the kernels of the last `steps` steps. */
static bool find_twins(rc_regions *regions, uint64_t steps, rc_pair *twins)
{
    const rc_ref_list *a = &regions->found.kernels[0], *b = &regions->found.kernels[1];
    rc_map first = {0}; /* by key, 1 + the index of B's first such kernel; `next` links the rest */
    size_t *next = rc_memory_new(b->count, sizeof *next);
    for (size_t j = b->count; j--;) {
        uint64_t *head = rc_map_at(&first, twin_key(regions, 1, b->items[j]));
        next[j] = *head;
        *head = j + 1;
    }
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < a->count; i++) {
        if (steps != UINT64_MAX &&
            regions->sides[0].step - rc_regions_node(regions, 0, a->items[i]).event->step >= steps)
            continue;
        size_t j = rc_map_get(&first, twin_key(regions, 0, a->items[i]));
        for (int tries = 0; j && tries < TWIN_TRIES; j = next[j - 1], tries++) {
            rc_pair pair = {{a->items[i], b->items[j - 1]}};
            if (pair.at[0].event + pair.at[1].event >= earliest)
                break;
            if (are_twins(regions, pair, i + 1 == a->count && j == b->count)) {
                earliest = pair.at[0].event + pair.at[1].event;
                *twins = pair;
            }
        }
    }
    rc_map_clear(&first);
    free(next);
    return earliest != UINT64_MAX;
}

/* In a step that the limit has cut into, the first of several like layers may be another in each region. */
bool rc_regions_twins(rc_regions *regions, rc_pair *twins)
{
    uint64_t a = regions->sides[0].whole_steps, b = regions->sides[1].whole_steps, whole = a < b ? a : b;
    return (whole != UINT64_MAX && find_twins(regions, whole, twins)) ||
           find_twins(regions, UINT64_MAX, twins);
}
