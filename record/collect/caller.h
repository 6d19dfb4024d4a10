/* The process that has started this one through the Python package, to have a stretch of itself recorded.
 *
 * It stands in for every command. It is sent a line of JSON with the command's words and the variables that
 * the command would have got, does the work, and answers with one byte: the exit status. */
#ifndef RC_COLLECT_CALLER_H
#define RC_COLLECT_CALLER_H

#include "base/error.h"
#include "store/facts.h"

#include <sys/types.h>

#define RC_CALLER_VARIABLE "REPROCHECK_CALLER" /* the descriptor of a socket to it */

/* 0 if there is none. */
pid_t rc_caller_pid(void);

/* How many seconds it has been running, or 0 if there is none. */
double rc_caller_age(void);

bool rc_caller_ask(char *const *command, const rc_facts *variables, rc_error *error);

/* True once it has answered or died, with `*status` as from waitpid. */
bool rc_caller_wait(int milliseconds, int *status);

#endif
