#include "diff/charts/chart_data.h"

#include "diff/charts/curves.h"
#include "diff/charts/spread.h"

#include <math.h>

rc_axis rc_axis_over(uint64_t first, uint64_t last)
{
    uint64_t width = (last - first) / RC_BIN_LIMIT + 1;
    return (rc_axis){first, last, width, (last - first) / width + 1};
}

size_t rc_axis_bin(const rc_axis *axis, uint64_t position)
{
    return position < axis->first  ? 0
           : position > axis->last ? axis->bins - 1
                                   : (position - axis->first) / axis->width;
}

void rc_bin_add(rc_bin *bin, uint64_t position, double value)
{
    bin->first = bin->count || bin->wild ? bin->first : position;
    bin->last = position;
    if (!isfinite(value)) {
        bin->wild++;
    } else if (!bin->count++) {
        bin->low = bin->mean = bin->high = value;
    } else {
        bin->low = value < bin->low ? value : bin->low;
        bin->high = value > bin->high ? value : bin->high;
        bin->mean += value / (double)bin->count - bin->mean / (double)bin->count;
    }
}

static rc_axis axis_of_steps(const rc_differ *differ)
{
    uint64_t first = UINT64_MAX, last = 0;
    RC_EACH_SIDE (side) {
        const rc_run *run = differ->runs[side];
        for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
            uint64_t start = rc_run_part_of(run, i)->first_step;
            uint64_t end = rc_teams_step(differ, side, i, start + rc_run_process(run, i)->steps);
            first = start < first ? start : first;
            last = end > last ? end : last;
        }
    }
    return rc_axis_over(first < last ? first : last, last);
}

/* Teams are in the order of their ranks, and within one rank those that train come first. */
static const rc_team *choose_team(const rc_differ *differ, const rc_origin *origin)
{
    for (size_t i = 0; origin && i < differ->teams.count; i++) {
        const rc_team *team = &differ->teams.items[i];
        if (origin->relation != RC_UNRECORDED && team->process[0] == origin->sides[0].at.process)
            return team;
    }
    for (size_t i = 0; origin && i < differ->teams.count; i++)
        if (differ->teams.items[i].rank == origin->rank)
            return &differ->teams.items[i];
    return differ->teams.count ? differ->teams.items : NULL;
}

bool rc_course_trace(rc_run *a, rc_run *b, const rc_finding *finding, rc_course *course, rc_error *error)
{
    /* The processes pair as they did for the verdict. What that has to say is in the finding already. */
    rc_finding unheard = {0};
    rc_differ differ = {.runs = {a, b}, .finding = &unheard};
    rc_teams_form(&differ);
    const rc_team *team = choose_team(&differ, finding->origins.count ? finding->origins.items : NULL);
    *course = (rc_course){.axis = axis_of_steps(&differ)};
    rc_curves_trace(&differ, team ? team->rank : 0, course);
    if (team) {
        rc_spread_trace(&differ, team, finding, &course->spread);
        rc_spread_trace_shares(&differ, team, &course->axis, &course->spread);
    }
    rc_teams_clear(&differ);
    rc_finding_clear(&unheard);
    return rc_run_check(a, error) && rc_run_check(b, error);
}

void rc_course_clear(rc_course *course)
{
    for (size_t i = 0; i < course->spread.rows.count; i++) {
        free(course->spread.rows.items[i].name);
        free(course->spread.rows.items[i].last_name);
    }
    free(course->spread.rows.items);
    free(course->curves.items);
    *course = (rc_course){0};
}
