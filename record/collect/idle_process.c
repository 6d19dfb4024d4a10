#include "record/collect/idle_process.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_all_but(int one, int other)
{
    enum {
        USUAL_LIMIT = 256 /* these are closed even without /proc */
    };
    for (int file = 0; file < USUAL_LIMIT; file++)
        if (file != one && file != other)
            close(file);
    rc_strings names = {0};
    rc_tree_list("/proc/self/fd", &names);
    for (size_t i = 0; i < names.count; i++) {
        int file = (int)strtol(names.items[i], NULL, 10);
        if (file != one && file != other)
            close(file);
    }
    rc_strings_clear(&names);
}

_Noreturn static void be_idle_process(const rc_idle_process *idle_process, int settled)
{
    prctl(PR_SET_NAME, idle_process->name);
    if (idle_process->apart)
        setsid();
    else
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_all_but(idle_process->kept, settled);
    close(settled);
    idle_process->work(idle_process->context);
    _exit(0);
}

pid_t rc_idle_process_start(const rc_idle_process *idle_process)
{
    int settled[2];
    if (pipe2(settled, O_CLOEXEC) != 0)
        return -1;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        be_idle_process(idle_process, settled[1]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(settled[1]);
    for (char nothing; read(settled[0], &nothing, 1) < 0 && errno == EINTR;)
        continue;
    close(settled[0]);
    return pid;
}

/* Where SIGCHLD is ignored, the id of a child that has ended may be another's by now. */
void rc_idle_process_end(pid_t pid)
{
    if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}
