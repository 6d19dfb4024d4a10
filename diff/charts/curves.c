/* Turns the chosen quantities into curves. Both runs are read in step, so each gap is between two values of
 * the same step however many of them share a bin. One pass over the outcomes for each curve. */
#include "diff/charts/curves.h"

#include "trace/hash.h"

#include <math.h>

/* One run's points of one curve. */
typedef struct cursor {
    const rc_differ *differ;
    int side;
    uint32_t strand;
    rc_readings readings;
    rc_reading ahead;
    bool has_ahead;
    uint64_t taken;
} cursor;

static void look_ahead(cursor *at)
{
    do
        at->has_ahead = rc_readings_next(&at->readings, &at->ahead);
    while (at->has_ahead && at->ahead.strand != at->strand);
}

static uint64_t position_ahead(const cursor *at, const rc_curve *curve)
{
    return curve->by_reading
               ? at->taken
               : rc_process_pairs_step(at->differ, at->side, at->readings.process, at->ahead.outcome.step);
}

static double take_point(cursor *at, rc_curve *curve, uint64_t position)
{
    long double sum = 0;
    uint64_t count = 0;
    for (; at->has_ahead && position_ahead(at, curve) == position; look_ahead(at)) {
        sum += at->ahead.outcome.value;
        count++;
        at->taken++;
    }
    curve->averaged |= count > 1;
    double value = (double)(sum / count);
    rc_bin_add(&curve->values[at->side][rc_axis_bin(&curve->axis, position)], position, value);
    curve->points[at->side]++;
    curve->last[at->side] = (rc_point){position, value};
    return value;
}

static void add_gap(rc_curve *curve, uint64_t position, double a, double b)
{
    bool same = a == b || (isnan(a) && isnan(b));
    rc_point gap = {position, same ? 0 : isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY};
    rc_bin_add(&curve->gaps[rc_axis_bin(&curve->axis, position)], position, gap.value);
    curve->pairs++;
    if (!same && !curve->differing++)
        curve->first_gap = gap;
    if (gap.value > curve->widest_gap.value)
        curve->widest_gap = gap;
}

static void draw(const rc_differ *differ, const rc_quantity *quantity, rc_curve *curve)
{
    cursor at[2];
    RC_EACH_SIDE (side) {
        const rc_quantity_side *own = &quantity->sides[side];
        at[side] = (cursor){.differ = differ,
                            .side = side,
                            .strand = own->first.strand,
                            .readings = {.run = differ->runs[side],
                                         .process = own->process,
                                         .next = own->start,
                                         .end = own->count ? own->end : 0,
                                         .key = &own->first.outcome.key}};
        look_ahead(&at[side]);
    }
    while (at[0].has_ahead || at[1].has_ahead) {
        uint64_t ahead[2];
        RC_EACH_SIDE (side)
            ahead[side] = at[side].has_ahead ? position_ahead(&at[side], curve) : UINT64_MAX;
        int first = !at[0].has_ahead || ahead[1] < ahead[0];
        bool is_pair = at[!first].has_ahead && ahead[0] == ahead[1];
        double value = take_point(&at[first], curve, ahead[first]);
        if (is_pair)
            add_gap(curve, ahead[0], value, take_point(&at[1], curve, ahead[1]));
    }
    RC_EACH_SIDE (side)
        rc_readings_clear(&at[side].readings);
}

static void add_curve(const rc_differ *differ, const rc_quantity *quantity, rc_chart_data *chart_data)
{
    RC_RESERVE(&chart_data->curves, chart_data->curves.count + 1);
    rc_curve *curve = memset(&chart_data->curves.items[chart_data->curves.count++], 0, sizeof *curve);
    curve->site = quantity->site;
    curve->writer = quantity->writer;
    curve->rank = quantity->rank;
    curve->strand = quantity->strand;
    curve->shares_line = quantity->shares_line;
    curve->is_loss = quantity->is_loss;
    uint64_t most = 0;
    bool in_one_step = true;
    RC_EACH_SIDE (side) {
        const rc_quantity_side *own = &quantity->sides[side];
        most = own->count > most ? own->count : most;
        in_one_step &= !own->count || own->first.outcome.step == own->last_step;
    }
    curve->by_reading = in_one_step && most > 1;
    curve->axis = curve->by_reading ? rc_axis_over(0, most - 1) : chart_data->axis;
    draw(differ, quantity, curve);
}

void rc_curves_trace(const rc_differ *differ, uint64_t rank, rc_chart_data *chart_data)
{
    rc_quantities all = rc_quantities_list(differ, rank, &chart_data->bundled);
    bool *drawn = rc_memory_new(all.count, sizeof *drawn);
    rc_map places = {0};
    /* Each quantity is shown once before any is shown again for another rank. */
    for (int again = 0; again < 2; again++) {
        for (size_t i = 0; i < all.count && chart_data->curves.count < RC_CURVE_LIMIT; i++) {
            const rc_quantity *quantity = &all.items[i];
            uint64_t place = rc_hash_mix(rc_site_key(quantity->site), quantity->strand);
            if (drawn[i] || !(rc_map_add(&places, place) || again))
                continue;
            drawn[i] = true;
            add_curve(differ, quantity, chart_data);
        }
    }
    chart_data->more_curves = all.count - chart_data->curves.count;
    rc_map_clear(&places);
    free(drawn);
    free(all.items);
}
