#include "diff/walk/candidates.h"

#include "trace/hash.h"

enum {
    COUNTED_LIMIT = 1 << 20 /* bounds the memory; past it, an instance may be counted twice */
};

int rc_candidate_order(const void *left, const void *right)
{
    const rc_candidate *a = left, *b = right;
    int order = RC_ORDER(a->weak, b->weak);
    order = order ? order : RC_ORDER(a->step, b->step);
    order = order ? order : RC_ORDER(a->order[0], b->order[0]);
    order = order ? order : RC_ORDER(a->order[1], b->order[1]);
    order = order ? order : RC_ORDER(a->relation, b->relation);
    order = order ? order
                  : RC_ORDER(a->named.at[0].operand + a->named.at[1].operand,
                             b->named.at[0].operand + b->named.at[1].operand);
    return order ? order : RC_ORDER(a->rank, b->rank);
}

/* Data that differs is one origin however many kernels read it, so its kind is where it came from. */
static void describe_read(rc_run *run, rc_ref at, uint64_t *kind, uint64_t *instance)
{
    const rc_event *event = rc_run_follow(run, &at).event;
    const rc_operand *read = &event->operands[at.operand];
    rc_ref source = read->writer_count ? read->writers[read->writer_count - 1] : at;
    *kind += rc_site_key(rc_run_follow(run, &source).site);
    *instance += rc_hash_mix(rc_hash_mix(at.process, read->buffer), event->step);
}

/* Both are sums over the sides, so that swapping the runs changes nothing. */
static void classify(const rc_differ *differ, rc_candidate *candidate, uint64_t *kind, uint64_t *instance)
{
    rc_node nodes[2];
    RC_EACH_SIDE (side) {
        nodes[side] = rc_differ_node(differ, side, &candidate->named.at[side]);
        if (candidate->relation == RC_DIFFERENT_READ) {
            describe_read(differ->runs[side], candidate->named.at[side], kind, instance);
        } else if (candidate->relation != RC_EXTRA_WORK || side == candidate->culprit) {
            *kind += rc_site_key(nodes[side].site);
            *instance += rc_hash_mix(nodes[side].process, nodes[side].index);
        }
    }
    /* Every later draw inherits the generator's state. */
    if (candidate->relation == RC_SAME_OPERATOR && nodes[0].event->drew && nodes[1].event->drew &&
        nodes[0].event->draw.before != nodes[1].event->draw.before)
        *kind = 0;
    *kind = rc_hash_mix(*kind, (uint64_t)candidate->relation << 1 | candidate->weak);
}

void rc_candidates_add(rc_candidate_set *set, const rc_differ *differ, rc_candidate candidate)
{
    uint64_t kind = 0, instance = 0;
    classify(differ, &candidate, &kind, &instance);
    if (set->counted.count > COUNTED_LIMIT)
        rc_map_clear(&set->counted);
    candidate.count = rc_map_add(&set->counted, rc_hash_mix(kind, instance));
    uint64_t *index = rc_map_at(&set->by_kind, kind);
    if (!*index) {
        RC_PUSH(&set->list, candidate);
        *index = set->list.count;
        return;
    }
    rc_candidate *kept = &set->list.items[*index - 1];
    candidate.count = kept->count += candidate.count;
    if (rc_candidate_order(&candidate, kept) < 0)
        *kept = candidate;
}

/* Of the line that a candidate's kernel has in this role, or 0. */
static uint64_t line_of(const rc_differ *differ, rc_candidate candidate, rc_line_role role)
{
    const rc_line *line = rc_site_line(rc_differ_node(differ, 0, &candidate.named.at[0]).site, role);
    rc_differ_trim(differ);
    return line ? rc_hash_mix_string(line->number, line->file) : 0;
}

/* An operator's gradient is computed with the operator's own arguments, so a wrong one shows there again. */
static void drop_repeats_in_backward(rc_candidates *sorted, const rc_differ *differ)
{
    rc_map blamed = {0};
    size_t kept = 0;
    for (size_t i = 0; i < sorted->count; i++) {
        rc_candidate candidate = sorted->items[i];
        uint64_t forward = line_of(differ, candidate, RC_LINE_FORWARD);
        if (!forward && candidate.relation == RC_SAME_OPERATOR)
            rc_map_add(&blamed, line_of(differ, candidate, RC_LINE_USER));
        if (!forward || !candidate.inherits || !rc_map_find(&blamed, forward))
            sorted->items[kept++] = candidate;
    }
    sorted->count = kept;
    rc_map_clear(&blamed);
}

rc_candidates rc_candidates_take(rc_candidate_set *set, const rc_differ *differ)
{
    rc_candidates list = set->list;
    RC_SORT(&list, rc_candidate_order);
    while (list.count && !list.items[0].weak && list.items[list.count - 1].weak)
        list.count--;
    drop_repeats_in_backward(&list, differ);
    rc_map_clear(&set->by_kind);
    rc_map_clear(&set->counted);
    *set = (rc_candidate_set){0};
    return list;
}
