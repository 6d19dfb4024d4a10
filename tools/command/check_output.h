/* Keeps what a checked command prints, to quote where two runs first print something else. */
#ifndef RC_COMMAND_CHECK_OUTPUT_H
#define RC_COMMAND_CHECK_OUTPUT_H

#include "base/memory.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct rc_tee {
    int input; /* for the command to write to; 0 if there is no tee */
    pid_t process;
} rc_tee;

/* Starts a process that passes everything on to `output`, and keeps the start of it in the file `log`. */
rc_tee rc_tee_start(int output, const char *log);

/* Waits until all has been passed on. */
void rc_tee_end(rc_tee tee);

/* Adds the first lines that differ, as pairs, each behind the name of its run. Where the second was cut
 * short, the lines that it lacks do not count. */
void rc_printed_compare(const char *const logs[2], const char *const names[2], bool is_cut,
                        rc_strings *lines);

#endif
