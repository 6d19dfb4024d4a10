#include "diff/series.h"

static int by_place_and_time(const void *left, const void *right)
{
    const rc_sample *a = left, *b = right;
    int order = RC_ORDER(a->key, b->key);
    order = order ? order : RC_ORDER(a->step, b->step);
    order = order ? order : RC_ORDER(a->at.process, b->at.process);
    order = order ? order : RC_ORDER(a->at.event, b->at.event);
    return order ? order : RC_ORDER(a->at.operand, b->at.operand);
}

static uint64_t key_of(const rc_sample *sample)
{
    return sample->key;
}

static uint64_t step_of(const rc_sample *sample)
{
    return sample->step;
}

/* Takes from the front of `rest` the samples with the smallest value of a field. False when none is left. */
static bool take_group(rc_series *rest, uint64_t (*field)(const rc_sample *), rc_series *group)
{
    if (!rest->counts[0] && !rest->counts[1])
        return false;
    int lower = !rest->counts[0] || (rest->counts[1] && field(rest->items[1]) < field(rest->items[0]));
    uint64_t value = field(rest->items[lower]);
    RC_EACH_SIDE (side) {
        group->items[side] = rest->items[side];
        for (group->counts[side] = 0; rest->counts[side] && field(rest->items[side]) == value;
             rest->counts[side]--) {
            rest->items[side]++;
            group->counts[side]++;
        }
    }
    return true;
}

void rc_series_each(rc_samples samples[2], void (*visit)(void *context, const rc_series *series),
                    void *context)
{
    RC_EACH_SIDE (side)
        RC_SORT(&samples[side], by_place_and_time);
    rc_series rest = {{samples[0].items, samples[1].items}, {samples[0].count, samples[1].count}}, series;
    while (take_group(&rest, key_of, &series))
        visit(context, &series);
}

static bool is_ordered(const rc_series *series)
{
    RC_EACH_SIDE (side) {
        const rc_sample *items = series->items[side];
        for (size_t i = 0; i < series->counts[side]; i++)
            if (items[i].flags & RC_OUTCOME_FINAL || items[i].at.process != items[0].at.process ||
                items[i].thread != items[0].thread)
                return false;
    }
    return true;
}

/* The first sample of a side, from `start` on, that the other has no sample left to match. Its count if none.
 */
static size_t first_unmatched(const rc_series *series, int side, size_t start)
{
    rc_map supply = {0};
    for (size_t j = 0; j < series->counts[!side]; j++)
        rc_map_add(&supply, series->items[!side][j].digest);
    size_t i = 0;
    for (; i < series->counts[side]; i++) {
        uint64_t *left = rc_map_find(&supply, series->items[side][i].digest);
        if (left && *left)
            --*left;
        else if (i >= start)
            break;
    }
    rc_map_clear(&supply);
    return i;
}

static bool agree(const rc_series *series, bool ordered)
{
    int fewer = series->counts[1] < series->counts[0];
    if (!ordered)
        return first_unmatched(series, fewer, 0) == series->counts[fewer];
    size_t matched = 0;
    for (size_t j = 0; j < series->counts[!fewer] && matched < series->counts[fewer]; j++)
        matched += series->items[fewer][matched].digest == series->items[!fewer][j].digest;
    return matched == series->counts[fewer];
}

/* Where one side has extra samples, its counterpart comes after the last value that the two share. */
static void align_on_shared(const rc_series *series, size_t at[2])
{
    int fewer = series->counts[1] < series->counts[0], more = !fewer;
    size_t j = 0;
    for (size_t i = 0; i < at[fewer] && j < series->counts[more]; j++)
        i += series->items[fewer][i].digest == series->items[more][j].digest;
    size_t later = first_unmatched(series, more, j);
    if (later < series->counts[more])
        at[more] = later;
}

static void pick_counterparts(const rc_series *series, bool ordered, const rc_sample *found[2])
{
    size_t at[2] = {first_unmatched(series, 0, 0), first_unmatched(series, 1, 0)};
    bool same_length = series->counts[0] == series->counts[1];
    if (ordered && (same_length || at[0] == series->counts[0] || at[1] == series->counts[1])) {
        for (at[0] = 0; series->items[0][at[0]].digest == series->items[1][at[0]].digest;)
            at[0]++;
        at[1] = at[0];
    } else if (ordered) {
        align_on_shared(series, at);
    }
    RC_EACH_SIDE (side)
        found[side] = &series->items[side][at[side]];
}

/* Where the sides are of one length, every later position that differs is a conflict too. */
static void report_step(const rc_series *step, bool ordered, size_t *limit, rc_series_report *report,
                        void *context)
{
    const rc_sample *found[2];
    pick_counterparts(step, ordered, found);
    const rc_sample *end =
        ordered && step->counts[0] == step->counts[1] ? step->items[0] + step->counts[0] : found[0] + 1;
    for (; found[0] < end && *limit; found[0]++, found[1]++) {
        if (found[0]->digest != found[1]->digest && report(context, found[0], found[1]))
            --*limit;
    }
}

void rc_series_conflicts(const rc_series *series, bool all, rc_series_report *report, void *context)
{
    bool ordered = is_ordered(series);
    size_t limit = agree(series, ordered) ? 0 : all ? RC_SERIES_CONFLICT_LIMIT : 1;
    for (rc_series rest = *series, step; limit && take_group(&rest, step_of, &step);)
        if (!agree(&step, ordered))
            report_step(&step, ordered, &limit, report, context);
}

bool rc_series_uneven_step(const rc_series *series, rc_series *step)
{
    for (rc_series rest = *series; take_group(&rest, step_of, step);)
        if (step->counts[0] && step->counts[1] && step->counts[0] != step->counts[1])
            return true;
    return false;
}
