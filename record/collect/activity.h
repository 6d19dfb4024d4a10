/* Which activity a kernel belongs to, and the time between two. */
#ifndef RC_COLLECT_ACTIVITY_H
#define RC_COLLECT_ACTIVITY_H

#include "store/step_times.h"
#include "trace/map.h"
#include "trace/tick.h"

typedef struct rc_situation {
    rc_span span;
    rc_activity last; /* of the latest kernel */
    bool reduces;     /* the backward pass under way has started a collective */
    rc_map weights;   /* their buffers */
} rc_situation;

rc_activity rc_activity_of(const rc_situation *situation, const rc_site *site, const rc_event *event);

/* Of the time that ends with a kernel of the activity `next`, or with entering the span `next`. */
rc_activity rc_activity_before(const rc_situation *situation, rc_activity next);
rc_activity rc_activity_before_span(const rc_situation *situation, rc_span next);

void rc_situation_note_weights(rc_situation *situation, const rc_site *site, const rc_event *event);
void rc_situation_note(rc_situation *situation, rc_activity activity);
void rc_situation_enter(rc_situation *situation, rc_span span);

#endif
