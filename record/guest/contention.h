/* How much of the machine this process has had. `diff --time` allows for the rest as noise. */
#ifndef RC_GUEST_CONTENTION_H
#define RC_GUEST_CONTENTION_H

#include <stdint.h>

/* The nanoseconds for which its live threads have run, and have queued for a processor; zeros if the system
 * does not say. The answer may be some milliseconds old. `now` is on CLOCK_MONOTONIC. Needs the channel's
 * lock. */
void rc_contention_read(uint64_t now, uint64_t *running, uint64_t *queueing);

#endif
