#include "tools/command/check_series.h"

#include "base/words.h"
#include "replay/session.h"
#include "tools/command/check_output.h"
#include "tools/command/check_reruns.h"
#include "tools/command/replay_host.h"

#include <inttypes.h>
#include <unistd.h>

/* glibc fills new memory with the complement of MALLOC_PERTURB_. From here on, that makes small and finite
 * floats: NaNs of two fills could give the same results. */
enum {
    FIRST_FILL = 194,
    FILL_COUNT = 32 /* the bytes go from 0x3D down to 0x1E, and then repeat */
};

static const char *const caches[][2] = {{"TORCHINDUCTOR_CACHE_DIR", "inductor"},
                                        {"TRITON_CACHE_DIR", "triton"}};

static bool is_chosen(const rc_series_options *options, const char *name)
{
    for (const char *const *entry = options->variables; entry && *entry; entry++)
        if (strncmp(*entry, name, strlen(name)) == 0 && (*entry)[strlen(name)] == '=')
            return true;
    const char *value = getenv(name);
    return value && *value && strcmp(value, "random") != 0;
}

/* Whether the run that the others are compared with had this value. */
static bool is_taken(const rc_run *first, const char *name, uint64_t value)
{
    const char *text =
        first ? rc_facts_get(&rc_run_part(first, 0)->facts, rc_words_format("env.%s", name).text) : NULL;
    return text && strtoull(text, NULL, 10) == value;
}

static void set_number(rc_recipe *recipe, const rc_run *first, const char *name, uint64_t value)
{
    rc_recipe_set(recipe, name, rc_words_format("%" PRIu64, value + is_taken(first, name, value)).text);
}

static void vary(rc_run_series *series, const rc_series_options *options, uint64_t number, const char *cache,
                 rc_recipe *recipe)
{
    for (size_t i = 0; i < RC_COUNT(caches); i++)
        rc_recipe_set(recipe, caches[i][0], rc_path_format("%s/%s", cache, caches[i][1]).text);
    rc_say(&series->varied, "compile caches");
    set_number(recipe, series->runs[0], "MALLOC_PERTURB_", FIRST_FILL + (number - 1) % FILL_COUNT);
    rc_say(&series->varied, "heap fill");
    if (!is_chosen(options, "PYTHONHASHSEED")) {
        set_number(recipe, series->runs[0], "PYTHONHASHSEED", number);
        rc_say(&series->varied, "hash seed");
    }
    for (const char *const *entry = options->variables; entry && *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        rc_recipe_set(recipe, rc_words_format("%.*s", (int)length, *entry).text, *entry + length + 1);
    }
}

static void forget_run(const char *path)
{
    rc_error ignored;
    rc_run *run = rc_run_open(path, &ignored);
    if (run)
        rc_recipe_forget(rc_run_part(run, 0));
    rc_run_close(run);
}

static rc_path printed_path(const rc_series_options *options, bool is_first)
{
    return rc_path_format("%s/%s-%s.printed", options->scratch, options->prefix,
                          is_first ? "first" : "later");
}

/* Without --result, those of a kept run hold. */
static void choose_results(const rc_series_options *options, const rc_part *first, rc_strings *results)
{
    for (size_t i = 0; i < options->results->count; i++)
        rc_say(results, "%s", options->results->items[i]);
    for (size_t i = 0; first && !options->results->count && i < first->files.count; i++)
        if (first->files.items[i].flags & RC_FILE_RESULT)
            rc_say(results, "%s", first->files.items[i].path);
}

static rc_run *record(rc_run_series *series, const rc_series_options *options, uint64_t number, bool may_stop,
                      rc_error *error)
{
    rc_path path = rc_path_format("%s/%s-%" PRIu64, options->folder, options->prefix, number);
    rc_path run = rc_path_absolute(path.text), cache = rc_path_format("%s.cache", run.text);
    rc_path plan = rc_path_format("%s/plan", options->scratch);
    rc_phrase activity =
        rc_words_format("%s %" PRIu64 " of %" PRIu64, options->prefix, number, options->count);
    rc_recipe recipe;
    rc_recipe_init(&recipe, options->command);
    vary(series, options, number, cache.text, &recipe);
    char *varied = NULL;
    for (size_t i = 0; i < series->varied.count; i++)
        rc_string_append(&varied, "%s%s", i ? ", " : "", series->varied.items[i]);
    rc_command_host.say(rc_words_format("%s, with its own %s", activity.text, varied).text);
    const rc_part *first = series->runs[0] ? rc_run_part(series->runs[0], 0) : NULL;
    rc_summary summary = {0};
    if (first)
        rc_summary_init(&summary, series->runs[0]);
    /* Into a pipe, Python would hold its output back, and lose it if the run is stopped. */
    if (!is_chosen(options, "PYTHONUNBUFFERED"))
        rc_recipe_set(&recipe, "PYTHONUNBUFFERED", "1");
    rc_strings results = {0};
    choose_results(options, first, &results);
    int output = options->output_to_stderr ? STDERR_FILENO : STDOUT_FILENO;
    rc_tee tee = rc_tee_start(output, printed_path(options, !first).text);
    rc_session recording = {
        .host = &rc_command_host,
        .recipe = &recipe,
        .activity = activity.text,
        .record = {.run = run.text,
                   .level = first ? first->level : options->level,
                   .first_step = first ? first->first_step : 0,
                   .window = first ? (rc_window){first->window_from, first->window_to} : options->zoom,
                   /* Without kernels there is no line to blame yet. */
                   .reread = first ? first->reread : options->zoom.to || strcmp(options->level, "step") != 0,
                   .force = true,
                   .output = tee.input ? tee.input : output,
                   .results = &results,
                   .data = options->data,
                   .varied = varied},
        .folder = plan.text,
        .plan = {.mode = RC_PLAN_WATCH, .step = options->zoom.to ? options->zoom.to - 1 : UINT64_MAX},
        .ranks = summary.ranks,
        .reference = may_stop ? series->runs[0] : NULL};
    forget_run(run.text);
    rc_tree_remove(cache.text);
    rc_tree_remove(plan.text);
    rc_say(&series->paths, "%s", path.text);
    bool made = rc_session_make(&recording, error);
    rc_tee_end(tee);
    rc_strings_clear(&results);
    series->stopped_early = rc_session_was_stopped(plan.text);
    rc_summary_clear(&summary);
    rc_recipe_clear(&recipe);
    free(varied);
    rc_run *opened = made ? rc_run_open(path.text, error) : NULL;
    if (opened && options->folder == options->scratch)
        rc_run_rename(opened, strrchr(path.text, '/') + 1);
    return opened;
}

static bool compare_next(rc_run_series *series, const rc_series_options *options, uint64_t number,
                         bool may_stop, rc_error *error)
{
    rc_finding *finding = &series->finding;
    /* A file may differ in any of the runs. */
    rc_strings files = finding->differing_files;
    finding->differing_files = (rc_strings){0};
    rc_finding_clear(finding);
    rc_run_close(series->runs[1]);
    series->runs[1] = record(series, options, number, may_stop, error);
    bool compared = series->runs[1] && rc_runs_compare(series->runs, finding, error);
    for (size_t i = 0; i < files.count; i++)
        rc_say(&finding->differing_files, "%s", files.items[i]);
    rc_strings_clear(&files);
    if (!compared)
        return false;
    if (finding->verdict != RC_IDENTICAL)
        rc_strings_clear(&series->printed);
    if (!series->printed.count)
        rc_printed_compare(
            (const char *[]){printed_path(options, true).text, printed_path(options, false).text},
            finding->paths, series->stopped_early, &series->printed);
    rc_strings_clear(&series->warnings);
    if (!options->zoom.to)
        rc_reruns_examine(series->runs, finding, &series->warnings);
    rc_finding_close(finding);
    return true;
}

static bool is_usable(const rc_run *run)
{
    rc_summary summary;
    rc_summary_init(&summary, run);
    bool usable = (summary.kernels || summary.outlined) && !summary.failures.count;
    rc_summary_clear(&summary);
    return usable;
}

/* Held against itself, a run that failed or holds nothing says why. One run alone is never identical. */
static bool give_up(rc_run_series *series, rc_error *error)
{
    bool read = rc_runs_compare((rc_run *[]){series->runs[0], series->runs[0]}, &series->finding, error);
    memset(series->finding.ledger.matched, 0, sizeof series->finding.ledger.matched);
    rc_finding_close(&series->finding);
    return read;
}

bool rc_run_series_record(rc_run_series *series, const rc_series_options *options, rc_error *error)
{
    *series = (rc_run_series){0};
    series->runs[0] =
        options->against ? rc_run_open(options->against, error) : record(series, options, 1, false, error);
    if (!series->runs[0])
        return false;
    if (!options->against && !options->zoom.to && !is_usable(series->runs[0]))
        return give_up(series, error);
    for (uint64_t number = options->against ? 1 : 2; number <= options->count; number++) {
        if (!compare_next(series, options, number, true, error))
            return false;
        /* The state's roll-up also differs where the runs only keep it differently. */
        if (series->stopped_early && !options->zoom.to && series->finding.verdict != RC_DIVERGED &&
            !compare_next(series, options, number, false, error))
            return false;
        if (options->zoom.to ? series->finding.verdict == RC_DIVERGED
                             : series->finding.verdict != RC_IDENTICAL)
            break;
    }
    return true;
}

void rc_run_series_clear(rc_run_series *series, bool forget)
{
    rc_finding_clear(&series->finding);
    rc_run_close(series->runs[0]);
    rc_run_close(series->runs[1]);
    for (size_t i = 0; forget && i < series->paths.count; i++)
        forget_run(series->paths.items[i]);
    rc_strings_clear(&series->paths);
    rc_strings_clear(&series->varied);
    rc_strings_clear(&series->printed);
    rc_strings_clear(&series->warnings);
    *series = (rc_run_series){0};
}
