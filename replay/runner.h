/* Has a front end run a captured kernel in a process of its own, without the program that it came from. */
#ifndef RC_REPLAY_RUNNER_H
#define RC_REPLAY_RUNNER_H

#include "replay/capture.h"

typedef struct rc_runner {
    rc_recipe recipe; /* in the kernel's folder */
    char *summary;    /* what it would run, for a person */
} rc_runner;

/* Runs nothing yet. The Python that captured the kernel is used again only if the capture is the user's
 * `own`. Errors are clauses. Clear the runner either way. */
bool rc_runner_init(rc_runner *runner, const rc_host *host, const char *folder, rc_repeats repeats, bool own,
                    rc_error *error);

/* In place of this process's, so that it finds the driver and the devices that a recorded command did. */
void rc_runner_adopt_environment(rc_runner *runner, const rc_recipe *recipe);

/* Leaves results, or the reason for their absence, in the folder. */
bool rc_runner_run(const rc_runner *runner, rc_error *error);
void rc_runner_clear(rc_runner *runner);

#endif
