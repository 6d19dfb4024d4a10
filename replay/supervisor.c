/* The work stays in the caller's process group, so that the terminal treats the command as it always does.
 * Its process adopts the orphans below it, so everything that it started is found by following parents. */
#include "replay/supervisor.h"

#include "base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 20000, /* too short for a user to notice, and long enough not to take a core */
    SWEEP_LIMIT = 500          /* a process in an uninterruptible wait may never go */
};

static const int deferred[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
static volatile sig_atomic_t interruption;

static void note_signal(int number)
{
    interruption = number;
}

void rc_supervisor_defer_signals(void)
{
    for (size_t i = 0; i < RC_COUNT(deferred); i++) {
        struct sigaction before;
        if (sigaction(deferred[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(deferred[i], &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
                      NULL);
    }
    signal(SIGCHLD, SIG_DFL);
}

bool rc_supervisor_is_interrupted(void)
{
    return interruption;
}

void rc_supervisor_deliver_signal(void)
{
    if (interruption) {
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
}

static uint64_t parent_of(const char *process)
{
    char line[512] = "";
    FILE *file = fopen(rc_path_format("/proc/%s/stat", process).text, "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = 0;
        fclose(file);
    }
    const char *name_end = strrchr(line, ')'); /* ") S 123" */
    return name_end && strlen(name_end) > 4 ? strtoull(name_end + 4, NULL, 10) : 0;
}

/* All are stopped first, so that none reacts to the death of another. */
static void kill_descendants(pid_t root)
{
    rc_strings names = {0};
    rc_map parents = {0};
    RC_ARRAY(pid_t) found = {0};
    rc_tree_list("/proc", &names);
    for (size_t i = 0; i < names.count; i++)
        if (strtoull(names.items[i], NULL, 10))
            *rc_map_at(&parents, strtoull(names.items[i], NULL, 10)) = parent_of(names.items[i]);
    for (size_t i = 0; i < parents.capacity; i++) {
        uint64_t above = parents.entries[i].used ? parents.entries[i].value : 0;
        for (size_t depth = 0; above && above != (uint64_t)root && depth < parents.count; depth++)
            above = rc_map_get(&parents, above);
        if (above == (uint64_t)root)
            RC_PUSH(&found, (pid_t)parents.entries[i].key);
    }
    for (size_t i = 0; i < found.count; i++)
        kill(found.items[i], SIGSTOP);
    for (size_t i = 0; i < found.count; i++)
        kill(found.items[i], SIGKILL);
    free(found.items);
    rc_map_clear(&parents);
    rc_strings_clear(&names);
}

static void sweep(void)
{
    for (int round = 0; round < SWEEP_LIMIT; round++) {
        pid_t ended;
        while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (ended < 0)
            return;
        kill_descendants(getpid());
        usleep(POLL_MICROSECONDS);
    }
}

_Noreturn static void be_supervisor(const rc_supervised *task, rc_error *error)
{
    const rc_recipe *recipe = task->recipe;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing > STDIN_FILENO && dup2(nothing, STDIN_FILENO) >= 0)
        close(nothing);
    clearenv();
    for (size_t i = 0; i < recipe->environment.count; i++)
        putenv(recipe->environment.items[i]);
    char **command = rc_memory_new(recipe->command.count + 1, sizeof *command);
    for (size_t i = 0; i < recipe->command.count; i++)
        command[i] = recipe->command.items[i];
    bool good =
        chdir(recipe->directory) == 0 ||
        RC_FAIL(error, "cannot enter '%s', where the command ran: %s", recipe->directory, strerror(errno));
    good = good && task->work(task->context, command, error);
    free(command);
    sweep();
    _exit(!good);
}

bool rc_supervisor_run(const rc_supervised *task, rc_error *error)
{
    if (interruption)
        return RC_FAIL(error, "interrupted");
    rc_error *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        rc_memory_exhausted();
    rc_error_set(shared, "the process that runs the command was killed");
    fflush(NULL);
    pid_t supervisor = fork();
    if (supervisor == 0)
        be_supervisor(task, shared);
    if (supervisor < 0)
        rc_error_set(shared, "cannot start a process: %s", strerror(errno));
    int status = -1;
    for (bool ending = false; supervisor > 0 && waitpid(supervisor, &status, WNOHANG) == 0;) {
        ending = ending || interruption || (task->has_enough && task->has_enough(task->context));
        if (ending)
            kill_descendants(supervisor);
        usleep(POLL_MICROSECONDS);
    }
    *error = *shared;
    munmap(shared, sizeof *shared);
    return interruption ? RC_FAIL(error, "interrupted") : status == 0;
}
