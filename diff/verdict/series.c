#include "diff/verdict/series.h"
#include "trace/hash.h"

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

bool rc_series_is_ordered(const rc_series *series)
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

bool rc_series_agree(const rc_series *series, bool ordered)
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

void rc_series_pick_conflict(const rc_series *series, bool ordered, const rc_sample *found[2])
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

bool rc_series_next_step(rc_series *rest, rc_series *step)
{
    return take_group(rest, step_of, step);
}

void rc_series_first_conflict(const rc_series *series, rc_sample_pair_visitor *visit, void *context)
{
    bool ordered = rc_series_is_ordered(series), is_settled = rc_series_agree(series, ordered);
    for (rc_series rest = *series, step; !is_settled && rc_series_next_step(&rest, &step);) {
        const rc_sample *found[2];
        if ((is_settled = !rc_series_agree(&step, ordered))) {
            rc_series_pick_conflict(&step, ordered, found);
            visit(context, found[0], found[1]);
        }
    }
}

uint64_t rc_sample_key(void *context, int side, const rc_sample *sample)
{
    (void)context, (void)side;
    return sample->key;
}

uint64_t rc_sample_digest(void *context, int side, const rc_sample *sample)
{
    (void)context, (void)side;
    return rc_hash_mix(sample->rank, sample->digest);
}

void rc_samples_pair(rc_samples samples[2], rc_sample_keyer *key, rc_sample_pair_visitor *visit,
                     void *context)
{
    rc_samples *a = &samples[0], *b = &samples[1];
    if (!a->count || !b->count)
        return;
    rc_map first = {0}; /* by key, 1 + the index of B's first unpaired sample; `next` links the rest */
    size_t *next = rc_memory_new(b->count, sizeof *next), kept = 0;
    bool *taken = rc_memory_new(b->count, sizeof *taken);
    for (size_t j = b->count; j--;) {
        uint64_t *head = rc_map_at(&first, key(context, 1, &b->items[j]));
        next[j] = *head;
        *head = j + 1;
    }
    rc_map_remove(&first, 0);
    for (size_t i = 0; i < a->count; i++) {
        uint64_t *head = rc_map_find(&first, key(context, 0, &a->items[i]));
        if (head && *head) {
            taken[*head - 1] = true;
            visit(context, &a->items[i], &b->items[*head - 1]);
            *head = next[*head - 1];
        } else {
            a->items[kept++] = a->items[i];
        }
    }
    a->count = kept;
    kept = 0;
    for (size_t j = 0; j < b->count; j++)
        if (!taken[j])
            b->items[kept++] = b->items[j];
    b->count = kept;
    rc_map_clear(&first);
    free(next);
    free(taken);
}
