#include "tools/command/check_remedy.h"

#include "diff/describe.h"
#include "diff/frameworks/trial_remedies.h"
#include "tools/command/replay_host.h"

#include <inttypes.h>

static char *describe_result(const rc_run_series *series)
{
    const rc_finding *finding = &series->finding;
    if (finding->verdict == RC_IDENTICAL)
        return rc_string_format("%zu runs are identical.", series->paths.count);
    const rc_origin *origin = finding->origins.count ? &finding->origins.items[0] : NULL;
    const rc_site *site = origin ? origin->sides[origin->culprit].site : NULL;
    if (site)
        return rc_string_format("the runs diverge at step %" PRIu64 ", in %s%s (%s).", origin->step,
                                rc_describe_name(site->name).text, rc_describe_at(site).text,
                                rc_cause_name(origin->cause));
    return rc_string_copy(finding->ledger.open.count ? finding->ledger.open.items[0] : "the runs diverge.");
}

static bool was_tried(const rc_trials *trials, const rc_trial_remedy *remedy)
{
    for (size_t i = 0; i < trials->count; i++)
        if (strcmp(trials->items[i].remedy, remedy->name) == 0)
            return true;
    return false;
}

bool rc_remedy_try(const rc_finding *finding, const rc_series_options *options, bool forget,
                   rc_trials *trials, rc_error *error)
{
    bool good = true, worked = false;
    for (const rc_trial_remedy *remedy = rc_trial_remedies; remedy->name && good && !worked; remedy++) {
        if (!rc_trial_remedy_fits(remedy, finding) || was_tried(trials, remedy))
            continue;
        rc_command_host.say(rc_words_format("trying %s", remedy->name).text);
        rc_series_options remedied = *options;
        remedied.prefix = "remedied";
        remedied.variables = remedy->variables;
        rc_run_series series;
        good = rc_run_series_record(&series, &remedied, error);
        worked = series.finding.verdict == RC_IDENTICAL;
        if (good)
            RC_PUSH(trials, (rc_trial){remedy->name, series.finding.verdict, describe_result(&series)});
        rc_run_series_clear(&series, forget);
    }
    return good;
}
