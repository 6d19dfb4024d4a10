/* Compares what two runs have at one line, where they do not have as many values in every step.
 *
 * Within a step that both read in, they must read the same values, and as many: Python may add them up, or
 * stop a loop by them. Steps in which only one run reads are extra logging, if the line has a match
 * elsewhere. */
#include "diff/verdict/values.h"

#include "diff/frameworks/pytorch.h"
#include <inttypes.h>

typedef struct line {
    rc_values *values;
    bool ordered, is_shared, has_failed; /* both runs read in some step; something is open or conflicts */
    size_t conflicts_left;
    rc_map writers[2]; /* of the samples in shared steps */
} line;

static void match_fewer(rc_values *values, const rc_series *series)
{
    int fewer = series->counts[1] < series->counts[0];
    for (size_t i = 0; i < series->counts[fewer]; i++)
        rc_matches_add(&values->tally, &series->items[fewer][i]);
}

bool rc_lines_is_internal(const rc_site *site)
{
    const rc_line *library = rc_site_line(site, RC_LINE_LIBRARY);
    return site->phase == RC_PHASE_DATA || site->phase == RC_PHASE_BACKWARD ||
           (site->phase == RC_PHASE_FORWARD && (library || site->kind == RC_INSPECT)) ||
           (library && rc_pytorch_scales_loss_at(library));
}

/* A library reads the same integer again, as Lightning does with its step for each file name that is taken.
 */
static bool is_second_look(const rc_values *values, int side, const rc_sample *sample, size_t earlier)
{
    enum {
        LOOKED_BACK = 8 /* a name may hold several, such as the epoch and the step */
    };
    bool repeats = false;
    for (const rc_sample *before = sample - (earlier < LOOKED_BACK ? earlier : LOOKED_BACK); before < sample;
         before++)
        repeats |= before->digest == sample->digest && before->writer == sample->writer;
    const rc_site *site = rc_values_site(values, side, sample);
    const rc_line *library = rc_site_line(site, RC_LINE_LIBRARY);
    return library && !rc_pytorch_owns_line(library) && site->read_count == 1 &&
           site->slots[0].dtype == RC_INT64 && !site->slots[0].rank && repeats;
}

static bool surplus_is_internal(const rc_values *values, const rc_series *series)
{
    int more = series->counts[1] > series->counts[0];
    size_t wanted = series->counts[more] - series->counts[!more];
    for (size_t i = series->counts[more]; wanted && i >= wanted; i--)
        wanted -= rc_lines_is_internal(rc_values_site(values, more, &series->items[more][i - 1])) ||
                  is_second_look(values, more, &series->items[more][i - 1], i - 1);
    return !wanted;
}

/* A thread that runs beside the training is in any step at any time, and stops wherever the process ends. */
static bool is_prefetched(const rc_series *series)
{
    RC_EACH_SIDE (side) {
        const rc_sample *items = series->items[side];
        for (size_t i = 0; i < series->counts[side]; i++)
            if (!items[i].thread)
                return false;
        if (items[0].step == items[series->counts[side] - 1].step)
            return false;
    }
    return true;
}

static void ignore_pair(void *context, const rc_sample *a, const rc_sample *b)
{
    (void)context, (void)a, (void)b;
}

static void add_surplus(rc_values *values, const rc_series *step)
{
    rc_samples left[2] = {0};
    RC_EACH_SIDE (side)
        for (size_t i = 0; i < step->counts[side]; i++)
            RC_PUSH(&left[side], step->items[side][i]);
    rc_samples_pair(left, rc_sample_digest, ignore_pair, NULL);
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < left[side].count; i++)
            RC_PUSH(&values->surplus[side], left[side].items[i]);
        free(left[side].items);
    }
}

static void enter_uneven(line *at, const rc_series *step)
{
    rc_values *values = at->values;
    const rc_sample *first = step->items[0];
    if (first->flags & RC_OUTCOME_FINAL) {
        add_surplus(values, step);
    } else if (!(first->flags & RC_OUTCOME_INCIDENTAL) && !at->has_failed &&
               !surplus_is_internal(values, step)) {
        rc_ledger_open(values->ledger, RC_METRICS,
                       "Have both read as many, or give the further ones a line of their own.",
                       "In step %" PRIu64 ", %s reads back %s%s and %s reads %zu.", first->step,
                       rc_differ_name(values->differ, 0), rc_words_count(step->counts[0], "value").text,
                       rc_values_where(values, 0, first).text, rc_differ_name(values->differ, 1),
                       step->counts[1]);
        at->has_failed = true;
    }
}

static bool enter_pair(line *at, const rc_sample *a, const rc_sample *b)
{
    if (!at->conflicts_left && a->digest != b->digest) {
        rc_values_measure(at->values, a, b);
        return false;
    }
    bool conflicts = rc_values_enter_pair(at->values, a, b);
    at->conflicts_left -= conflicts;
    at->has_failed |= conflicts;
    return conflicts;
}

typedef struct matching {
    rc_values *values;
    rc_map threads; /* for each of A's, the one of B that has read a value in common with it */
} matching;

static uint64_t thread_of(const rc_sample *sample)
{
    return (uint64_t)sample->at.process << 32 | sample->thread;
}

static void match_with_thread(void *context, const rc_sample *a, const rc_sample *b)
{
    matching *state = context;
    *rc_map_at(&state->threads, thread_of(a)) = thread_of(b);
    rc_values_match(state->values, a, b);
}

/* Moves the first sample of a thread, from `start` on, to that position. */
static void bring_forward(rc_samples *samples, size_t start, const uint64_t *thread)
{
    for (size_t i = start; thread && i < samples->count; i++) {
        rc_sample found = samples->items[i];
        if (thread_of(&found) == *thread) {
            memmove(&samples->items[start + 1], &samples->items[start], (i - start) * sizeof found);
            samples->items[start] = found;
            return;
        }
    }
}

/* In no order: equal values pair first. What is left pairs as it comes, so one that is excused hides no
 * other, and where possible within threads that do the same job. */
static void enter_by_value(line *at, const rc_series *step)
{
    rc_samples left[2] = {0};
    matching state = {.values = at->values};
    RC_EACH_SIDE (side)
        for (size_t i = 0; i < step->counts[side]; i++)
            RC_PUSH(&left[side], step->items[side][i]);
    rc_samples_pair(left, rc_sample_digest, match_with_thread, &state);
    for (size_t i = 0; i < left[0].count && i < left[1].count; i++) {
        if (at->conflicts_left)
            bring_forward(&left[1], i, rc_map_find(&state.threads, thread_of(&left[0].items[i])));
        if (enter_pair(at, &left[0].items[i], &left[1].items[i]))
            break;
    }
    rc_map_clear(&state.threads);
    free(left[0].items);
    free(left[1].items);
}

static void compare_step(line *at, const rc_series *step)
{
    bool is_even = step->counts[0] == step->counts[1];
    RC_EACH_SIDE (side)
        for (size_t i = 0; i < step->counts[side]; i++)
            rc_map_add(&at->writers[side], step->items[side][i].writer);
    at->is_shared = true;
    if (rc_series_agree(step, at->ordered)) {
        match_fewer(at->values, step);
    } else if (!at->ordered) {
        enter_by_value(at, step);
    } else if (is_even) {
        for (size_t i = 0; i < step->counts[0]; i++)
            enter_pair(at, &step->items[0][i], &step->items[1][i]);
    } else {
        const rc_sample *found[2];
        rc_series_pick_conflict(step, true, found);
        if (!enter_pair(at, found[0], found[1]) && !at->has_failed)
            enter_by_value(at, step);
    }
    if (!is_even && !at->has_failed)
        enter_uneven(at, step);
}

/* One line may read several quantities, as a logging function does. */
static void add_strays(line *at, const rc_series *series)
{
    RC_EACH_SIDE (side)
        for (size_t i = 0; i < series->counts[side]; i++)
            if (rc_map_add(&at->writers[side], series->items[side][i].writer))
                RC_PUSH(&at->values->strays[side], series->items[side][i]);
}

static void compare_steps(rc_values *values, const rc_series *series, bool ordered)
{
    line at = {.values = values,
               .ordered = ordered,
               .conflicts_left = values->differ->exhaustive ? RC_SERIES_CONFLICT_LIMIT : 1};
    for (rc_series rest = *series, step; rc_series_next_step(&rest, &step);)
        if (step.counts[0] && step.counts[1])
            compare_step(&at, &step);
    const rc_sample *first = series->items[0];
    bool is_read = !(first->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_INCIDENTAL));
    bool is_excused = rc_map_find(&values->tally.excused, first->key);
    if (is_read && !at.has_failed && (!at.is_shared || (is_prefetched(series) && !is_excused)))
        rc_ledger_open(values->ledger, RC_METRICS, "Have both read them in the same steps.",
                       "Both runs read values back%s, but in different steps.",
                       rc_values_where(values, 0, first).text);
    else if (is_read && !rc_lines_is_internal(rc_values_site(values, 0, first)))
        add_strays(&at, series);
    rc_map_clear(&at.writers[0]);
    rc_map_clear(&at.writers[1]);
}

void rc_lines_compare(void *context, const rc_series *series)
{
    rc_values *values = context;
    int fewer = series->counts[1] < series->counts[0];
    if (!series->counts[fewer]) {
        for (size_t i = 0; i < series->counts[!fewer]; i++)
            RC_PUSH(&values->unpaired[!fewer], series->items[!fewer][i]);
        return;
    }
    /* The same values may be read in other steps. */
    bool ordered = rc_series_is_ordered(series);
    bool may_move = series->counts[0] == series->counts[1] || is_prefetched(series) ||
                    rc_values_site(values, 0, series->items[0])->phase == RC_PHASE_DATA;
    if (may_move && rc_series_agree(series, ordered))
        match_fewer(values, series);
    else
        compare_steps(values, series, ordered);
}
