/* Puts a measurement into words, and holds the suspected cause against it. */
#include "base/words.h"
#include "replay/measurement.h"

#include <inttypes.h>

static void correct(rc_origin *origin, rc_cause cause, rc_remedy remedy)
{
    if (origin->cause != RC_CAUSE_UNKNOWN)
        rc_say(&origin->evidence, "The traces alone suggested %s, and the replay corrects that.",
               rc_cause_name(origin->cause));
    origin->cause = cause;
    rc_origin_set_remedy(origin, remedy);
}

static void state_repeats(const rc_measurement *measurement, const rc_subject *subject, rc_origin *origin)
{
    const rc_measured_side *sides = measurement->sides;
    rc_say(&origin->evidence,
           "Replayed on restored inputs, it gave %s in %s for %s, and %" PRIu64 " in %" PRIu64 " for %s.",
           rc_words_count(sides[0].distinct, "distinct result").text,
           rc_words_count(sides[0].repeats, "repeat").text, subject->names[0], sides[1].distinct,
           sides[1].repeats, subject->names[1]);
    const rc_difference *widest = &measurement->widest;
    rc_phrase size = rc_words_format(", by up to %.2g and %s", widest->max_absolute,
                                     rc_words_count(widest->max_ulp, "ULP").text);
    if (widest->differing)
        rc_say(&origin->evidence, "Of %s, two results differ in %" PRIu64 "%s.",
               rc_words_count(widest->elements, "element").text, widest->differing,
               widest->measured ? size.text : "");
}

static void state_accuracy(const rc_measurement *measurement, const rc_subject *subject, rc_origin *origin)
{
    const rc_accuracy *a = &measurement->sides[0].accuracy, *b = &measurement->sides[1].accuracy;
    if (a->judgement && b->judgement)
        rc_say(&origin->evidence, "Its RMSE against float64 is %.2g in %s and %.2g in %s%s.", a->rmse,
               subject->names[0], b->rmse, subject->names[1],
               measurement->judgement == RC_ROUNDING ? ": here the difference is rounding" : "");
    for (int side = 0; side < 2; side++) {
        const rc_accuracy *accuracy = &measurement->sides[side].accuracy;
        if (accuracy->judgement == RC_BEYOND_ROUNDING)
            rc_say(&origin->evidence,
                   "In %s it is beyond rounding, which explains an RMSE of %.2g, not %.2g.",
                   subject->names[side], accuracy->allowed, accuracy->rmse);
    }
    if (measurement->references_differ)
        rc_say(&origin->evidence, "Even in float64 it computes something else in each run. That is no "
                                  "rounding, and replay cannot tell which run is right.");
    if (measurement->unjudged && rc_measurement_verdict(measurement) == RC_DIVERGED)
        rc_say(&origin->evidence, "Whether that is rounding is unknown: %s.", measurement->unjudged);
}

static void conclude_racing(const rc_measurement *measurement, const rc_subject *subject, rc_origin *origin)
{
    bool atomic = (subject->atomic || origin->cause == RC_CAUSE_ATOMIC_ORDER) &&
                  measurement->judgement != RC_BEYOND_ROUNDING;
    if (atomic && origin->cause != RC_CAUSE_ATOMIC_ORDER)
        correct(origin, RC_CAUSE_ATOMIC_ORDER, RC_REMEDY_ADD_IN_FIXED_ORDER);
    else if (!atomic && origin->cause != RC_CAUSE_RACE)
        correct(origin, RC_CAUSE_RACE, RC_REMEDY_FIND_RACE_OR_KEPT_STATE);
    origin->confirmed = true;
}

/* Another order of a sum explains rounding, and nothing else. */
static void hold_against_rounding(const rc_measurement *measurement, const rc_subject *subject,
                                  rc_origin *origin)
{
    bool beyond = measurement->judgement == RC_BEYOND_ROUNDING;
    bool only_integers = measurement->between.differing && !measurement->floats_differ;
    if (origin->cause == RC_CAUSE_REDUCTION_ORDER && beyond) {
        correct(origin, subject->same_operator ? RC_CAUSE_UNKNOWN : RC_CAUSE_DIFFERENT_KERNEL,
                RC_REMEDY_REPORT_WRONG_RESULT);
        origin->confirmed &= !subject->same_operator;
    } else if (origin->cause == RC_CAUSE_REDUCTION_ORDER && only_integers) {
        rc_say(&origin->evidence,
               "The results that differ are integers, whose sum is the same in any order.");
        origin->confirmed = false;
    } else if (origin->cause == RC_CAUSE_DIFFERENT_KERNEL && beyond) {
        rc_origin_set_remedy(origin, RC_REMEDY_REPORT_WRONG_RESULT);
    }
}

static void conclude_stable(const rc_measurement *measurement, const rc_subject *subject, rc_origin *origin)
{
    const rc_measured_side *sides = measurement->sides;
    bool as_recorded = sides[0].reproduced && sides[1].reproduced && measurement->recorded_differ;
    if (as_recorded)
        rc_say(&origin->evidence, "Each side repeats exactly the result that it recorded.");
    if (as_recorded && origin->cause == RC_CAUSE_RACE) {
        correct(origin, RC_CAUSE_UNKNOWN, RC_REMEDY_FIND_HIDDEN_DEPENDENCY);
    } else if (rc_cause_is_racy(origin->cause)) {
        rc_say(&origin->evidence,
               "The race did not fire between repeats. More of them, or more idle cores, may "
               "show it.");
    } else if (as_recorded) {
        /* Two other kernels confirm nothing unless they were seen to differ on one quantity. */
        origin->confirmed =
            origin->cause != RC_CAUSE_UNKNOWN && (subject->same_operator || measurement->between.differing);
    } else {
        for (int side = 0; side < 2; side++)
            if (!sides[side].reproduced)
                rc_say(&origin->evidence,
                       "It no longer gives the result that %s recorded: its code, or this machine, "
                       "is not the same.",
                       subject->names[side]);
    }
}

void rc_measurement_conclude(const rc_measurement *measurement, const rc_subject *subject, rc_origin *origin)
{
    origin->confirmed = false;
    state_repeats(measurement, subject, origin);
    if (measurement->sides[0].distinct > 1 || measurement->sides[1].distinct > 1)
        conclude_racing(measurement, subject, origin);
    else
        conclude_stable(measurement, subject, origin);
    hold_against_rounding(measurement, subject, origin);
    state_accuracy(measurement, subject, origin);
}
