#include "replay/measurement.h"

#include "trace/view.h"

#include <math.h>

/* By luck, one run's eager result can be much nearer to float64 than the other's, but hardly by this factor.
 */
#define LUCK 100

/* The output that holds the recorded result, or -1. */
static long find_recorded(const rc_results *results, uint64_t digest)
{
    for (size_t i = 0; digest && i < results->outputs.count; i++) {
        const rc_output *output = &results->outputs.items[i];
        if (rc_values_digest(&output->first) == digest ||
            (output->other.file.data && rc_values_digest(&output->other) == digest))
            return (long)i;
    }
    return -1;
}

static void pair_outputs(rc_measurement *measurement, const rc_results results[2], bool by_position)
{
    bool *taken = rc_memory_new(results[1].outputs.count, sizeof *taken);
    for (size_t i = 0; i < results[0].outputs.count; i++) {
        const rc_output *a = &results[0].outputs.items[i];
        for (size_t j = 0; j < results[1].outputs.count; j++) {
            const rc_output *b = &results[1].outputs.items[j];
            if (taken[j] ||
                !(by_position ? i == j && a->first.count == b->first.count : rc_accuracy_same_quantity(a, b)))
                continue;
            taken[j] = true;
            RC_PUSH(&measurement->pairs, (rc_output_pair){{i, j}});
            break;
        }
    }
    free(taken);
}

static bool differs(const rc_values *a, const rc_values *b)
{
    return b->file.data &&
           (a->file.size != b->file.size || memcmp(a->file.data, b->file.data, a->file.size) != 0);
}

static void keep_wider(rc_difference *widest, const rc_difference *other)
{
    if (other->max_absolute > widest->max_absolute ||
        (other->max_absolute == widest->max_absolute && other->differing > widest->differing))
        *widest = *other;
}

static void measure_differences(rc_measurement *measurement, const rc_results results[2])
{
    rc_difference whole = {0};
    for (size_t i = 0; i < measurement->pairs.count; i++) {
        const size_t *pair = measurement->pairs.items[i].outputs;
        const rc_values *a = &results[0].outputs.items[pair[0]].first,
                        *b = &results[1].outputs.items[pair[1]].first;
        bool differing = differs(a, b);
        rc_difference_add(differing ? &measurement->between : &whole, a, b);
        measurement->floats_differ |= differing && (rc_dtype_is_float(a->dtype) || a->dtype == RC_BYTES);
        measurement->floor =
            fmax(measurement->floor, fmax(rc_accuracy_floor(a->dtype), rc_accuracy_floor(b->dtype)));
    }
    if (!measurement->between.elements)
        measurement->between = whole;
    measurement->widest = measurement->between;
    for (int side = 0; side < 2; side++) {
        rc_difference within = {0};
        for (size_t i = 0; i < results[side].outputs.count; i++) {
            const rc_output *output = &results[side].outputs.items[i];
            if (differs(&output->first, &output->other))
                rc_difference_add(&within, &output->first, &output->other);
        }
        keep_wider(&measurement->widest, &within);
    }
}

static const rc_output *counterpart(const rc_measurement *measurement, const rc_results results[2], int side,
                                    size_t output)
{
    for (size_t i = 0; i < measurement->pairs.count; i++)
        if (measurement->pairs.items[i].outputs[side] == output)
            return &results[!side].outputs.items[measurement->pairs.items[i].outputs[!side]];
    return NULL;
}

/* Equal inputs have one right answer. An operator that is wrong in one run is wrong in its eager form too, so
 * each side is also held to the other's. If it is wrong even in float64, neither side can be blamed. */
static rc_accuracy judge_output(rc_measurement *measurement, const rc_output *output, const rc_output *other)
{
    rc_accuracy own = rc_accuracy_of(output, output);
    rc_accuracy crossed = other ? rc_accuracy_of(output, other) : own;
    if (!own.judgement)
        return crossed;
    if (own.judgement != RC_ROUNDING || crossed.judgement != RC_BEYOND_ROUNDING)
        return own;
    if (!rc_accuracy_same_quantity(output, other) && rc_accuracy_of(other, other).judgement) {
        measurement->references_differ = true;
        return (rc_accuracy){0};
    }
    return rc_accuracy_share(&crossed) > LUCK ? crossed : (rc_accuracy){0};
}

/* Keeps the accuracy of the worst output, among those that differ unless another is beyond rounding. Returns
 * whether one that differs was judged, and sets `*blind` if one was not. */
static bool judge_side(rc_measurement *measurement, const rc_results results[2], int side, bool same_operator,
                       bool *blind)
{
    rc_accuracy worst[2] = {0}; /* of the outputs that agree, and of those that differ */
    for (size_t i = 0; i < results[side].outputs.count; i++) {
        const rc_output *output = &results[side].outputs.items[i];
        const rc_output *other = counterpart(measurement, results, side, i);
        bool differing =
            differs(&output->first, &output->other) || (other && differs(&output->first, &other->first));
        rc_accuracy accuracy = judge_output(measurement, output, same_operator ? other : NULL);
        *blind |= differing && !accuracy.judgement;
        if (rc_accuracy_share(&accuracy) > rc_accuracy_share(&worst[differing]))
            worst[differing] = accuracy;
    }
    bool use_agreeing = !worst[1].judgement || worst[0].judgement > worst[1].judgement;
    measurement->sides[side].accuracy = worst[!use_agreeing];
    return worst[1].judgement;
}

/* A kernel's main result is its largest. A norm's mean, for one, is a by-product. */
static bool main_result_is_paired(const rc_measurement *measurement, const rc_results results[2], int side)
{
    size_t largest[2] = {0}; /* of the outputs without a counterpart, and of those with one */
    for (size_t i = 0; i < results[side].outputs.count; i++) {
        size_t *size = &largest[counterpart(measurement, results, side, i) != NULL];
        if (results[side].outputs.items[i].first.count > *size)
            *size = results[side].outputs.items[i].first.count;
    }
    return largest[1] && largest[1] >= largest[0];
}

void rc_measurement_take(rc_measurement *measurement, const rc_results results[2], const rc_subject *subject)
{
    *measurement = (rc_measurement){0};
    bool by_position = subject->same_operator && results[0].outputs.count == results[1].outputs.count;
    pair_outputs(measurement, results, by_position);
    measure_differences(measurement, results);
    size_t pairs = measurement->pairs.count;
    measurement->all_paired =
        pairs && (pairs == results[0].outputs.count || pairs == results[1].outputs.count);
    measurement->recorded_differ = subject->digests[0] != subject->digests[1];
    bool judged = false, blind = false, paired = by_position, main_paired = by_position, beyond = false;
    for (int side = 0; side < 2; side++) {
        long recorded = find_recorded(&results[side], subject->digests[side]);
        measurement->sides[side] =
            (rc_measured_side){results[side].repeats, results[side].distinct, recorded >= 0, {0}};
        judged |= judge_side(measurement, results, side, by_position, &blind);
        paired |= recorded < 0 ? measurement->pairs.count > 0
                               : counterpart(measurement, results, side, (size_t)recorded) != NULL;
        main_paired |= main_result_is_paired(measurement, results, side);
        beyond |= measurement->sides[side].accuracy.judgement == RC_BEYOND_ROUNDING;
    }
    const char *reason = *results[0].no_reference ? results[0].no_reference : results[1].no_reference;
    if (beyond || measurement->references_differ)
        measurement->judgement = RC_BEYOND_ROUNDING;
    else if (*reason)
        measurement->unjudged = rc_string_copy(reason);
    else if (!paired || (!by_position && !measurement->widest.differing))
        measurement->unjudged = rc_string_copy("the two kernels compute different quantities");
    else if (!main_paired)
        measurement->unjudged =
            rc_string_copy("the two kernels have only by-products in common, such as a mean");
    else if (blind)
        measurement->unjudged = rc_string_copy("float64 does not settle it for a result that differs");
    else if (!judged)
        measurement->unjudged = rc_string_copy("the results do not differ");
    else
        measurement->judgement = RC_ROUNDING;
}

char *rc_results_guilty_launch(const rc_results results[2], int side)
{
    for (size_t i = 0; i < results[side].outputs.count; i++) {
        const rc_output *own = &results[side].outputs.items[i];
        const rc_output *other = i < results[!side].outputs.count ? &results[!side].outputs.items[i] : NULL;
        bool races = results[side].distinct > 1, other_races = results[!side].distinct > 1;
        if (own->launch && (races         ? differs(&own->first, &own->other)
                            : other_races ? other && differs(&other->first, &other->other)
                                          : !other || differs(&own->first, &other->first)))
            return rc_string_copy(own->launch);
    }
    return NULL;
}

void rc_measurement_clear(rc_measurement *measurement)
{
    free(measurement->pairs.items);
    free(measurement->unjudged);
    *measurement = (rc_measurement){0};
}

rc_verdict rc_measurement_verdict(const rc_measurement *measurement)
{
    const rc_measured_side *sides = measurement->sides;
    if (sides[0].distinct > 1 || sides[1].distinct > 1 || measurement->between.differing)
        return RC_DIVERGED;
    if (sides[0].reproduced && sides[1].reproduced && measurement->recorded_differ)
        return RC_DIVERGED;
    return measurement->all_paired ? RC_IDENTICAL : RC_INCONCLUSIVE;
}
