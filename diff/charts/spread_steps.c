/* A difference usually reaches everything within a step or two. So the steps around the origin are taken one
 * by one, and the later ones at growing distances. Without an origin they are evenly spaced. */
#include "diff/charts/spread.h"

enum {
    STEPS_AFTER_ORIGIN = 4 /* that are taken one by one */
};

static void add_step(rc_spread *spread, uint64_t step)
{
    if (spread->step_count < RC_SPREAD_COLUMNS &&
        (!spread->step_count || step > spread->steps[spread->step_count - 1]))
        spread->steps[spread->step_count++] = step;
}

void rc_spread_choose_steps(const rc_differ *differ, const rc_process_pair *process_pair,
                            const rc_finding *finding, rc_spread *spread)
{
    uint64_t first = finding->first_step, end = UINT64_MAX;
    RC_EACH_SIDE (side) {
        const rc_run *run = differ->runs[side];
        uint32_t process = process_pair->process[side];
        uint64_t own = rc_run_part_of(run, process)->first_step + rc_run_process(run, process)->steps;
        uint64_t shared = rc_process_pairs_step(differ, side, process, own);
        end = shared < end ? shared : end;
    }
    if (end < first)
        return;
    uint64_t last = end > first ? end - 1 : first;
    if (!finding->origins.count) {
        for (uint64_t i = 0; i < RC_SPREAD_COLUMNS; i++)
            add_step(spread, first + (last - first) * i / (RC_SPREAD_COLUMNS - 1));
        return;
    }
    uint64_t origin = finding->origins.items[0].step;
    add_step(spread, origin > first ? origin - 1 : origin);
    add_step(spread, origin);
    for (uint64_t distance = 1; origin + distance < last && spread->step_count + 1 < RC_SPREAD_COLUMNS;) {
        add_step(spread, origin + distance);
        /* The smallest factor with which the remaining columns come near the last step. */
        uint64_t factor = 1;
        for (double reach = 0; distance >= STEPS_AFTER_ORIGIN && reach < (double)(last - origin);) {
            reach = (double)distance;
            /* By an eighth, so that a very long run takes few tries. */
            factor += 1 + factor / 8;
            for (size_t i = spread->step_count; i < RC_SPREAD_COLUMNS; i++)
                reach *= (double)factor;
        }
        distance = factor > 1 ? distance * factor : distance + 1;
    }
    add_step(spread, last);
}
