#include "base/files.h"
#include "record/collect/child.h"
#include "replay/graft.h"
#include "replay/supervisor.h"
#include "report/distance.h"
#include "report/json/text_copy.h"
#include "tools/command/command.h"
#include "tools/command/compare_runs.h"
#include "tools/command/diff_page.h"
#include "tools/command/replay_host.h"

#include <stdlib.h>

#define SEPARATOR ":::"

/* Cuts the words in two. With --eager, both are the whole. */
static bool split_commands(const rc_call *call, char **commands[2], rc_error *error)
{
    bool is_eager = rc_call_value(call, "eager");
    size_t separators = 0;
    commands[0] = commands[1] = call->words;
    for (char **word = call->words; word && *word; word++) {
        if (strcmp(*word, SEPARATOR) == 0 && !is_eager) {
            separators++;
            commands[1] = word + 1;
        }
    }
    if (!call->words)
        return (call->operand_count == 2 && !is_eager) ||
               RC_FAIL(error, "%s",
                       is_eager ? "--eager needs a command to run, after --"
                                : "compare needs two runs, or commands after --");
    if (call->operand_count)
        return RC_FAIL(error, "compare takes either runs or commands, and '%s' stands before --",
                       call->operands[0]);
    if (!is_eager && (separators != 1 || commands[1] == commands[0] + 1 || !*commands[1]))
        return RC_FAIL(error,
                       "compare needs two commands with one " SEPARATOR " between them, or --eager and one");
    if (!is_eager)
        commands[1][-1] = NULL;
    return true;
}

static rc_run *record_side(const rc_call *call, const rc_measured_runs *made, char *const *command, int side,
                           rc_error *error)
{
    bool is_eager = rc_call_value(call, "eager");
    rc_recipe recipe;
    rc_recipe_init(&recipe, command);
    if (is_eager && !side)
        rc_recipe_set(&recipe, "TORCHDYNAMO_DISABLE", "1");
    rc_run *run = rc_measured_runs_add(made,
                                       !is_eager ? rc_side_name(side)
                                       : side    ? "compiled"
                                                 : "eager",
                                       &recipe, error);
    rc_recipe_clear(&recipe);
    return run;
}

static bool get_runs(const rc_call *call, const rc_measured_runs *made, char **commands[2], rc_run *runs[2],
                     rc_error *error)
{
    int status;
    for (int side = 0; call->words && side < 2; side++)
        if (!rc_child_check(commands[side][0], &status, error))
            return false;
    if (made->is_kept && !rc_tree_make_empty(made->folder, error))
        return false;
    for (int side = 0; side < 2; side++) {
        runs[side] = call->words ? record_side(call, made, commands[side], side, error)
                                 : rc_run_open(call->operands[side], error);
        if (!runs[side] || !rc_distance_check_run(runs[side], error))
            return false;
    }
    return true;
}

static void print(const rc_call *call, const rc_finding *finding, const rc_distance *distance)
{
    if (rc_call_value(call, "json")) {
        cJSON *document = rc_finding_json(finding);
        rc_distance_add_json(document, distance);
        rc_text_copy copy;
        rc_distance_print(rc_text_copy_open(&copy), distance, finding);
        rc_text_copy_add(&copy, document);
        rc_json_print(document, stdout);
        return;
    }
    rc_terminal out = rc_terminal_for(stdout);
    rc_distance_print(out, distance, finding);
    if (rc_call_value(call, "html"))
        rc_terminal_field_unwrapped(out, "report", "%s", rc_call_value(call, "html"));
}

static int compare(const rc_call *call, const rc_measured_runs *made, rc_run *runs[2])
{
    static const int statuses[] = {
        [RC_DISTANCE_UNKNOWN] = RC_EXIT_INCONCLUSIVE, [RC_DISTANCE_BEYOND] = RC_EXIT_DIVERGED};
    const char *page = rc_call_value(call, "html");
    bool trust = rc_call_value(call, "trust");
    rc_error error;
    rc_finding finding = {0};
    rc_distance *distance = rc_memory_new(1, sizeof *distance);
    bool good = rc_runs_compare(runs, &finding, &error) &&
                rc_distance_measure(runs, &finding, distance, &error) &&
                rc_graft(distance, &finding, &rc_command_host, trust, &error);
    if (good)
        rc_distance_conclude(distance, &finding);
    if (good && rc_call_value(call, "eager") && !distance->is_compiled[1])
        rc_say(&distance->notes,
               "The command ran no kernel that Inductor had generated. Does it call torch.compile?");
    good = good && rc_compiler_advise(made, distance, rc_call_value(call, "try-remedy"), trust, &error) &&
           (!page || rc_diff_page_write(page, runs[0], runs[1], &finding, NULL, distance, &error));
    if (good)
        print(call, &finding, distance);
    int status = good ? statuses[distance->judgement] : rc_call_fail(call, &error);
    rc_distance_clear(distance);
    free(distance);
    rc_finding_clear(&finding);
    return status;
}

static int run(const rc_call *call)
{
    const char *output = rc_call_value(call, "output"), *page = rc_call_value(call, "html");
    char **commands[2];
    rc_error error;
    if (!split_commands(call, commands, &error))
        return rc_call_misuse(call, "%s", error.message);
    if (!call->words && call->results.count)
        return rc_call_misuse(call,
                              "--result needs commands: runs have the results that they were recorded with");
    if (!call->words && call->data.count)
        return rc_call_misuse(call, "--data needs commands: runs have the data that they were recorded with");
    rc_supervisor_defer_signals();
    char *scratch = !page || rc_diff_page_check(page, &error) ? rc_tree_make_scratch(&error) : NULL;
    rc_measured_runs made = {output ? output : scratch,   scratch,        output,
                             rc_call_value(call, "json"), &call->results, &call->data};
    rc_run *runs[2] = {0};
    int status = scratch && get_runs(call, &made, commands, runs, &error) ? compare(call, &made, runs)
                                                                          : rc_call_fail(call, &error);
    for (int side = 0; side < 2; side++) {
        if (call->words)
            rc_measured_runs_close(&made, runs[side]);
        else
            rc_run_close(runs[side]);
    }
    rc_tree_remove(scratch);
    free(scratch);
    rc_supervisor_deliver_signal();
    return status;
}

const rc_command rc_command_compare = {
    .name = "compare",
    .summary = "Say whether two things agree up to rounding; if not, where the gap jumps",
    .usage = "[--json] [--html FILE] [-o DIR] [--try-remedy] [--trust] [--data PATH]... [--result PATH]...\n"
             "                          (A B | --eager -- COMMAND... | -- COMMAND... ::: COMMAND...)",
    .description =
        "Records two commands with --measure, or takes two such runs, and tells how far apart each result "
        "is.\n"
        "Where a gap jumps, both commands are run again to tell a fault from an operator that enlarges\n"
        "rounding. They get no input, and write their files each time.\n"
        "Exits with 0 for identical or rounding, 1 for beyond rounding, 125 for unknown and 2 for an error.",
    .example = "reprocheck compare --eager -- python train.py",
    .options = {{"eager", 0, NULL, "Compare COMMAND as it is with COMMAND without torch.compile"},
                {"json", 0, NULL, "Print one JSON document; the commands' output goes to standard error"},
                {"html", 0, "FILE", "Also write a report to share, with the gap by layer and by step"},
                {"output", 'o', "DIR", "Keep the runs in this new folder"},
                {"try-remedy", 0, NULL, "Try the compiler's settings that may make the bits agree"},
                {"trust", 0, NULL, "Allow running the commands of runs that came from someone else"},
                RC_DATA_OPTION,
                RC_RESULT_OPTION},
    .most_operands = 2,
    .takes_command = true,
    .run = run,
};
