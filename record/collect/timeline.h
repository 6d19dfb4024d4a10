/* Turns one process's ticks into step times: see store/step_times.h. */
#ifndef RC_COLLECT_TIMELINE_H
#define RC_COLLECT_TIMELINE_H

#include "record/collect/sites.h"
#include "trace/tick.h"

typedef struct rc_timeline rc_timeline;

rc_timeline *rc_timeline_new(rc_writer *writer, uint32_t process);

/* Takes a tick whose stamps are readings. That of an event is kept for rc_timeline_add_event. */
void rc_timeline_add_tick(rc_timeline *timeline, const rc_tick *tick);

/* Returns its duration: on the device if it ran on one, and 0 if it had no tick. */
uint64_t rc_timeline_add_event(rc_timeline *timeline, const rc_known_site *known, const rc_event *event);

/* Stores the last step time, and frees the timeline. It may be NULL. */
void rc_timeline_end(rc_timeline *timeline);

#endif
