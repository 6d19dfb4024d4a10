#include "diff/walk/loaders.h"

enum {
    SEARCHED_EVENTS = 256 /* before the data came in: a read-back much further back belongs to other data */
};

static bool previous_readback(rc_run *run, rc_ref *at, uint64_t first, rc_node *found)
{
    while (at->event > first) {
        *found = rc_run_node(run, at->process, --at->event);
        if (found->site->kind == RC_READBACK && found->site->read_count &&
            found->site->phase == RC_PHASE_DATA)
            return true;
    }
    return false;
}

/* Goes back from two kernels for as long as the read-backs before them are on the same lines, to the
 * earliest that differ. */
static bool find_differing_readback(const rc_differ *differ, rc_pair at, rc_pair *found)
{
    uint64_t first[2];
    bool any = false;
    RC_EACH_SIDE (side) {
        first[side] = at.at[side].event > SEARCHED_EVENTS ? at.at[side].event - SEARCHED_EVENTS : 0;
        at.at[side].operand = 0;
    }
    for (rc_node a, b; previous_readback(differ->runs[0], &at.at[0], first[0], &a) &&
                       previous_readback(differ->runs[1], &at.at[1], first[1], &b) &&
                       rc_site_key(a.site) == rc_site_key(b.site);) {
        if (a.event->operands[0].digest != b.event->operands[0].digest) {
            *found = at;
            any = true;
        }
    }
    return any;
}

static bool replace_with_draw(rc_differ *differ, rc_candidate *candidate, bool in_place)
{
    rc_candidates found = rc_walk(differ, true, candidate->step);
    bool replaced = found.count && found.items[0].relation == RC_SAME_OPERATOR &&
                    (in_place || rc_candidate_order(&found.items[0], candidate) < 0);
    if (replaced) {
        uint64_t step = in_place ? candidate->step : found.items[0].step; /* a worker counts no steps */
        *candidate = found.items[0];
        candidate->step = step;
    }
    free(found.items);
    return replaced;
}

void rc_loaders_look_behind(rc_differ *differ, rc_candidate *candidate)
{
    bool in_worker[2];
    RC_EACH_SIDE (side)
        in_worker[side] =
            rc_process_is_loader(rc_run_process(differ->runs[side], candidate->named.at[side].process));
    if ((in_worker[0] && in_worker[1] && replace_with_draw(differ, candidate, false)) ||
        (!in_worker[0] && !in_worker[1]))
        return;
    rc_mismatch mismatch = {.incidental = true};
    if (!find_differing_readback(differ, candidate->named, &mismatch.pair))
        return;
    rc_differ nested = *differ;
    nested.mismatches.items = &mismatch;
    nested.mismatches.count = 1;
    replace_with_draw(&nested, candidate, true);
}
