/* Recognises a run that was resumed in a new process, and numbers its steps as the other run does. */
#ifndef RC_DIFF_LINE_UP_H
#define RC_DIFF_LINE_UP_H

#include "store/run.h"

/* Returns the side whose steps it has shifted, or -1. Runs that have a --first-step stay as they are. */
int rc_line_up(rc_run *const runs[2]);

#endif
