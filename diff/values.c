/* Compares the outcomes that are no optimizer's state: values read back, and results left at the end. They
 * pair by rank and by place in the program. */
#include "diff/places.h"
#include "diff/readbacks.h"
#include "store/bundles.h"

enum {
    NOTED_LINES = 3
};

typedef struct comparison {
    rc_differ *differ;
    rc_places *places;
    rc_samples alone[2];    /* the last sample of each place that the other run lacks */
    rc_samples unpaired[2]; /* all the samples of those places */
    size_t noted[2], noted_uneven;
} comparison;

static void add_seed(void *context, const rc_sample *a, const rc_sample *b)
{
    comparison *state = context;
    bool incidental = a->flags & RC_OUTCOME_INCIDENTAL;
    RC_PUSH(&state->differ->seeds,
            (rc_seed){{{a->at, b->at}}, a->step < b->step ? a->step : b->step, incidental});
    if (!incidental)
        *rc_places_verdict(state->differ, a->flags & b->flags) = RC_DIVERGED;
}

/* Where the weights vouch for the training, a logger's timings are no outcome. */
static bool are_hosts_own(const comparison *state, const rc_sample *a, const rc_sample *b)
{
    rc_differ *differ = state->differ;
    rc_ref at = a->at;
    if (!differ->finding->steps_compared || differ->options->strict ||
        a->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_BUNDLE) || !rc_readback_is_hosts(differ->runs[0], a->at) ||
        !rc_readback_is_hosts(differ->runs[1], b->at))
        return false;
    rc_say(&differ->finding->notes,
           "Values read back%s differ. They are computed only from numbers that came from "
           "Python, such as timings, so only --strict counts them.",
           rc_describe_at(rc_differ_node(differ, 0, &at).site).text);
    rc_differ_trim(differ);
    return true;
}

/* Bundles of different sizes cannot be told from extra logging. */
static bool add_conflict(void *context, const rc_sample *a, const rc_sample *b)
{
    comparison *state = context;
    rc_finding *finding = state->differ->finding;
    rc_ref at = a->at;
    if (are_hosts_own(state, a, b))
        return false;
    rc_places_count_conflict(state->places, a->key);
    if (rc_bundle_size(a->flags, a->digest) == rc_bundle_size(b->flags, b->digest)) {
        add_seed(state, a, b);
    } else if (!(a->flags & RC_OUTCOME_INCIDENTAL) && finding->metrics < RC_INCONCLUSIVE) {
        rc_say(&finding->doubts,
               "The runs read back different numbers of values%s. To compare them, record both with "
               "--steps %" PRIu64 ":%" PRIu64 ".",
               rc_describe_at(rc_differ_node(state->differ, 0, &at).site).text, a->step, a->step + 1);
        finding->metrics = RC_INCONCLUSIVE;
    }
    return true;
}

static void note_alone(void *context, const rc_series *series)
{
    comparison *state = context;
    int side = series->counts[1] > 0;
    const rc_sample *last = &series->items[side][series->counts[side] - 1];
    if (last->flags & RC_OUTCOME_INCIDENTAL)
        return;
    RC_PUSH(&state->alone[side], *last);
    bool other_stopped = !rc_summary_is_complete(&state->differ->finding->summaries[!side]);
    if (last->flags & RC_OUTCOME_FINAL || other_stopped || state->noted[side]++ >= NOTED_LINES)
        return;
    rc_ref at = last->at;
    rc_say(&state->differ->finding->notes, "Only %s reads values back%s.",
           rc_differ_name(state->differ, side),
           rc_describe_at(rc_differ_node(state->differ, side, &at).site).text);
}

/* Python may add up such values, and then the sums differ unseen. */
static void note_uneven(comparison *state, const rc_series *series)
{
    rc_series step;
    if (series->items[0]->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_INCIDENTAL) ||
        !rc_series_uneven_step(series, &step) || state->noted_uneven++ >= NOTED_LINES)
        return;
    rc_ref at = step.items[0]->at;
    rc_say(&state->differ->finding->notes,
           "In step %" PRIu64 ", %s reads back %s%s and %s reads %zu. The extra ones could not be compared.",
           step.items[0]->step, rc_differ_name(state->differ, 0),
           rc_words_count(step.counts[0], "value").text,
           rc_describe_at(rc_differ_node(state->differ, 0, &at).site).text, rc_differ_name(state->differ, 1),
           step.counts[1]);
}

static void compare_place(void *context, const rc_series *series)
{
    comparison *state = context;
    int fewer = series->counts[1] < series->counts[0];
    for (size_t i = 0; !series->counts[fewer] && i < series->counts[!fewer]; i++)
        RC_PUSH(&state->unpaired[!fewer], series->items[!fewer][i]);
    if (!series->counts[fewer])
        return;
    rc_places_count_compared(state->differ, series->items[0]->flags, series->counts[fewer]);
    note_uneven(state, series);
    rc_series_conflicts(series, state->differ->exhaustive, add_conflict, state);
}

static void compare_stretch(void *context, const rc_series *series)
{
    const comparison *state = context;
    if (series->counts[0] && series->counts[1])
        rc_series_conflicts(series, state->differ->exhaustive, add_conflict, context);
}

/* Tries another key on the read-backs that each run has on lines of its own. Those that still find no
 * counterpart get their own keys back. */
static void compare_reworded(comparison *state, rc_fallback kind)
{
    rc_samples given[2], keyed[2] = {0};
    rc_map keys[2] = {0};
    RC_EACH_SIDE (side) {
        given[side] = state->unpaired[side];
        state->unpaired[side] = (rc_samples){0};
        for (size_t i = 0; i < given[side].count; i++) {
            rc_sample sample = given[side].items[i];
            bool is_read = !(sample.flags & (RC_OUTCOME_FINAL | RC_OUTCOME_BUNDLE));
            sample.key = is_read ? rc_readback_key(state->differ->runs[side], sample.at, kind) : 0;
            RC_PUSH(&keyed[side], sample);
            rc_map_add(&keys[side], sample.key);
            rc_differ_trim(state->differ);
        }
    }
    RC_EACH_SIDE (side) {
        size_t kept = 0;
        for (size_t i = 0; i < keyed[side].count; i++) {
            if (keyed[side].items[i].key && rc_map_find(&keys[!side], keyed[side].items[i].key))
                keyed[side].items[kept++] = keyed[side].items[i];
            else
                RC_PUSH(&state->unpaired[side], given[side].items[i]);
        }
        keyed[side].count = kept;
    }
    rc_series_each(keyed, compare_place, state);
    RC_EACH_SIDE (side) {
        free(given[side].items);
        free(keyed[side].items);
        rc_map_clear(&keys[side]);
    }
}

static bool has_unpaired_readback(const comparison *state, int side)
{
    for (size_t i = 0; i < state->unpaired[side].count; i++)
        if (!(state->unpaired[side].items[i].flags & RC_OUTCOME_FINAL))
            return true;
    return false;
}

static bool same_shape(const comparison *state, const rc_sample *a, const rc_sample *b)
{
    rc_pair pair = {{a->at, b->at}};
    const rc_slot *slots[2];
    RC_EACH_SIDE (side) {
        const rc_site *site = rc_differ_node(state->differ, side, &pair.at[side]).site;
        slots[side] = &site->slots[pair.at[side].operand];
    }
    return slots[0]->rank == slots[1]->rank &&
           (!slots[0]->rank ||
            memcmp(slots[0]->sizes, slots[1]->sizes, slots[0]->rank * sizeof(int64_t)) == 0);
}

/* The latest of a side's unpaired outcomes whose value is not among the other's. */
static const rc_sample *last_unmatched(comparison *state, int side)
{
    rc_map others = {0};
    for (size_t i = 0; i < state->alone[!side].count; i++)
        rc_map_add(&others, state->alone[!side].items[i].digest);
    const rc_sample *last = NULL;
    for (size_t i = 0; i < state->alone[side].count; i++) {
        const rc_sample *sample = &state->alone[side].items[i];
        if (!rc_map_find(&others, sample->digest))
            last = !last || sample->at.event > last->at.event ? sample : last;
        else if (side == 0)
            rc_places_count_compared(state->differ, sample->flags, 1);
    }
    rc_map_clear(&others);
    return last;
}

/* Without weights to vouch for them, runs that each have results of their own are not identical. A compiled
 * model leaves its result at another site than an eager one, so the last two pair if they can. */
static void compare_leftovers(comparison *state)
{
    const rc_sample *a = last_unmatched(state, 0), *b = last_unmatched(state, 1);
    if (!a || !b)
        return;
    if (a->flags & b->flags & RC_OUTCOME_FINAL && same_shape(state, a, b)) {
        add_seed(state, a, b);
    } else {
        rc_say(&state->differ->finding->doubts,
               "Each run has results that the other has no counterpart for.");
        rc_verdict_raise(&state->differ->finding->metrics, RC_INCONCLUSIVE);
    }
}

void rc_values_compare(rc_differ *differ)
{
    comparison state = {.differ = differ, .places = rc_places_survey(differ)};
    rc_samples samples[2] = {0};
    for (; rc_places_read_stretches(state.places, samples); samples[0].count = samples[1].count = 0)
        rc_series_each(samples, compare_stretch, &state);
    rc_places_read_irregular(state.places, samples);
    rc_series_each(samples, compare_place, &state);
    for (rc_fallback kind = 0; kind < RC_FALLBACK_COUNT; kind++)
        if (has_unpaired_readback(&state, 0) && has_unpaired_readback(&state, 1))
            compare_reworded(&state, kind);
    rc_series_each(state.unpaired, note_alone, &state);
    if (!differ->finding->steps_compared && differ->finding->metrics != RC_DIVERGED)
        compare_leftovers(&state);
    rc_places_free(state.places);
    RC_EACH_SIDE (side) {
        free(samples[side].items);
        free(state.alone[side].items);
        free(state.unpaired[side].items);
    }
}
