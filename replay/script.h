/* A Python script for a bug report: both captures, and the code that runs them. It needs only PyTorch. */
#ifndef RC_REPLAY_SCRIPT_H
#define RC_REPLAY_SCRIPT_H

#include "replay/replay.h"

/* `replay` was measured. It replaces only another such script. */
bool rc_script_write(const char *path, const rc_replay *replay, const rc_host *host, rc_error *error);

/* Whether rc_script_write would refuse `path`, as far as can be told ahead. */
bool rc_script_check_target(const char *path, rc_error *error);

#endif
