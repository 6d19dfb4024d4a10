#include "base/words.h"
#include "record/collect/child.h"
#include "replay/supervisor.h"
#include "report/replay.h"
#include "tools/command/check_remedy.h"
#include "tools/command/replay_host.h"

#include <inttypes.h>

enum {
    DEFAULT_RUNS = 3, /* two racing runs can agree by luck */
    ZOOM_LIMIT = 3    /* a race may move to an earlier step each time */
};

/* Runs without kernels give only the step, so that one is recorded again with them. If the runs then agree,
 * the first answer stands. */
static bool zoom_in(rc_run_series *series, const rc_series_options *options, bool kept, rc_error *error)
{
    for (int round = 1; round <= ZOOM_LIMIT && !options->against && !series->warnings.count &&
                        series->finding.origins.count && series->finding.origins.items[0].zoom.to;
         round++) {
        rc_series_options closer = *options;
        rc_phrase prefix = rc_words_format("zoom%d", round);
        closer.prefix = prefix.text;
        closer.zoom = series->finding.origins.items[0].zoom;
        rc_command_host.say(rc_words_format("recording the kernels of steps %" PRIu64 " to %" PRIu64,
                                            closer.zoom.from, closer.zoom.to - 1)
                                .text);
        rc_run_series zoomed;
        bool good = rc_run_series_record(&zoomed, &closer, error),
             diverged = good && zoomed.finding.origins.count;
        if (diverged) {
            rc_run_series earlier = *series;
            *series = zoomed;
            zoomed = earlier;
        }
        for (size_t i = 0; i < zoomed.paths.count; i++)
            rc_say(&series->paths, "%s", zoomed.paths.items[i]);
        rc_run_series_clear(&zoomed, !kept);
        if (!diverged)
            return good;
    }
    return true;
}

/* A refusal to replay costs only the confirmation. */
static bool confirm(rc_run_series *series, bool against, rc_replay *replay, rc_error *error)
{
    if (against && series->finding.origins.count)
        replay->not_replayed =
            rc_string_copy("the kept run's program may have changed since, so it is not run");
    if (against || rc_replay_runs(series->runs, &series->finding,
                                  &(rc_replay_options){.host = &rc_command_host}, replay, error))
        return true;
    free(replay->not_replayed);
    replay->not_replayed = rc_string_copy(error->message);
    return !rc_supervisor_is_interrupted();
}

static void print(const rc_call *call, const rc_finding *finding, const rc_replay *replay,
                  const rc_check_report *report)
{
    if (rc_call_value(call, "json")) {
        cJSON *document = rc_finding_json(finding);
        rc_replay_add_json(document, replay);
        rc_check_add_json(document, report);
        rc_json_print(document, stdout);
        return;
    }
    rc_terminal out = rc_terminal_for(stdout);
    rc_check_print_warnings(out, report);
    rc_finding_print(out, finding);
    rc_replay_print(out, replay, finding);
    rc_check_print(out, report, finding->verdict);
}

static int check(const rc_call *call, const rc_series_options *options, bool kept)
{
    rc_error error;
    rc_run_series series;
    rc_replay replay = {0};
    bool good = rc_run_series_record(&series, options, &error) && zoom_in(&series, options, kept, &error) &&
                confirm(&series, options->against, &replay, &error);
    rc_check_report report = {.runs = &series.paths,
                              .varied = &series.varied,
                              .printed = &series.printed,
                              .warnings = &series.warnings,
                              .kept = kept,
                              .stopped_early = series.stopped_early,
                              .tried = rc_call_value(call, "try-remedy") && series.finding.origins.count};
    good = good && (!report.tried || rc_remedy_try(&series.finding, options, !kept, &report.trials, &error));
    if (series.stopped_early && series.finding.origins.count)
        rc_strings_clear(&series.finding.ledger.open); /* that run is incomplete on purpose */
    if (good)
        print(call, &series.finding, &replay, &report);
    int status = good ? rc_verdict_status(series.finding.verdict) : rc_call_fail(call, &error);
    for (size_t i = 0; i < report.trials.count; i++)
        free(report.trials.items[i].result);
    free(report.trials.items);
    rc_replay_clear(&replay);
    rc_run_series_clear(&series, !kept);
    return status;
}

static int run(const rc_call *call)
{
    const char *output = rc_call_value(call, "output"), *against = rc_call_value(call, "against");
    rc_series_options options = {.command = call->words,
                                 .count = against ? 1 : DEFAULT_RUNS,
                                 .prefix = "run",
                                 .against = against,
                                 .level =
                                     rc_call_value(call, "level") ? rc_call_value(call, "level") : "kernel",
                                 .output_to_stderr = rc_call_value(call, "json"),
                                 .results = &call->results,
                                 .data = &call->data};
    rc_error error;
    int status;
    if (!rc_call_number(call, "runs", &options.count, &error))
        return rc_call_fail(call, &error);
    if (options.count < (against ? 1U : 2U))
        return rc_call_misuse(call, "-n needs %d or more, to have two runs to compare", against ? 1 : 2);
    if (!rc_level_check(options.level, &error))
        return rc_call_misuse(call, "%s", error.message);
    if (against && rc_call_value(call, "level"))
        return rc_call_misuse(call, "--level cannot be used with --against, which takes the kept run's");
    if (against && rc_call_value(call, "try-remedy"))
        return rc_call_misuse(call,
                              "--try-remedy cannot be used with --against: the kept run was made without it");
    rc_supervisor_defer_signals();
    char *scratch = NULL;
    if (!rc_child_check(call->words[0], &status, &error) || (output && !rc_tree_make_empty(output, &error)) ||
        !(scratch = rc_tree_make_scratch(&error)))
        return rc_call_fail(call, &error);
    options.scratch = scratch;
    options.folder = output ? output : scratch;
    status = check(call, &options, output);
    rc_tree_remove(scratch);
    free(scratch);
    rc_supervisor_deliver_signal();
    return status;
}

const rc_command rc_command_check = {
    .name = "check",
    .summary = "Run a command several times, and say whether it repeats; if not, where, why, and the fix",
    .usage = "[-n RUNS] [-o DIR] [--level LEVEL] [--against RUN] [--try-remedy] [--json]\n"
             "                        [--data PATH]... [--result PATH]... -- COMMAND...",
    .description =
        "Records COMMAND several times, each with empty compile caches, another fill of the heap and, "
        "unless\n"
        "PYTHONHASHSEED is set, another hash seed. A run that diverges from the first is stopped, and the\n"
        "kernel where that began is replayed. COMMAND gets no input, and writes its files on every run.\n"
        "Exits with 0 for identical, 1 for diverged, 125 for inconclusive and 2 for an error.",
    .example = "reprocheck check --try-remedy -- python train.py",
    .options = {{"runs", 'n', "RUNS", "How often to run it (default: 3, or 1 with --against)"},
                {"output", 'o', "DIR", "Keep the runs in this new folder"},
                {"level", 0, "LEVEL",
                 "As for record. At step, only the step that diverges is then recorded in full"},
                {"against", 0, "RUN", "Compare with a kept run, for example under `git bisect run`"},
                {"try-remedy", 0, NULL,
                 "Run again with the remedy applied from outside, and say if it worked"},
                {"json", 0, NULL, "Print one JSON document; COMMAND's output goes to standard error"},
                RC_DATA_OPTION,
                RC_RESULT_OPTION},
    .takes_command = true,
    .run = run,
};
