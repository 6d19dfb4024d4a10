#include "base/words.h"
#include "record/collect/collect.h"
#include "report/terminal.h"
#include "store/summary.h"
#include "tools/command/command.h"
#include "tools/command/installation.h"
#include "tools/command/progress.h"

#include <inttypes.h>
#include <unistd.h>

static void report_progress(void *context, const rc_progress *progress, const char *trouble)
{
    (void)context;
    if (trouble) {
        rc_progress_hide();
        rc_terminal_complain("%s. The recording stops here, and the command runs on", trouble);
    } else {
        rc_progress_show(rc_words_format("reprocheck: recording step %" PRIu64 ", %s", progress->steps,
                                         rc_words_count(progress->kernels, "kernel").text)
                             .text);
    }
}

/* The letter of a Python option that keeps the recorder out, or 0. */
static char isolating_option(char *const *words)
{
    while (*words && !strstr(*words, "python"))
        words++;
    for (words += *words != NULL; *words && (*words)[0] == '-'; words++) {
        size_t switches = 1 + strspn(*words + 1, "bBdEiIOPqRsSuvx");
        const char *found = strpbrk(*words, "IES");
        if (found && found < *words + switches)
            return *found;
        if ((*words)[switches] == 'c' || (*words)[switches] == 'm')
            break;
        words +=
            strchr("WX", (*words)[switches]) && (*words)[switches] && !(*words)[switches + 1] && words[1];
    }
    return 0;
}

static void explain_silence(const rc_summary *summary, char *const *words)
{
    char option = isolating_option(words);
    if (summary->refusals.count)
        rc_terminal_complain("nothing was recorded, because nothing attached: %s",
                             summary->refusals.items[0]);
    else if (option)
        rc_terminal_complain("nothing was recorded, because nothing attached: with -%c, Python skips the "
                             "sitecustomize on PYTHONPATH that loads the recorder. Run it without -%c",
                             option, option);
    else
        rc_terminal_complain(
            "nothing was recorded, because nothing attached: the command ran no PyTorch operator "
            "and no CUDA kernel, or it kept the recorder out. Python must get PYTHONPATH and "
            "REPROCHECK_RINGS unchanged, and run without -I, -E or -S");
}

static void summarise(const char *path, char *const *words)
{
    rc_error error;
    rc_run *run = rc_run_open(path, &error);
    if (!run) {
        rc_terminal_complain("%s", error.message);
        return;
    }
    rc_summary summary;
    rc_summary_init(&summary, run);
    if (!summary.kernels && rc_run_part(run, 0)->finished)
        explain_silence(&summary, words);
    else
        rc_terminal_complain("recorded %s and %s in %s%s%s", rc_words_count(summary.kernels, "kernel").text,
                             rc_words_count(summary.steps, "step").text, path,
                             summary.gaps.count ? ", which is incomplete: " : "",
                             summary.gaps.count ? summary.gaps.items[0] : "");
    if (summary.kernels && summary.unseen.count)
        rc_terminal_complain("some of it went unseen, such as %s. `reprocheck show` lists it all",
                             summary.unseen.items[0].reason);
    rc_summary_clear(&summary);
    rc_run_close(run);
}

static rc_phrase unused_name(void)
{
    for (unsigned number = 1;; number++) {
        rc_phrase name = rc_words_format("run-%u", number);
        if (access(name.text, F_OK) != 0)
            return name;
    }
}

static int run(const rc_call *call)
{
    const char *output = rc_call_value(call, "output"), *level = rc_call_value(call, "level");
    if (level && strcmp(level, "kernel") != 0 && strcmp(level, "launch") != 0)
        return rc_call_misuse(call, "--level is kernel or launch, not '%s'", level);
    rc_phrase fallback = unused_name();
    rc_collect_options options = {.run = output ? output : fallback.text,
                                  .part = "0",
                                  .level = level ? level : "kernel",
                                  .force = rc_call_value(call, "force"),
                                  .command = call->words,
                                  .report = report_progress};
    rc_error error;
    int status = RC_EXIT_RECORD_FAILED;
    bool started =
        rc_installation_inject(&options.variables, &error) && rc_collect(&options, &status, &error);
    rc_progress_hide();
    if (started)
        summarise(options.run, call->words);
    else
        rc_terminal_complain("%s", error.message);
    rc_facts_clear(&options.variables);
    return status;
}

const rc_command rc_command_record = {
    .name = "record",
    .summary = "Run a command, and keep a digest of every kernel's inputs and outputs",
    .usage = "[-o RUN] [--force] [--level kernel|launch] -- COMMAND...",
    .description =
        "Runs COMMAND unchanged, and records every PyTorch operator, generated kernel and CUDA launch in\n"
        "it. Exits with the command's status, or with 125, 126 or 127 if it could not be started.",
    .example = "reprocheck record -o a -- python train.py",
    .options = {{"output", 'o', "RUN", "The folder to record into (default: run-1, run-2, ...)"},
                {"force", 0, NULL, "Replace RUN if it is a run already"},
                {"level", 0, "LEVEL",
                 "kernel (default), or launch to digest each CUDA launch inside an operator"}},
    .takes_command = true,
    .misuse_status = RC_EXIT_RECORD_FAILED,
    .run = run,
};
