#include "tools/command/compare_runs.h"

#include "base/files.h"
#include "base/shell.h"
#include "diff/distance/explain.h"
#include "diff/frameworks/pytorch.h"
#include "replay/capture.h"
#include "replay/session.h"
#include "tools/command/replay_host.h"

#include <stdlib.h>
#include <unistd.h>

rc_run *rc_measured_runs_add(const rc_measured_runs *runs, const char *name, const rc_recipe *recipe,
                             rc_error *error)
{
    rc_path path = rc_path_format("%s/%s", runs->folder, name), whole = rc_path_absolute(path.text),
            plan = rc_path_format("%s/plan", runs->scratch);
    rc_phrase activity = rc_words_format("recording %s", name);
    rc_session recording = {.host = &rc_command_host,
                            .recipe = recipe,
                            .activity = activity.text,
                            .record = {.run = whole.text,
                                       .level = "kernel",
                                       .measure = true,
                                       .output = runs->output_to_stderr ? STDERR_FILENO : 0,
                                       .results = runs->results,
                                       .data = runs->data},
                            .folder = plan.text,
                            .plan = {.mode = RC_PLAN_WATCH, .step = UINT64_MAX}};
    rc_command_host.say(activity.text);
    rc_tree_remove(plan.text);
    rc_run *run = rc_session_make(&recording, error) ? rc_run_open(path.text, error) : NULL;
    if (run && !runs->is_kept)
        rc_run_rename(run, name);
    return run;
}

void rc_measured_runs_close(const rc_measured_runs *runs, rc_run *run)
{
    if (run && !runs->is_kept)
        rc_recipe_forget(rc_run_part(run, 0));
    rc_run_close(run);
}

static void offer_bisector(rc_distance *distance, const rc_part *compiled)
{
    char *line = rc_string_copy(RC_PYTORCH_BISECTOR " reprocheck compare --eager --");
    for (size_t i = 0; i < compiled->command.count; i++) {
        char *word = rc_shell_quote(compiled->command.items[i]);
        rc_string_append(&line, " %s", word);
        free(word);
    }
    RC_PUSH(&distance->commands, line);
}

static bool has_coarse_floats(rc_run *run)
{
    for (uint32_t i = 0; i < rc_run_site_count(run); i++) {
        const rc_site *site = rc_run_site(run, i);
        for (uint32_t j = 0; j < site->slot_count; j++)
            if (site->slots[j].dtype == RC_FLOAT16 || site->slots[j].dtype == RC_BFLOAT16)
                return true;
    }
    return false;
}

/* Sets `*agrees` if the run is then identical to the eager one. */
static bool try_setting(const rc_measured_runs *runs, const rc_distance *distance, const char *variable,
                        bool trust, bool *agrees, rc_error *error)
{
    int compiled = distance->is_compiled[1];
    rc_recipe recipe = {0};
    rc_finding finding = {0};
    rc_run *pair[2] = {distance->runs[!compiled], NULL};
    bool good = rc_capture_recipe(distance->runs[compiled], 0, trust, &recipe, error);
    rc_recipe_set(&recipe, variable, "1");
    good = good && (pair[1] = rc_measured_runs_add(runs, variable, &recipe, error)) &&
           rc_runs_compare(pair, &finding, error);
    *agrees = good && finding.verdict == RC_IDENTICAL;
    rc_finding_clear(&finding);
    rc_measured_runs_close(runs, pair[1]);
    rc_recipe_clear(&recipe);
    return good;
}

bool rc_compiler_advise(const rc_measured_runs *runs, rc_distance *distance, bool tries, bool trust,
                        rc_error *error)
{
    int compiled = distance->is_compiled[1];
    if (distance->is_compiled[0] == distance->is_compiled[1])
        return true;
    if (distance->fault_jump && !rc_run_part(distance->runs[compiled], 0)->in_process &&
        distance->fault.origin.cause != RC_CAUSE_RNG_STATE &&
        distance->fault.origin.cause != RC_CAUSE_INPUT_DATA)
        offer_bisector(distance, rc_run_part(distance->runs[compiled], 0));
    bool is_coarse = has_coarse_floats(distance->runs[!compiled]), agrees = false;
    for (const rc_eager_setting *setting = rc_eager_settings;
         distance->judgement == RC_DISTANCE_ROUNDING && setting->variable && !agrees; setting++) {
        if (setting->needs_coarse_floats && !is_coarse)
            continue;
        if (tries && !try_setting(runs, distance, setting->variable, trust, &agrees, error))
            return false;
        rc_say(&distance->settings, "%s=1 %s. %s", setting->variable, setting->effect,
               rc_run_part(distance->runs[compiled], 0)->in_process ? "It may make the bits agree."
               : !tries ? "It may make the bits agree, which --try-remedy tries."
               : agrees ? "Tried: the bits then agree."
                        : "Tried: the bits still differ.");
    }
    return true;
}
