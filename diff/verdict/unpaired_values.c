/* Enters the values that each run has at places of its own.
 *
 * A line may have been reworded, so they are tried under other keys first. If only one run has any left then,
 * it merely does more. If both have, these may be one quantity that was computed in two ways. */
#include "diff/describe.h"
#include "diff/verdict/readbacks.h"
#include "diff/verdict/values.h"
#include "store/trainings.h"
#include "trace/hash.h"

enum {
    NOTED_LINES = 6 /* so that one run's extra logging does not crowd out the other notes */
};

/* Those that find no counterpart under the other key get their own back. */
static void compare_reworded(rc_values *values, rc_fallback kind)
{
    rc_differ *differ = values->differ;
    rc_samples given[2] = {values->unpaired[0], values->unpaired[1]}, keyed[2] = {0};
    rc_map keys[2] = {0};
    memset(values->unpaired, 0, sizeof values->unpaired);
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < given[side].count; i++) {
            rc_sample sample = given[side].items[i];
            sample.key = sample.flags & RC_OUTCOME_FINAL
                             ? 0
                             : rc_readback_key(differ->runs[side], sample.at,
                                               differ->as_format_1 ? 0 : sample.writer, kind);
            RC_PUSH(&keyed[side], sample);
            rc_map_add(&keys[side], sample.key);
            rc_differ_trim(differ);
        }
    }
    RC_EACH_SIDE (side) {
        size_t kept = 0;
        for (size_t i = 0; i < keyed[side].count; i++) {
            if (keyed[side].items[i].key && rc_map_find(&keys[!side], keyed[side].items[i].key))
                keyed[side].items[kept++] = keyed[side].items[i];
            else
                RC_PUSH(&values->unpaired[side], given[side].items[i]);
        }
        keyed[side].count = kept;
    }
    rc_series_each(keyed, rc_lines_compare, values);
    RC_EACH_SIDE (side) {
        free(given[side].items);
        free(keyed[side].items);
        rc_map_clear(&keys[side]);
    }
}

static uint64_t by_step_and_value(void *context, int side, const rc_sample *sample)
{
    return rc_hash_mix(rc_sample_digest(context, side, sample), sample->step);
}

/* Lines that were paired by some of their values. */
typedef struct by_value {
    rc_values *values;
    rc_map steps[2]; /* by line and step */
} by_value;

static void match_by_value(void *context, const rc_sample *a, const rc_sample *b)
{
    by_value *state = context;
    const rc_sample *pair[2] = {a, b};
    rc_values_match(state->values, a, b);
    RC_EACH_SIDE (side)
        rc_map_add(&state->steps[side], rc_hash_mix(pair[side]->key, pair[side]->step));
}

/* A loop that was rewritten may also run for longer, so a line must not pair in only a part of a step. */
static void compare_by_value(rc_values *values)
{
    by_value state = {.values = values};
    rc_samples_pair(values->unpaired, by_step_and_value, match_by_value, &state);
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < values->unpaired[side].count; i++) {
            const rc_sample *left = &values->unpaired[side].items[i];
            if (left->flags & RC_OUTCOME_FINAL ||
                !rc_map_find(&state.steps[side], rc_hash_mix(left->key, left->step)))
                continue;
            rc_ledger_open(values->ledger, RC_METRICS, "Read them back with the same line in both runs.",
                           "Only some of the values that %s reads back%s have a counterpart.",
                           rc_differ_name(values->differ, side), rc_values_where(values, side, left).text);
            break;
        }
        rc_map_clear(&state.steps[side]);
    }
}

static int by_process_and_step(const void *left, const void *right)
{
    const rc_sample *a = left, *b = right;
    int order = RC_ORDER(a->at.process, b->at.process);
    order = order ? order : RC_ORDER(a->step, b->step);
    return order ? order : RC_ORDER(a->at.event, b->at.event);
}

/* Adds the digests of all that the other run's kernels read and wrote in the step of this sample. */
static void list_others_values(const rc_differ *differ, int side, const rc_sample *sample, rc_map *digests)
{
    uint64_t process_pair = rc_map_get(&differ->process_pair_of[side], sample->at.process);
    if (!process_pair)
        return;
    rc_run *run = differ->runs[!side];
    uint32_t process = differ->process_pairs.items[process_pair - 1].process[!side];
    for (uint64_t own = sample->step; rc_process_pairs_step(differ, !side, process, own) <= sample->step;
         own++) {
        uint64_t first = 0, end = 0;
        if (rc_process_pairs_step(differ, !side, process, own) == sample->step)
            rc_run_step_events(run, process, own, &first, &end);
        for (uint64_t i = first; i < end && !rc_run_is_damaged(run); i++) {
            const rc_event *event = rc_run_node(run, process, i).event;
            for (uint32_t j = 0; j < event->operand_count; j++)
                rc_map_add(digests, event->operands[j].digest);
            rc_run_trim(run);
        }
        if (own == UINT64_MAX)
            break;
    }
}

/* A result that one run leaves unread is no leftover if the other has it too, and read it or let it go. Where
 * that cannot be asked, steps have to vouch for it. */
static void drop_shared_results(const rc_values *values, int side, rc_samples *samples)
{
    rc_map digests = {0};
    const rc_sample *listed = NULL;
    rc_samples kept = {0};
    RC_SORT(samples, by_process_and_step);
    for (size_t i = 0; i < samples->count; i++) {
        const rc_sample *sample = &samples->items[i];
        bool is_result = sample->flags & RC_OUTCOME_FINAL,
             has_kernels = rc_window_holds(values->differ->window, sample->step);
        if (is_result && has_kernels &&
            (!listed || listed->at.process != sample->at.process || listed->step != sample->step)) {
            rc_map_clear(&digests);
            list_others_values(values->differ, side, listed = sample, &digests);
        }
        if (!is_result || (has_kernels ? !rc_map_find(&digests, sample->digest)
                                       : !values->ledger->matched[RC_COMPARED_STEP]))
            RC_PUSH(&kept, *sample);
    }
    free(samples->items);
    *samples = kept;
    rc_map_clear(&digests);
}

static const rc_site *find_site(rc_run *run, uint64_t key)
{
    for (uint32_t i = 0; i < rc_run_site_count(run); i++)
        if (rc_site_key(rc_run_site(run, i)) == key)
            return rc_run_site(run, i);
    return NULL;
}

/* What only one run has is extra, unless it changes something that both have. */
static void note_alone(void *context, const rc_series *series)
{
    rc_values *values = context;
    int side = series->counts[1] > 0;
    const rc_sample *last = &series->items[side][series->counts[side] - 1];
    const char *name = rc_differ_name(values->differ, side);
    const rc_site *lender =
        last->flags & RC_OUTCOME_EDITED ? find_site(values->differ->runs[!side], last->writer) : NULL;
    if (lender && !values->differ->end_apart)
        rc_ledger_open(values->ledger, RC_METRICS, "Make the same change in both runs, or make it in a copy.",
                       "Only %s changes a tensor through the array that it is given%s.", name,
                       rc_describe_at(lender).text);
    else if (last->flags & RC_OUTCOME_STEPPED && !values->differ->end_apart)
        rc_ledger_open(values->ledger, RC_WEIGHTS, "Make the same change in both runs, or in neither.",
                       "Only %s changes a weight after its last step%s.", name,
                       rc_values_where(values, side, last).text);
    else if (!(last->flags & RC_OUTCOME_FINAL) &&
             !(rc_run_training(values->differ->runs[!side]) &&
               find_site(values->differ->runs[!side], rc_site_key(rc_values_site(values, side, last)))) &&
             rc_summary_is_complete(&values->differ->finding->summaries[!side]) &&
             values->ledger->extra.count < NOTED_LINES)
        rc_ledger_extra(values->ledger, "Only %s reads values back%s.", name,
                        rc_values_where(values, side, last).text);
}

static bool have_one_shape(const rc_values *values, const rc_sample *a, const rc_sample *b)
{
    const rc_site *x = rc_values_site(values, 0, a), *y = rc_values_site(values, 1, b);
    if (a->at.operand >= x->slot_count || b->at.operand >= y->slot_count)
        return false;
    const rc_slot *slots[2] = {&x->slots[a->at.operand], &y->slots[b->at.operand]};
    return slots[0]->rank == slots[1]->rank &&
           (!slots[0]->rank ||
            memcmp(slots[0]->sizes, slots[1]->sizes, slots[0]->rank * sizeof(int64_t)) == 0);
}

static rc_phrase describe(const rc_values *values, int side, const rc_sample *sample)
{
    const rc_site *site = rc_values_site(values, side, sample);
    if (!(sample->flags & RC_OUTCOME_FINAL) || sample->at.operand >= site->slot_count)
        return rc_words_format("%s reads a value back%s", rc_differ_name(values->differ, side),
                               rc_describe_at(site).text);
    return rc_words_format("%s leaves a %s unread%s", rc_differ_name(values->differ, side),
                           rc_describe_slot(&site->slots[sample->at.operand]).text,
                           rc_describe_at(site).text);
}

/* A compiled model leaves its result at another place than an eager one, so without steps the last two pair.
 */
static void enter_both(rc_values *values, const rc_sample *a, const rc_sample *b)
{
    if (!values->differ->finding->summaries[0].steps && a->flags & b->flags & RC_OUTCOME_FINAL &&
        have_one_shape(values, a, b)) {
        rc_values_add_mismatch(values, a, b);
        return;
    }
    rc_ledger_open(
        values->ledger, RC_METRICS,
        "If these are one quantity, compute it or read it back with the same line in both. If not, "
        "give one run the other's line too.",
        "Each run has results that the other has no counterpart for: %s, and %s.",
        describe(values, 0, a).text, describe(values, 1, b).text);
}

static void drop_incidental(rc_samples *samples)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (!(samples->items[i].flags & RC_OUTCOME_INCIDENTAL))
            samples->items[kept++] = samples->items[i];
    samples->count = kept;
}

/* The latest that the program itself may take for a result, or NULL. */
static const rc_sample *find_result(const rc_values *values, int side, const rc_samples *left)
{
    for (size_t i = left->count; i--;) {
        const rc_sample *sample = &left->items[i];
        if (sample->flags & RC_OUTCOME_FINAL || !values->is_vouched ||
            !rc_lines_is_internal(rc_values_site(values, side, sample)))
            return sample;
    }
    return NULL;
}

static void enter_surplus(rc_values *values, int side)
{
    rc_samples *surplus = &values->surplus[side];
    drop_shared_results(values, side, surplus);
    if (surplus->count)
        rc_ledger_open(values->ledger, rc_topic_of(surplus->items->flags), "Have both compute as many.",
                       "%s, and the other run has fewer of those.",
                       describe(values, side, surplus->items).text);
}

void rc_unpaired_values_compare(rc_values *values)
{
    rc_samples *left = values->unpaired;
    for (rc_fallback kind = 0; kind < RC_FALLBACK_COUNT && left[0].count && left[1].count; kind++)
        compare_reworded(values, kind);
    RC_EACH_SIDE (side)
        drop_incidental(&left[side]);
    compare_by_value(values);
    rc_series_each(left, note_alone, values);
    /* A run that was cut short is open already, and a conflict leaves nothing to settle. */
    if (values->differ->end_apart || values->ledger->conflicts[RC_METRICS])
        return;
    RC_EACH_SIDE (side) {
        enter_surplus(values, side);
        for (size_t i = 0; i < values->strays[side].count; i++)
            RC_PUSH(&left[side], values->strays[side].items[i]);
    }
    RC_EACH_SIDE (side)
        if (left[!side].count)
            drop_shared_results(values, side, &left[side]);
    const rc_sample *a = left[1].count ? find_result(values, 0, &left[0]) : NULL,
                    *b = a ? find_result(values, 1, &left[1]) : NULL;
    if (b)
        enter_both(values, a, b);
}
