/* An idle process beside the collector. It blocks every signal, and holds none of the collector's files,
 * which would keep its locks and its caller's pipes alive. */
#ifndef RC_COLLECT_IDLE_PROCESS_H
#define RC_COLLECT_IDLE_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct rc_idle_process {
    const char *name; /* as `ps` shows it */
    bool apart;       /* in a session of its own, where it outlives the collector and its process group */
    int kept;         /* the one descriptor that stays open, or -1 */
    void (*work)(void *context);
    void *context;
} rc_idle_process;

/* Returns once the process has settled, or -1 if there can be none. */
pid_t rc_idle_process_start(const rc_idle_process *idle_process);

/* Does nothing unless `pid` is positive. */
void rc_idle_process_end(pid_t pid);

#endif
