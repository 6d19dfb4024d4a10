#include "base/words.h"
#include "record/collect/caller.h"
#include "record/collect/collect.h"
#include "record/collect/launcher.h"
#include "report/text/terminal.h"
#include "store/database.h"
#include "store/folder.h"
#include "tools/command/command.h"
#include "tools/command/installation.h"
#include "tools/command/progress.h"
#include "tools/command/record_summary.h"
#include "trace/tick.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS "0123456789"

static void report_progress(void *context, const rc_progress *progress, const char *trouble)
{
    (void)context;
    if (trouble) {
        rc_progress_hide();
        rc_terminal_complain("%s%s", trouble,
                             progress->ended ? "" : ". The recording stops here, and the command runs on");
    } else {
        rc_progress_show(rc_words_format("reprocheck: recording step %" PRIu64 ", %s", progress->steps,
                                         rc_words_count(progress->kernels, "kernel").text)
                             .text);
    }
}

static bool read_window(const char *text, rc_window *window, rc_error *error)
{
    enum {
        DIGIT_LIMIT = 15 /* a manifest's JSON numbers are exact only up to 2^53 */
    };
    size_t from = strspn(text, DIGITS), to = text[from] == ':' ? strspn(text + from + 1, DIGITS) : 0;
    if (!from || !to || from > DIGIT_LIMIT || to > DIGIT_LIMIT || text[from + 1 + to])
        return RC_FAIL(error, "--steps needs two whole numbers, as in 37:38, not '%s'", text);
    *window = (rc_window){strtoull(text, NULL, 10), strtoull(text + from + 1, NULL, 10)};
    return window->from < window->to ||
           RC_FAIL(error, "--steps %s holds no step, since TO is excluded", text);
}

static bool read_part(const rc_call *call, rc_collect_options *options, rc_error *error)
{
    enum {
        NAME_LIMIT = 128 /* it goes into a file's name, which has at most 255 bytes */
    };
    const char *given = rc_call_value(call, "part"), *name = given ? given
                                                             : rc_caller_pid()
                                                                 ? NULL
                                                                 : rc_launcher_part(call->words);
    options->shared = name;
    options->part = name ? name : "0";
    if (given && !rc_call_value(call, "output"))
        return RC_FAIL(error, "--part needs -o, to name the run that the parts share");
    size_t length = strspn(options->part, DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-");
    return (length && length <= NAME_LIMIT && !options->part[length]) ||
           RC_FAIL(error, "--part needs a name of letters, digits, '.', '_' and '-', not '%s'",
                   options->part);
}

static bool read_options(const rc_call *call, rc_collect_options *options, rc_error *error)
{
    const char *level = rc_call_value(call, "level"), *steps = rc_call_value(call, "steps");
    options->level = level ? level : "kernel";
    if (!rc_level_check(options->level, error) ||
        !rc_call_number(call, "first-step", &options->first_step, error) ||
        (steps && !read_window(steps, &options->window, error)))
        return false;
    if (steps && options->window.to <= options->first_step)
        return RC_FAIL(error, "--steps %s ends before --first-step %" PRIu64, steps, options->first_step);
    return read_part(call, options, error);
}

/* Makes the folder, so that the jobs of an array that start together each get their own. */
static rc_phrase claim_name(void)
{
    for (unsigned number = 1;; number++) {
        rc_phrase name = rc_words_format("run-%u", number);
        if (mkdir(name.text, 0777) == 0 || errno != EEXIST)
            return name;
    }
}

/* A job may have queued for days, and a disk that fills a moment later would not stop it either. */
static void run_unrecorded(const rc_collect_options *options, const rc_error *why)
{
    rc_terminal_complain("%s. The command runs without being recorded", why->message);
    execvp(options->command[0], options->command);
}

/* The other nodes of a job wait for this one, so a part whose name is taken must not stop its command. */
static bool collect_despite_clash(rc_collect_options *options, rc_phrase *name, int *status, rc_error *error)
{
    enum {
        LOCK_MICROSECONDS = 200000 /* for a collector that has only just made the file to lock it */
    };
    if (rc_collect(options, status, error))
        return true;
    char *taken = rc_folder_part_path(options->run, options->part);
    bool clashes = options->shared && *status == RC_EXIT_RECORD_FAILED && access(taken, F_OK) == 0;
    bool is_live = clashes && usleep(LOCK_MICROSECONDS) == 0 && rc_database_is_live(taken);
    free(taken);
    if (is_live) {
        uint32_t tag = (uint32_t)getpid();
        getentropy(&tag, sizeof tag);
        *name = rc_words_format("%s-%08" PRIx32, options->part, tag);
        rc_terminal_complain(
            "another node is recording the part '%s', so this one is '%s'. --part names them", options->part,
            name->text);
        options->part = name->text;
        if (rc_collect(options, status, error))
            return true;
    }
    if (clashes && *status == RC_EXIT_RECORD_FAILED)
        run_unrecorded(options, error);
    return false;
}

static int run(const rc_call *call)
{
    const char *output = rc_call_value(call, "output");
    rc_collect_options options = {.force = rc_call_value(call, "force"),
                                  .measure = rc_call_value(call, "measure"),
                                  .reread = rc_call_value(call, "reread"),
                                  .command = call->words,
                                  .results = &call->results,
                                  .data = &call->data,
                                  .report = report_progress,
                                  .transient = rc_caller_pid(),
                                  .without_room = rc_caller_pid() ? NULL : run_unrecorded};
    rc_error error;
    if (!read_options(call, &options, &error))
        return rc_call_misuse(call, "%s", error.message);
    rc_phrase fallback = output ? (rc_phrase){0} : claim_name();
    options.run = output ? output : fallback.text;
    if (rc_call_value(call, "time"))
        rc_facts_set(&options.variables, RC_TICK_VARIABLE, "1");
    int status = RC_EXIT_RECORD_FAILED;
    rc_phrase other_part;
    bool started = rc_installation_inject(&options.variables, &error) &&
                   collect_despite_clash(&options, &other_part, &status, &error);
    /* The status stays the command's if nobody reads the summary, as after Ctrl-C on `record ... | tee`. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    rc_progress_hide();
    if (started && !rc_caller_pid())
        rc_record_summarise(&options);
    else if (!started)
        rc_terminal_complain("%s", error.message);
    if (!started && !output)
        rmdir(fallback.text);
    rc_facts_clear(&options.variables);
    return status;
}

const rc_command rc_command_record = {
    .name = "record",
    .summary = "Run a command, and keep a digest of every kernel's inputs and outputs",
    .usage = "[-o RUN] [--force] [--level step|kernel|launch] [--steps FROM:TO]\n"
             "                         [--first-step N] [--part NAME] [--time] [--measure] [--reread]\n"
             "                         [--data PATH]... [--result PATH]... -- COMMAND...",
    .description =
        "Runs COMMAND unchanged, and records every PyTorch operator, generated kernel and CUDA launch in\n"
        "it. Exits with the command's status, or with 125, 126 or 127 if it could not be started.",
    .example = "reprocheck record -o a -- python train.py",
    .options =
        {{"output", 'o', "RUN", "The folder to record into (default: run-1, run-2, ...)"},
         {"force", 0, NULL, "Replace RUN if it is a run already; of a shared run, only this part"},
         {"level", 0, "LEVEL",
          "kernel (default); step keeps only outcomes; launch also digests each CUDA launch"},
         {"steps", 0, "FROM:TO", "Record kernels only in these steps, TO excluded, and outcomes in all"},
         {"first-step", 0, "N", "The number of the first step, for a job that resumes from a checkpoint"},
         {"part", 0, "NAME", "This node's share of RUN (default: its rank under Slurm, MPI or torchrun)"},
         {"time", 0, NULL, "Also keep how long each kernel and step took, for `diff --time`"},
         {"measure", 0, NULL, "Also keep a sketch of each result, so that `compare` can tell distances"},
         {"reread", 0, NULL, "Digest every input afresh, which also finds where native code wrote to one"},
         RC_DATA_OPTION,
         RC_RESULT_OPTION},
    .takes_command = true,
    .misuse_status = RC_EXIT_RECORD_FAILED,
    .run = run,
};
