/* A signal from a terminal, a scheduler or `timeout` reaches the command by itself, and passing it on would
 * deliver it twice, which interrupts a handler that is saving a checkpoint. One sent to this process alone
 * has to be passed on. A witness, an idle process in the same group, tells the two apart: it has the signal
 * pending only in the first case. */
#include "record/collect/child.h"

#include "record/collect/caller.h"
#include "record/collect/idle_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_CANNOT_RUN = 126, /* this and the next are as from env(1) */
    STATUS_NOT_FOUND = 127,
    WITNESS_NANOSECONDS = 100000000 /* for a sender that signals the processes one by one */
};

static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                              SIGUSR2, SIGALRM, SIGXCPU, SIGPWR,  SIGURG};

struct rc_child {
    pid_t pid, witness;
    bool is_caller;
    int witness_socket;
    sigset_t awaited, mask_before;
    struct sigaction reaping_before;
};

static int status_of(int reason)
{
    return reason == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static int why_not_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOTDIR ? ENOENT : errno;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

bool rc_child_check(const char *program, int *status, rc_error *error)
{
    if (rc_caller_pid())
        return true;
    const char *chosen = getenv("PATH"), *path = chosen ? chosen : "/bin:/usr/bin";
    int reason = strchr(program, '/') ? why_not_runnable(program) : ENOENT;
    for (bool more = *program && !strchr(program, '/'); more && reason;) {
        int length = (int)strcspn(path, ":");
        char *candidate = rc_string_format("%.*s%s%s", length, path, length ? "/" : "", program);
        int found = why_not_runnable(candidate);
        reason = found == ENOENT ? reason : found;
        free(candidate);
        more = path[length];
        path += length + more;
    }
    if (reason)
        *status = status_of(reason);
    return !reason || RC_FAIL(error, "cannot run '%s': %s", program, strerror(reason));
}

static void be_witness(void *context)
{
    int socket = *(const int *)context;
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        char seen =
            (char)(sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = WITNESS_NANOSECONDS}) == number);
        if (write(socket, &seen, 1) != 1)
            break;
    }
}

static void start_witness(rc_child *child)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return;
    child->witness = rc_idle_process_start(&(rc_idle_process){
        .name = "signal-witness", .kept = sockets[1], .work = be_witness, .context = &sockets[1]});
    close(sockets[1]);
    child->witness_socket = sockets[0];
}

static bool witnessed(const rc_child *child, int number)
{
    char seen = 0;
    return child->witness > 0 && send(child->witness_socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(child->witness_socket, &seen, 1) == 1 && seen;
}

_Noreturn static void become_command(const rc_child *child, char *const *command, const rc_facts *variables,
                                     int output, int report)
{
    for (size_t i = 0; i < variables->count; i++)
        setenv(variables->items[i].key, variables->items[i].value, 1);
    if (output >= 0)
        dup2(output, STDOUT_FILENO);
    sigaction(SIGCHLD, &child->reaping_before, NULL);
    sigprocmask(SIG_SETMASK, &child->mask_before, NULL);
    execvp(command[0], command);
    int reason = errno;
    _exit(write(report, &reason, sizeof reason) > 0 ? status_of(reason) : RC_CHILD_STATUS_OURS);
}

static bool is_relayed(int number)
{
    for (size_t i = 0; i < RC_COUNT(relayed); i++)
        if (number == relayed[i])
            return true;
    return number >= SIGRTMIN && number <= SIGRTMAX;
}

static void hold_signals(rc_child *child)
{
    sigemptyset(&child->awaited);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (is_relayed(number))
            sigaddset(&child->awaited, number);
    sigaddset(&child->awaited, SIGCHLD);
    sigaddset(&child->awaited, SIGPIPE); /* these two would end the collector over a failed write */
    sigaddset(&child->awaited, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &child->awaited, &child->mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->reaping_before);
}

rc_child *rc_child_start(char *const *command, const rc_facts *variables, int output, int *status,
                         rc_error *error)
{
    rc_child *child = rc_memory_new(1, sizeof *child);
    child->witness_socket = -1;
    hold_signals(child);
    *status = RC_CHILD_STATUS_OURS;
    child->is_caller = (child->pid = rc_caller_pid()) != 0;
    if (child->is_caller) {
        if (rc_caller_ask(command, variables, error))
            return child;
        rc_child_free(child);
        return NULL;
    }
    start_witness(child);
    int report[2], reason = 0;
    if (pipe2(report, O_CLOEXEC) != 0) {
        reason = errno;
    } else {
        child->pid = fork();
        if (child->pid == 0)
            become_command(child, command, variables, output, report[1]);
        reason = child->pid < 0 ? errno : 0;
        close(report[1]);
        if (!reason && read(report[0], &reason, sizeof reason) > 0) {
            *status = status_of(reason);
            waitpid(child->pid, NULL, 0);
        }
        close(report[0]);
    }
    if (!reason)
        return child;
    rc_error_set(error, "cannot run '%s': %s", command[0], strerror(reason));
    rc_child_free(child);
    return NULL;
}

pid_t rc_child_pid(const rc_child *child)
{
    return child->pid;
}

bool rc_child_wait(rc_child *child, int milliseconds, int *status)
{
    if (child->is_caller)
        return rc_caller_wait(milliseconds, status);
    struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    siginfo_t sender;
    int number = sigtimedwait(&child->awaited, &sender, &limit);
    /* A scheduler warns with SIGXCPU. From the kernel, it concerns this process's own time. */
    if (is_relayed(number) && !(number == SIGXCPU && sender.si_code == SI_KERNEL) &&
        !witnessed(child, number))
        kill(child->pid, number);
    return waitpid(child->pid, status, WNOHANG) == child->pid;
}

void rc_child_free(rc_child *child)
{
    if (!child)
        return;
    if (child->witness_socket >= 0)
        close(child->witness_socket);
    rc_idle_process_end(child->witness);
    while (sigtimedwait(&child->awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigaction(SIGCHLD, &child->reaping_before, NULL);
    sigprocmask(SIG_SETMASK, &child->mask_before, NULL);
    free(child);
}
