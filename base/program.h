#ifndef RC_BASE_PROGRAM_H
#define RC_BASE_PROGRAM_H

#include "base/error.h"

/* Runs a helper program from PATH, without a shell, and returns its standard output for free(). NULL if it
 * is missing, fails or takes longer than `seconds`. `arguments` ends with NULL. */
char *rc_program_output(const char *const *arguments, int seconds, rc_error *error);

#endif
