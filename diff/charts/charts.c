#include "diff/charts/charts.h"

#include "diff/charts/curves.h"
#include "diff/charts/spread.h"

static rc_axis axis_of_steps(const rc_differ *differ)
{
    uint64_t first = UINT64_MAX, last = 0;
    RC_EACH_SIDE (side) {
        const rc_run *run = differ->runs[side];
        for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
            uint64_t start = rc_run_part_of(run, i)->first_step;
            uint64_t end = rc_process_pairs_step(differ, side, i, start + rc_run_process(run, i)->steps);
            first = start < first ? start : first;
            last = end > last ? end : last;
        }
    }
    return rc_axis_over(first < last ? first : last, last);
}

/* Process pairs are in the order of their ranks, and within one rank those that train come first. */
static const rc_process_pair *choose_process_pair(const rc_differ *differ, const rc_origin *origin)
{
    for (size_t i = 0; origin && i < differ->process_pairs.count; i++) {
        const rc_process_pair *process_pair = &differ->process_pairs.items[i];
        if (origin->relation != RC_UNRECORDED && process_pair->process[0] == origin->sides[0].at.process)
            return process_pair;
    }
    for (size_t i = 0; origin && i < differ->process_pairs.count; i++)
        if (differ->process_pairs.items[i].rank == origin->rank)
            return &differ->process_pairs.items[i];
    return differ->process_pairs.count ? differ->process_pairs.items : NULL;
}

bool rc_charts_trace(rc_run *a, rc_run *b, const rc_finding *finding, rc_chart_data *chart_data,
                     rc_error *error)
{
    /* The processes pair as they did for the verdict. What that has to say is in the finding already. */
    rc_finding unheard = {0};
    rc_differ differ = {.runs = {a, b}, .finding = &unheard};
    rc_process_pairs_form(&differ);
    const rc_process_pair *process_pair =
        choose_process_pair(&differ, finding->origins.count ? finding->origins.items : NULL);
    *chart_data = (rc_chart_data){.axis = axis_of_steps(&differ)};
    rc_curves_trace(&differ, process_pair ? process_pair->rank : 0, chart_data);
    if (process_pair) {
        rc_spread_trace(&differ, process_pair, finding, &chart_data->spread);
        rc_spread_trace_shares(&differ, process_pair, &chart_data->axis, &chart_data->spread);
    }
    rc_process_pairs_clear(&differ);
    rc_finding_clear(&unheard);
    return rc_run_check(a, error) && rc_run_check(b, error);
}
