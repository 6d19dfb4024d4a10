/* Tries a cause's remedy from outside the program. */
#ifndef RC_COMMAND_CHECK_REMEDY_H
#define RC_COMMAND_CHECK_REMEDY_H

#include "report/replay_check.h"
#include "tools/command/check_series.h"

/* Records the command again as `options` says, with each remedy that fits the finding, until one works. With
 * `forget`, as for rc_run_series_clear. */
bool rc_remedy_try(const rc_finding *finding, const rc_series_options *options, bool forget,
                   rc_trials *trials, rc_error *error);

#endif
