/* Records one command into one part of a run. */
#ifndef RC_COLLECT_COLLECT_H
#define RC_COLLECT_COLLECT_H

#include "record/collect/options.h"

/* False if the command was never started. `*status` is what `record` exits with either way. */
bool rc_collect(const rc_collect_options *options, int *status, rc_error *error);

#endif
