/* Runs work in a process of its own, and leaves none of the processes that it started behind: not when the
 * work returns, not when it is cut short, and not after Ctrl-C. */
#ifndef RC_REPLAY_SUPERVISOR_H
#define RC_REPLAY_SUPERVISOR_H

#include "record/collect/recipe.h"

typedef struct rc_supervised {
    const rc_recipe *recipe; /* gives the work its directory and environment; its input is empty */
    bool (*work)(void *context, char *const *command, rc_error *error);

    /* Asked again and again in the calling process, unless it is NULL. Once it is true, the processes that
     * the work started are killed, and the work is left to notice. */
    bool (*has_enough)(void *context);
    void *context;
} rc_supervised;

/* False if the work failed or a signal came. */
bool rc_supervisor_run(const rc_supervised *task, rc_error *error);

/* From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE only make rc_supervisor_run fail, so that the caller can
 * tidy up. */
void rc_supervisor_defer_signals(void);

/* If one of them came, ends the process with it. */
void rc_supervisor_deliver_signal(void);

/* Whether one of them came. */
bool rc_supervisor_is_interrupted(void);

#endif
