#include "base/program.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIECE = 1 << 16,        /* what a pipe holds by default */
    POLL_MILLISECONDS = 100 /* how late a silent program's deadline may be noticed */
};

static int spawn(const char *const *arguments, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int reason = posix_spawnp(pid, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return reason;
}

static char *read_all(int input, const char *program, int seconds, rc_error *error)
{
    RC_ARRAY(char) text = {0};
    rc_error_set(error, "%s took too long", program);
    for (double end = rc_clock_seconds() + seconds;
         rc_clock_seconds() < end && rc_limit_check(RC_LIMIT_OUTPUT, text.count, "its output is", error);) {
        if (poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, POLL_MILLISECONDS) <= 0)
            continue;
        RC_RESERVE(&text, text.count + PIECE + 1);
        ssize_t size = read(input, text.items + text.count, PIECE);
        if (size == 0) {
            text.items[text.count] = 0;
            return text.items;
        }
        text.count += size > 0 ? (size_t)size : 0;
    }
    free(text.items);
    return NULL;
}

char *rc_program_output(const char *const *arguments, int seconds, rc_error *error)
{
    int ends[2], status = 0;
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        rc_error_set(error, "cannot run %s: %s", arguments[0], strerror(errno));
        return NULL;
    }
    int reason = spawn(arguments, ends[1], &pid);
    close(ends[1]);
    char *text = reason ? NULL : read_all(ends[0], arguments[0], seconds, error);
    close(ends[0]);
    if (reason) {
        rc_error_set(error, "cannot run %s: %s", arguments[0], strerror(reason));
        return NULL;
    }
    if (!text)
        kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    if (text && status == 0)
        return text;
    if (text)
        rc_error_set(error, "%s failed", arguments[0]);
    free(text);
    return NULL;
}
