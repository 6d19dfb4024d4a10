/* Compares the outcomes that are no optimizer's state: values read back, and what is left at the end. They
 * pair by rank and by place in the program. */
#include "diff/verdict/values.h"

#include "diff/describe.h"
#include "diff/frameworks/pytorch.h"
#include "diff/verdict/readbacks.h"

#include <inttypes.h>

const rc_site *rc_values_site(const rc_values *values, int side, const rc_sample *sample)
{
    rc_ref at = sample->at;
    const rc_site *site = rc_differ_node(values->differ, side, &at).site;
    rc_differ_trim(values->differ);
    return site;
}

rc_phrase rc_values_where(const rc_values *values, int side, const rc_sample *sample)
{
    return rc_describe_at(rc_values_site(values, side, sample));
}

void rc_values_match(void *context, const rc_sample *a, const rc_sample *b)
{
    if (!((a->flags | b->flags) & RC_OUTCOME_UNUSED))
        rc_matches_add(&((rc_values *)context)->tally, a);
}

/* What was computed from equal numbers has to be equal, wherever those came from. */
static bool is_excused(const rc_values *values, const rc_sample *a, const rc_sample *b)
{
    rc_differ *differ = values->differ;
    bool is_computed = !(a->flags & RC_OUTCOME_ADDED) || a->flags & RC_OUTCOME_FINAL;
    if (is_computed && (differ->options->strict || !values->is_vouched))
        return false;
    if (!differ->as_format_1)
        return a->flags & b->flags & RC_OUTCOME_LOOSE && a->source != b->source && a->firm == b->firm;
    bool is_hosts = !(a->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_BUNDLE)) &&
                    rc_readback_is_hosts(differ->runs[0], a->at) &&
                    rc_readback_is_hosts(differ->runs[1], b->at);
    rc_differ_trim(differ);
    return is_hosts;
}

static void enter_excuse(rc_values *values, const rc_sample *sample)
{
    const rc_site *site = rc_values_site(values, 0, sample);
    if (rc_pytorch_saves_numbers(site))
        rc_ledger_excuse(values->ledger, "numbers saved%s%s that differ, and look like timings.",
                         rc_pytorch_describe_key(site).text, rc_describe_at(site).text);
    else
        rc_ledger_excuse(values->ledger,
                         "values%s that differ. They come only from Python's own numbers, such as timings, "
                         "or from memory that nothing filled.",
                         rc_describe_at(site).text);
}

void rc_values_measure(rc_values *values, const rc_sample *a, const rc_sample *b)
{
    if (!(a->flags & b->flags & RC_OUTCOME_NUMBER) || a->flags & RC_OUTCOME_INCIDENTAL)
        return;
    rc_gap *first = &values->differ->finding->first_gap, *widest = &values->differ->finding->widest_gap;
    rc_gap gap = {.step = a->step, .values = {a->value, b->value}, .size = rc_gap_size(a->value, b->value)};
    bool is_first = !first->site || gap.step < first->step;
    bool is_widest = gap.size > widest->size;
    if (!gap.size || !(is_first || is_widest) || is_excused(values, a, b))
        return;
    gap.site = rc_values_site(values, 0, a);
    if (gap.site->read_count && gap.site->slots[0].dtype == RC_UINT8)
        return; /* a byte, as of a checkpoint that is being loaded */
    if (rc_lines_is_internal(gap.site))
        return;
    if (is_first)
        *first = gap;
    if (is_widest)
        *widest = gap;
}

void rc_values_add_mismatch(rc_values *values, const rc_sample *a, const rc_sample *b)
{
    bool incidental = a->flags & RC_OUTCOME_INCIDENTAL;
    RC_PUSH(&values->differ->mismatches,
            (rc_mismatch){{{a->at, b->at}}, a->step < b->step ? a->step : b->step, incidental});
    if (!incidental)
        rc_ledger_conflict(values->ledger, rc_topic_of(a->flags & b->flags));
    rc_values_measure(values, a, b);
}

bool rc_values_enter_pair(rc_values *values, const rc_sample *a, const rc_sample *b)
{
    if (a->digest == b->digest) {
        rc_matches_add(&values->tally, a);
        return false;
    }
    if (a->count != b->count && !(a->flags & RC_OUTCOME_INCIDENTAL)) {
        rc_phrase settle = rc_words_format(
            "To compare them, record both with --steps %" PRIu64 ":%" PRIu64 ".", a->step, a->step + 1);
        rc_ledger_open(values->ledger, RC_METRICS, settle.text,
                       "The runs read back different numbers of values%s.",
                       rc_values_where(values, 0, a).text);
    } else if (is_excused(values, a, b)) {
        /* One line can save numbers under several keys, and each is named. */
        if (rc_map_add(&values->tally.excused, a->key) || a->flags & RC_OUTCOME_ADDED)
            enter_excuse(values, a);
        if (a->flags & RC_OUTCOME_LOOSE)
            rc_matches_add(&values->tally, a);
        return false;
    } else {
        rc_values_add_mismatch(values, a, b);
    }
    rc_outcome_index_count_conflict(values->places, a->key);
    return true;
}

static void compare_in_lockstep(void *context, const rc_series *series)
{
    rc_values *values = context;
    size_t left = values->differ->exhaustive ? RC_SERIES_CONFLICT_LIMIT : 1;
    for (size_t i = 0; i < series->counts[0] && i < series->counts[1]; i++) {
        const rc_sample *a = &series->items[0][i], *b = &series->items[1][i];
        if (left || a->digest == b->digest)
            left -= rc_values_enter_pair(values, a, b);
        else
            rc_values_measure(values, a, b);
    }
}

void rc_values_compare(rc_differ *differ)
{
    rc_values values = {.differ = differ, .ledger = rc_differ_ledger(differ)};
    rc_samples samples[2] = {0}, weights[2] = {0};
    values.places = rc_outcome_index_new(differ, &values.tally, weights);
    rc_weights_compare(&values, weights);
    values.is_vouched = values.ledger->matched[RC_COMPARED_STEP] || values.tally.weights ||
                        values.ledger->conflicts[RC_WEIGHTS];
    for (; rc_outcome_index_read_stretches(values.places, samples); samples[0].count = samples[1].count = 0)
        rc_series_each(samples, compare_in_lockstep, &values);
    rc_outcome_index_read_irregular(values.places, samples);
    rc_series_each(samples, rc_lines_compare, &values);
    rc_unpaired_values_compare(&values);
    rc_matches_enter(&values.tally, values.ledger);
    rc_outcome_index_free(values.places);
    RC_EACH_SIDE (side) {
        free(samples[side].items);
        free(weights[side].items);
        free(values.unpaired[side].items);
        free(values.strays[side].items);
        free(values.surplus[side].items);
    }
}
