#include "report/replay.h"
#include "diff/diff.h"
#include "disassembly/machine_code.h"
#include "replay/script.h"
#include "replay/supervisor.h"
#include "report/capsule.h"
#include "tools/command/replay_host.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#define HOLDS_DATA "It holds the kernel's inputs, which may include weights and training data"

/* Sets `*folder` to the one that will hold the file. */
static bool check_folder(const char *path, rc_path *folder, rc_error *error)
{
    rc_path copy = rc_path_format("%s", path);
    *folder = rc_path_format("%s", dirname(copy.text));
    return (*path && access(folder->text, W_OK | X_OK) == 0) ||
           RC_FAIL(error, "cannot write '%s': %s", path, strerror(*path ? errno : ENOENT));
}

static bool write_files(const rc_call *call, const rc_replay *replay, const cJSON *finding, rc_error *error)
{
    const char *capsule = rc_call_value(call, "save"), *script = rc_call_value(call, "script");
    if ((capsule || script) && !replay->measured)
        return RC_FAIL(error, "'%s' was not written, because no kernel was replayed",
                       capsule ? capsule : script);
    if (capsule && !rc_capsule_save(capsule, replay, finding, error))
        return false;
    if (capsule)
        rc_terminal_complain("saved the capsule %s. " HOLDS_DATA, capsule);
    if (script && !rc_script_write(script, replay, &rc_command_host, error))
        return false;
    if (script)
        rc_terminal_complain("wrote the script %s. " HOLDS_DATA, script);
    return true;
}

static int replay_runs(const rc_call *call, const rc_replay_options *options)
{
    rc_error error;
    rc_run *runs[2] = {0};
    rc_finding finding = {0};
    rc_replay replay = {0};
    bool good =
        (runs[0] = rc_run_open(call->operands[0], &error)) &&
        (runs[1] = rc_run_open(call->operands[1], &error)) &&
        rc_diff(runs[0], runs[1],
                &(rc_diff_options){.lines_up = true, .matches_trial = true, .code = rc_machine_code_read},
                &finding, &error);
    cJSON *suspected = good ? rc_finding_json(&finding) : NULL;
    good = good && rc_replay_runs(runs, &finding, options, &replay, &error);
    if (good && rc_call_value(call, "json")) {
        cJSON *document = rc_finding_json(&finding);
        rc_replay_add_json(document, &replay);
        rc_json_print(document, stdout);
    } else if (good) {
        rc_finding_print(rc_terminal_for(stdout), &finding);
        rc_replay_print(rc_terminal_for(stdout), &replay, &finding);
    }
    good = good && write_files(call, &replay, suspected, &error);
    int status = good ? rc_verdict_status(finding.verdict) : rc_call_fail(call, &error);
    cJSON_Delete(suspected);
    rc_replay_clear(&replay);
    rc_finding_clear(&finding);
    rc_run_close(runs[0]);
    rc_run_close(runs[1]);
    return status;
}

static int replay_capsule(const rc_call *call, const rc_replay_options *options)
{
    if (options->all || rc_call_value(call, "save"))
        return rc_call_misuse(call, "--%s needs two runs, not a capsule", options->all ? "all" : "save");
    rc_error error;
    rc_capsule capsule;
    rc_replay replay;
    bool good = rc_capsule_replay(call->operands[0], options, &capsule, &replay, &error);
    if (good && rc_call_value(call, "json"))
        rc_json_print(rc_capsule_json(&capsule, &replay), stdout);
    else if (good)
        rc_capsule_print(rc_terminal_for(stdout), &capsule, &replay);
    good = good && write_files(call, &replay, NULL, &error);
    int status =
        good ? rc_verdict_status(rc_measurement_verdict(&replay.measurement)) : rc_call_fail(call, &error);
    rc_replay_clear(&replay);
    rc_capsule_clear(&capsule);
    return status;
}

static int run(const rc_call *call)
{
    const char *capsule = rc_call_value(call, "save"), *script = rc_call_value(call, "script");
    rc_error error;
    rc_path folder;
    rc_replay_options options = {.host = &rc_command_host,
                                 .all = rc_call_value(call, "all"),
                                 .trust = rc_call_value(call, "trust"),
                                 .destination = capsule || script ? folder.text : NULL};
    if (!rc_call_number(call, "repeat", &options.repeats, &error))
        return rc_call_fail(call, &error);
    if (rc_call_value(call, "repeat") && options.repeats < 2)
        return rc_call_misuse(call, "--repeat needs 2 or more, to tell a race from a stable difference");
    if ((script && !(check_folder(script, &folder, &error) && rc_script_check_target(script, &error))) ||
        (capsule && !(check_folder(capsule, &folder, &error) && rc_archive_check_target(capsule, &error))))
        return rc_call_fail(call, &error);
    rc_supervisor_defer_signals();
    int status = (call->operand_count == 2 ? replay_runs : replay_capsule)(call, &options);
    rc_supervisor_deliver_signal();
    return status;
}

const rc_command rc_command_replay = {
    .name = "replay",
    .summary = "Run the divergent kernel again: is it a race, is it rounding, is it a bug?",
    .usage = "(A B | CAPSULE) [--json] [--repeat N] [--all] [--save CAPSULE] [--script FILE] [--trust]",
    .description =
        "Starts each run's command again, stops it at the kernel that `diff` names, and repeats that kernel "
        "on\n"
        "the same inputs. That confirms or corrects the cause, and a float64 reference tells rounding from "
        "a\n"
        "bug. Up to that kernel, the commands write whatever files they always write.\n"
        "Exits with 0 for identical, 1 for diverged, 125 for inconclusive and 2 for an error or a refusal.",
    .example = "reprocheck replay a b --save race.capsule",
    .options = {{"json", 0, NULL, "Print one JSON document"},
                {"repeat", 0, "N", "Run the kernel N times a side (default: 20, more for a shy race)"},
                {"all", 0, NULL, "Also check every fused kernel of the step, and rank them by error"},
                {"save", 0, "CAPSULE", "Write one file that replays without the program and the runs"},
                {"script", 0, "FILE", "Write a Python script for a bug report, which needs only PyTorch"},
                {"trust", 0, NULL, "Allow running a command or code that came from someone else"}},
    .fewest_operands = 1,
    .most_operands = 2,
    .run = run,
};
