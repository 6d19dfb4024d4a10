/* The sketches from a device, each kept by its ticket until its event is taken. */
#ifndef RC_COLLECT_EARLY_SKETCHES_H
#define RC_COLLECT_EARLY_SKETCHES_H

#include "base/table.h"
#include "trace/sketch.h"

/* All zero holds none. */
typedef struct rc_early_sketches {
    rc_map places; /* by ticket: 1 + an index into `sketches` */
    RC_ARRAY(rc_sketch) sketches;
    RC_ARRAY(uint64_t) vacant; /* places to use again */
} rc_early_sketches;

/* Where to put a ticket's sketch. Valid until the next call. */
rc_sketch *rc_early_sketches_add(rc_early_sketches *early, uint64_t ticket);

/* Copies it out and forgets it. False if the ticket has none. */
bool rc_early_sketches_take(rc_early_sketches *early, uint64_t ticket, rc_sketch *sketch);

void rc_early_sketches_clear(rc_early_sketches *early);

#endif
