#include "replay/judgement.h"

#include "diff/describe.h"
#include "trace/plan.h"

#include <math.h>

/* Metrics are far apart at this many times the error that any result of the kernel's type is allowed. A
 * metric is rarely wider than float32, so a float64 kernel counts as float32. */
#define FAR_APART 10

static rc_judgement worse(rc_judgement a, rc_judgement b)
{
    return a == RC_BEYOND_ROUNDING || b == RC_BEYOND_ROUNDING ? RC_BEYOND_ROUNDING : a == b ? a : RC_UNJUDGED;
}

static rc_judgement judge_origin(const rc_measurement *measurement, rc_strings *grounds)
{
    if (!measurement)
        return RC_UNJUDGED;
    static const char *const words[] = {[RC_UNJUDGED] = "could not be judged",
                                        [RC_ROUNDING] =
                                            "differs by rounding, in the one call that was replayed",
                                        [RC_BEYOND_ROUNDING] = "is beyond rounding"};
    rc_say(grounds, "The kernel above %s.", words[measurement->judgement]);
    return measurement->judgement;
}

static rc_judgement judge_survey(const rc_survey *survey, rc_strings *grounds)
{
    size_t beyond = 0, unchecked = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const rc_surveyed *kernel = &survey->items[i];
        beyond += kernel->accuracy.judgement == RC_BEYOND_ROUNDING;
        unchecked += kernel->unchecked || !kernel->accuracy.judgement;
    }
    rc_phrase all = rc_words_count(survey->count, "fused kernel");
    if (beyond)
        rc_say(grounds, "Of the step's %s, %zu %s beyond rounding. The worst is %s%s.", all.text, beyond,
               beyond == 1 ? "is" : "are", rc_describe_name(survey->items[0].site->name).text,
               rc_describe_at(survey->items[0].site).text);
    else if (unchecked)
        rc_say(grounds, "Of the step's %s, %zu could not be checked in full, and none was found wrong.",
               all.text, unchecked);
    else if (survey->count)
        rc_say(grounds, "The step has %s. Each agrees with its own operators, in up to %d calls.", all.text,
               RC_PLAN_SURVEY_CALLS);
    return beyond ? RC_BEYOND_ROUNDING : unchecked ? RC_UNJUDGED : RC_ROUNDING;
}

static rc_judgement judge_gap(const rc_measurement *measurement, const rc_gap *widest, rc_strings *grounds)
{
    if (!widest->site) {
        rc_say(grounds, "The runs use different kernels, and no metric shows how far apart they end. A loss "
                        "that both read with item() would.");
        return RC_UNJUDGED;
    }
    double floor = fmax(rc_accuracy_floor(RC_FLOAT32), measurement ? measurement->floor : 0);
    if (widest->size <= FAR_APART * floor)
        return RC_ROUNDING;
    rc_say(
        grounds,
        "The metrics are far apart: %s. Rounding can grow that far in training, and so can a bug in another "
        "place.",
        rc_gap_describe(widest).text);
    return RC_UNJUDGED;
}

rc_judged rc_judge(const rc_measurement *measurement, const rc_survey *survey, const rc_gap *widest)
{
    rc_judged judged = {0};
    judged.judgement = judge_origin(measurement, &judged.grounds);
    if (survey)
        judged.judgement = worse(judged.judgement, judge_survey(survey, &judged.grounds));
    if (widest && judged.judgement != RC_BEYOND_ROUNDING)
        judged.judgement = worse(judged.judgement, judge_gap(measurement, widest, &judged.grounds));
    if (judged.judgement == RC_ROUNDING)
        rc_say(&judged.grounds, "%s",
               survey && survey->count
                   ? "Other kernels, later steps and the compiler's choice of operators were not checked."
                   : "No later kernel was checked.");
    return judged;
}

void rc_judged_clear(rc_judged *judged)
{
    rc_strings_clear(&judged->grounds);
    *judged = (rc_judged){0};
}
