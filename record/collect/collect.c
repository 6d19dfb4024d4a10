#include "record/collect/collect.h"

#include "base/clock.h"
#include "base/words.h"
#include "record/collect/caller.h"
#include "record/collect/child.h"
#include "record/collect/descendants.h"
#include "record/collect/disk_budget.h"
#include "record/collect/environment.h"
#include "record/collect/folder_lock.h"
#include "record/collect/launcher.h"
#include "record/collect/recipe.h"
#include "record/collect/ring_folder.h"
#include "record/collect/rings.h"
#include "store/folder.h"
#include "trace/hash.h"
#include "trace/ring.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COMMIT_SECONDS 0.8        /* between commits: about what is lost if the collector is killed */
#define LINGER_SECONDS 2.0        /* for processes that outlive the command */
#define CALLER_LINGER_SECONDS 0.2 /* a caller's workers may well live on, and it is waiting */
#define BUSY_FILL 0.25            /* of the fullest ring: past it, a long pause could let the ring fill */
#define URGENT_FILL 0.5           /* and past this, any pause could */

enum {
    IDLE_MILLISECONDS = 20, /* the longest pause between drains; a guest whose ring fills has to wait */
    BUSY_MILLISECONDS = 2   /* the pause once a ring is past BUSY_FILL */
};

typedef struct collector {
    const rc_collect_options *options;
    rc_writer *writer;
    rc_facts environment;
    rc_ring_folder *folder;
    rc_rings *rings; /* NULL once the recording has stopped */
    rc_file_log *files;
    rc_git git;
    rc_input_log *inputs;
    rc_descendants *descendants;
    rc_disk_budget room;
    rc_child *child;
} collector;

static void describe(rc_part *part, void *context)
{
    const collector *state = context;
    const rc_collect_options *options = state->options;
    time_t now = time(NULL);
    char started[32];
    strftime(started, sizeof started, "%FT%TZ", gmtime(&now));
    uint64_t id[2] = {rc_hash_mix((uint64_t)now, (uint64_t)getpid()), (uint64_t)(rc_clock_seconds() * 1e9)};
    getentropy(id, sizeof id);
    char *directory = getcwd(NULL, 0);
    part->id = rc_string_format("%016" PRIx64 "%016" PRIx64, id[0], id[1]);
    part->version = rc_string_copy(RC_VERSION);
    part->level = rc_string_copy(options->level);
    part->job = rc_launcher_job();
    part->first_step = options->first_step;
    part->measured = options->measure;
    part->reread = options->reread;
    part->in_process = rc_caller_pid();
    part->windowed = options->window.from < options->window.to || strcmp(options->level, "step") == 0;
    part->window_from = options->window.from;
    part->window_to = options->window.to;
    part->started = rc_string_copy(started);
    part->directory = directory ? directory : rc_string_copy("");
    for (char *const *word = options->command; *word; word++)
        RC_PUSH(&part->command, rc_string_copy(*word));
    rc_part_mask_command(part);
    if (options->varied)
        rc_facts_set(&part->facts, "varied", options->varied);
    for (size_t i = 0; i < state->environment.count; i++)
        rc_facts_set(&part->facts, state->environment.items[i].key, state->environment.items[i].value);
}

/* Guests count their steps from 0. */
static rc_phrase window_for_guests(const rc_part *part)
{
    uint64_t first = part->first_step;
    if (!part->windowed)
        return (rc_phrase){0};
    return rc_words_format("%" PRIu64 ":%" PRIu64, part->window_from > first ? part->window_from - first : 0,
                           part->window_to > first ? part->window_to - first : 0);
}

static rc_child *start_command(const collector *state, int *status, rc_error *error)
{
    const rc_collect_options *options = state->options;
    rc_facts variables = {0};
    for (size_t i = 0; i < options->variables.count; i++)
        rc_facts_set(&variables, options->variables.items[i].key, options->variables.items[i].value);
    rc_facts_set(&variables, RC_RING_FOLDER_VARIABLE, rc_ring_folder_path(state->folder));
    rc_facts_set(&variables, RC_RING_LEVEL_VARIABLE, options->level);
    rc_facts_set(&variables, RC_RING_MEASURE_VARIABLE, options->measure ? "1" : "");
    rc_facts_set(&variables, RC_RING_REREAD_VARIABLE, options->reread ? "1" : "");
    rc_facts_set(&variables, RC_RING_WINDOW_VARIABLE, window_for_guests(rc_writer_part(state->writer)).text);
    rc_child *child =
        rc_child_start(options->command, &variables, options->output ? options->output : -1, status, error);
    rc_facts_clear(&variables);
    return child;
}

static void stop_recording(collector *state)
{
    rc_rings_close(state->rings);
    rc_ring_folder_remove(state->folder);
    state->rings = NULL;
    state->folder = NULL;
}

static void commit(collector *state)
{
    rc_error error;
    if (state->rings)
        rc_rings_note_in_flight(state->rings);
    bool ended = rc_writer_part(state->writer)->finished;
    bool written =
        rc_writer_commit(state->writer, &error) &&
        (ended || rc_disk_budget_check(&state->room, state->options->run, state->options->part, &error));
    if (!written)
        stop_recording(state);
    rc_progress progress = {.command = rc_child_pid(state->child), .ended = ended, .writer = state->writer};
    for (uint32_t i = 0; i < rc_writer_part(state->writer)->processes; i++) {
        const rc_process *process = rc_writer_peek(state->writer, i);
        progress.kernels += process->kernels + process->outlined;
        progress.steps = process->steps > progress.steps ? process->steps : progress.steps;
    }
    progress.steps += state->options->first_step;
    if (state->options->report)
        state->options->report(state->options->context, &progress, written ? NULL : error.message);
}

static int follow_command(collector *state)
{
    int status, pause = IDLE_MILLISECONDS;
    double committed = rc_clock_seconds();
    while (!rc_child_wait(state->child, pause, &status)) {
        double fill = state->rings ? rc_rings_drain(state->rings) : 0;
        if (state->rings)
            rc_descendants_look(state->descendants, rc_child_pid(state->child));
        pause = fill > URGENT_FILL ? 0
                : fill > BUSY_FILL ? BUSY_MILLISECONDS
                                   : pause + (pause < IDLE_MILLISECONDS);
        if (state->rings &&
            (rc_clock_seconds() - committed >= COMMIT_SECONDS || rc_writer_is_full(state->writer))) {
            committed = rc_clock_seconds();
            commit(state);
        }
    }
    return status;
}

static void finish(collector *state, int status)
{
    if (WIFEXITED(status))
        rc_rings_vouch(state->rings, rc_child_pid(state->child));
    rc_rings_drain(state->rings);
    for (double end = rc_clock_seconds() + (rc_caller_pid() ? CALLER_LINGER_SECONDS : LINGER_SECONDS);
         rc_rings_count(state->rings) && rc_clock_seconds() < end;) {
        usleep(BUSY_MILLISECONDS * 1000);
        rc_rings_drain(state->rings);
    }
    rc_input_log_add_listed(
        state->inputs, rc_path_format("%s/" RC_RING_INPUTS_FILE, rc_ring_folder_path(state->folder)).text);
    stop_recording(state);
    rc_part *part = rc_writer_part(state->writer);
    rc_descendants_list_unrecorded(state->descendants, &part->unrecorded);
    rc_part_mask_command(part);
    rc_file_log_finish(state->files, part);
    rc_input_log_finish(state->inputs, part);
    part->finished = true;
    part->status = WIFEXITED(status) ? (uint64_t)WEXITSTATUS(status) : 0;
    part->signal = WIFSIGNALED(status) ? (uint64_t)WTERMSIG(status) : 0;
    commit(state);
}

bool rc_collect(const rc_collect_options *options, int *status, rc_error *error)
{
    /* The run comes last, so that neither a typo nor Ctrl-C costs the one that --force would replace. */
    *status = RC_CHILD_STATUS_OURS;
    if (!rc_child_check(options->command[0], status, error))
        return false;
    collector state = {.options = options};
    rc_environment_note(&state.environment, &options->variables);
    rc_git_read(&state.git, &state.environment);
    if ((state.folder = rc_ring_folder_make(error)))
        state.writer = rc_folder_lock_and_create(options, describe, &state, error);
    rc_facts_clear(&state.environment);
    if (!state.writer) {
        int reason = state.folder ? error->number : 0;
        rc_ring_folder_remove(state.folder);
        rc_git_clear(&state.git);
        if (options->without_room && (reason == ENOSPC || reason == EDQUOT || reason == EFBIG))
            options->without_room(options, error);
        return false;
    }
    rc_ring_folder_tell_outer();
    state.inputs = rc_input_log_new(&state.git, options->data, rc_caller_age());
    rc_input_log_add_scripts(state.inputs, options->command);
    state.files = rc_file_log_new(options->results, state.inputs);
    state.descendants = rc_descendants_new(rc_ring_folder_path(state.folder));
    state.rings = rc_rings_open(state.writer, rc_ring_folder_path(state.folder), state.files);
    state.child = start_command(&state, status, error);
    bool started = state.child;
    if (started) {
        if (!options->transient)
            rc_recipe_save(rc_writer_part(state.writer), options->command);
        int result = follow_command(&state);
        *status = WIFSIGNALED(result) ? 128 + WTERMSIG(result) : WEXITSTATUS(result);
        if (state.rings)
            finish(&state, result);
    }
    stop_recording(&state);
    rc_file_log_free(state.files);
    rc_input_log_free(state.inputs);
    rc_git_clear(&state.git);
    rc_descendants_free(state.descendants);
    rc_writer_close(state.writer);
    rc_child_free(state.child);
    if (!started)
        rc_folder_leave(options->run, options->part);
    return started;
}
