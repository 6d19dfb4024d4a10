/* What `replay` and `check` share. */
#ifndef RC_COMMAND_REPLAY_HOST_H
#define RC_COMMAND_REPLAY_HOST_H

#include "diff/finding.h"
#include "replay/host.h"
#include "tools/command/command.h"

/* Speaks on standard error. */
extern const rc_host rc_command_host;

/* As `diff` does by default. Clear the finding either way. */
bool rc_runs_compare(rc_run *runs[2], rc_finding *finding, rc_error *error);

#endif
