#include "replay/session.h"

#include "base/clock.h"
#include "base/words.h"
#include "replay/supervisor.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A rank that has stopped can keep the others from ever finishing their step. */
#define STRAGGLER_SECONDS 10.0

typedef struct watch {
    const rc_session *recording;
    int terminal; /* standard error as it was, while that goes to the log */
    double first_stop;
} watch;

static int64_t entry_size(const char *folder, const char *name)
{
    return rc_file_size(rc_path_format("%s/%s", folder, name).text);
}

/* Only where the reference has exactly one process that can be this one's counterpart. */
static bool has_diverged(rc_run *reference, const rc_process *process, const rc_step *step)
{
    uint32_t counterpart = 0, candidates = 0;
    for (uint32_t i = 0; i < rc_run_process_count(reference); i++) {
        const rc_process *other = rc_run_process(reference, i);
        if (other->steps && rc_process_rank(other) == rc_process_rank(process)) {
            counterpart = i;
            candidates++;
        }
    }
    if (candidates != 1 || !process->steps || process->steps > rc_run_process(reference, counterpart)->steps)
        return false;
    rc_step known = rc_run_step(reference, counterpart, process->steps - 1);
    rc_run_trim(reference);
    return known.signature == step->signature && known.state != step->state;
}

static void show(const watch *state, const char *text)
{
    int current = state->terminal < 0 ? -1 : dup(STDERR_FILENO);
    if (current >= 0)
        dup2(state->terminal, STDERR_FILENO);
    state->recording->host->progress(text);
    if (current >= 0) {
        dup2(current, STDERR_FILENO);
        close(current);
    }
}

static void report(void *context, const rc_progress *progress, const char *trouble)
{
    const watch *state = context;
    const rc_session *recording = state->recording;
    rc_error ignored;
    if (trouble)
        recording->host->say(trouble);
    show(state, rc_words_format("reprocheck: %s, step %" PRIu64 ", %s", recording->activity, progress->steps,
                                rc_words_count(progress->kernels, "kernel").text)
                    .text);
    for (uint32_t i = 0; recording->reference && i < rc_writer_part(progress->writer)->processes; i++)
        if (has_diverged(recording->reference, rc_writer_peek(progress->writer, i),
                         rc_writer_last_step(progress->writer, i)))
            rc_file_write(rc_path_format("%s/" RC_PLAN_STOP, recording->folder).text, "", 0, &ignored);
}

static bool divert_output(watch *state, rc_error *error)
{
    rc_path log = rc_path_format("%s/" RC_SESSION_LOG, state->recording->folder);
    int file = open(log.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    state->terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return (file >= 0 && dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0) ||
           RC_FAIL(error, "cannot write '%s': %s", log.text, strerror(errno));
}

static bool record(void *context, char *const *command, rc_error *error)
{
    watch *state = context;
    const rc_session *recording = state->recording;
    rc_collect_options options = recording->record;
    options.command = command;
    options.part = "0";
    options.report = report;
    options.context = state;
    rc_facts_set(&options.variables, RC_PLAN_VARIABLE, recording->folder);
    int status;
    bool started = (!recording->quiet || divert_output(state, error)) &&
                   recording->host->inject(&options.variables, error) && rc_collect(&options, &status, error);
    show(state, NULL);
    rc_facts_clear(&options.variables);
    return started;
}

static bool has_enough(void *context)
{
    watch *state = context;
    const char *folder = state->recording->folder;
    if (entry_size(folder, RC_PLAN_KERNEL) >= 0)
        return entry_size(folder, RC_PLAN_DONE) > 0;
    int64_t stopped = entry_size(folder, RC_PLAN_STOPPED);
    if (stopped <= 0)
        return false;
    state->first_stop = state->first_stop ? state->first_stop : rc_clock_seconds();
    return (uint64_t)stopped >= state->recording->ranks ||
           rc_clock_seconds() - state->first_stop > STRAGGLER_SECONDS;
}

bool rc_session_make(const rc_session *recording, rc_error *error)
{
    rc_bytes plan = {0};
    rc_bytes_put(&plan, &recording->plan, sizeof recording->plan);
    rc_bytes_put(&plan, recording->words,
                 (recording->plan.read_count + recording->plan.scalar_count) * sizeof *recording->words);
    if (plan.failed)
        rc_memory_exhausted();
    watch state = {.recording = recording, .terminal = -1};
    bool made = rc_tree_make(recording->folder, 0700, error) &&
                rc_file_write(rc_path_format("%s/" RC_PLAN_FILE, recording->folder).text, plan.data,
                              plan.size, error) &&
                rc_supervisor_run(&(rc_supervised){recording->recipe, record, has_enough, &state}, error);
    rc_bytes_clear(&plan);
    return made;
}

bool rc_session_was_stopped(const char *folder)
{
    return entry_size(folder, RC_PLAN_STOPPED) > 0 || entry_size(folder, RC_PLAN_DONE) > 0;
}

char *rc_session_last_words(const char *log)
{
    enum {
        LONGEST = 300 /* bytes, so that the line fits into an error's message */
    };
    rc_mapping file;
    if (!rc_file_map(log, &file))
        return rc_string_copy("");
    size_t end = file.size;
    while (end && isspace(file.data[end - 1]))
        end--;
    size_t start = end;
    while (start && file.data[start - 1] != '\n')
        start--;
    char *line =
        rc_string_format("%.*s", end - start < LONGEST ? (int)(end - start) : LONGEST, file.data + start);
    rc_file_unmap(&file);
    return line;
}
