#include "tools/command/check_remedy.h"

#include "diff/describe.h"
#include "tools/command/replay_host.h"

#include <inttypes.h>

#define CAUSE(name) (1U << RC_CAUSE_##name)

/* In order. REPROCHECK_REMEDY is read by the PyTorch front end. */
static const struct remedy {
    unsigned causes;
    bool needs_compiling;
    const char *name;
    const char *variables[3];
} remedies[] = {
    {CAUSE(ATOMIC_ORDER) | CAUSE(RACE),
     false,
     "torch.use_deterministic_algorithms(True)",
     {"REPROCHECK_REMEDY=deterministic", "CUBLAS_WORKSPACE_CONFIG=:4096:8"}},
    {CAUSE(ATOMIC_ORDER) | CAUSE(RACE),
     false,
     "OMP_NUM_THREADS=1",
     {"OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1"}},
    {CAUSE(RNG_STATE) | CAUSE(INPUT_DATA) | CAUSE(ARGUMENT),
     false,
     "torch.manual_seed(0), random.seed(0) and numpy.random.seed(0)",
     {"REPROCHECK_REMEDY=seed"}},
    {CAUSE(REDUCTION_ORDER) | CAUSE(DIFFERENT_KERNEL),
     true,
     "TORCHINDUCTOR_DETERMINISTIC=1",
     {"TORCHINDUCTOR_DETERMINISTIC=1"}},
    {CAUSE(RNG_STATE) | CAUSE(INPUT_DATA) | CAUSE(ARGUMENT) | CAUSE(DIFFERENT_KERNEL),
     false,
     "PYTHONHASHSEED=0",
     {"PYTHONHASHSEED=0"}},
};

static bool fits(const struct remedy *remedy, const rc_finding *finding)
{
    const rc_origin *origin = &finding->origins.items[0];
    const rc_site *site = origin->sides[0].site;
    return (remedy->causes >> origin->cause & 1) &&
           rc_facts_get(&finding->summaries[0].environment, "torch") &&
           (!remedy->needs_compiling || (site && site->flags & RC_OPERATOR_GENERATED));
}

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

bool rc_remedy_try(const rc_finding *finding, const rc_series_options *options, bool forget,
                   rc_trials *trials, rc_error *error)
{
    bool good = true, worked = false;
    for (size_t i = 0; i < RC_COUNT(remedies) && good && !worked; i++) {
        if (!fits(&remedies[i], finding))
            continue;
        rc_command_host.say(rc_words_format("trying %s", remedies[i].name).text);
        rc_series_options remedied = *options;
        remedied.prefix = "remedied";
        remedied.variables = remedies[i].variables;
        rc_run_series series;
        good = rc_run_series_record(&series, &remedied, error);
        worked = series.finding.verdict == RC_IDENTICAL;
        if (good)
            RC_PUSH(trials, (rc_trial){remedies[i].name, series.finding.verdict, describe_result(&series)});
        rc_run_series_clear(&series, forget);
    }
    return good;
}
