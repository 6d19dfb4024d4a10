/* Runs the user's command as if nothing stood between it and its caller: the same input, output, process
 * group and signal dispositions. Meanwhile the collector outlives every signal that can be caught. If there
 * is a caller (caller.h), that is asked instead. */
#ifndef RC_COLLECT_CHILD_H
#define RC_COLLECT_CHILD_H

#include "base/error.h"
#include "store/manifest.h"

#include <sys/types.h>

#define RC_CHILD_STATUS_OURS 125 /* the failure is not the command's, as from env(1) */

typedef struct rc_child rc_child;

/* Whether `program` can be started. If not, `*status` is 126 or 127, as from env(1). */
bool rc_child_check(const char *program, int *status, rc_error *error);

/* `variables` are added to the environment. Standard output goes to `output` unless that is -1. On failure
 * `*status` is 125, 126 or 127. */
rc_child *rc_child_start(char *const *command, const rc_facts *variables, int output, int *status,
                         rc_error *error);

pid_t rc_child_pid(const rc_child *child);

/* Waits for up to `milliseconds`, and passes on the signals that only this process got. True once the
 * command has ended, with `*status` as from waitpid. */
bool rc_child_wait(rc_child *child, int milliseconds, int *status);

/* Restores this process's signals. */
void rc_child_free(rc_child *child);

#endif
