/* How much of the machine this process has had. `diff --time` allows for the rest as noise. */
#ifndef RC_GUEST_CONTENTION_H
#define RC_GUEST_CONTENTION_H

#include "trace/tick.h"

/* Sets `running`, `queueing` and `probe`, which may be some milliseconds old. The first two are zero if the
 * system does not say. `now` is on CLOCK_MONOTONIC. Needs the channel's lock. */
void rc_contention_read(uint64_t now, rc_tick *tick);

#endif
