/* Times for `record --time`. Each thread has a clock that stands still while the recorder works, so the
 * digests' cost is in no kernel and in no gap between two. Like device.h, this is no stable interface. */
#ifndef RC_GUEST_TIMER_H
#define RC_GUEST_TIMER_H

#include "record/guest/reprocheck.h"
#include "trace/tick.h"

/* For front ends. All of these do nothing without --time. */

RC_API bool rc_timer_is_on(void);

/* Bracket the recorder's own work. Pairs may nest. */
RC_API void rc_timer_stop(void);
RC_API void rc_timer_start(void);

/* Puts this thread in a span. Returns the one that it was in, which is to be entered again afterwards. */
RC_API rc_span rc_timer_enter(rc_span span);

/* Has a device read its clock, in stream order and without waiting, and redeem `ticket` with the reading.
 * False if it cannot. */
typedef bool rc_timer_stamper(uint32_t device, void *stream, uint64_t ticket);
RC_API void rc_timer_set_stamper(rc_timer_stamper *stamper);

/* The ticket of a new stamp, or 0. */
RC_API uint64_t rc_timer_stamp(uint32_t device, void *stream);

/* Says that the program's stream waited for another between two stamps. */
RC_API void rc_timer_add_stall(uint64_t before, uint64_t after);

/* For the guest itself, and only if `rc_timed`. */

extern __attribute__((visibility("hidden"))) bool rc_timed;

/* With the clock stopped, once the reads are digested. Starts the clock. */
void rc_timer_begin_kernel(const rc_operator *op);

/* Before the writes are digested. Stops the clock. */
void rc_timer_end_kernel(const rc_result *result);

/* Under the channel's lock, just before the kernel's event. */
void rc_timer_write(void);

/* When a scope closes, with an event or without. Starts the clock if rc_timer_end_kernel stopped it. */
void rc_timer_leave_kernel(void);

/* When the outermost pause begins and ends. */
void rc_timer_set_paused(bool paused);

#endif
