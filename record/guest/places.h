#ifndef RC_GUEST_PLACES_H
#define RC_GUEST_PLACES_H

#include "trace/ring.h"

typedef struct rc_interned_place {
    uint64_t key;
    size_t size, summary_length;
    char summary[sizeof((rc_in_flight *)0)->place]; /* "file:line" */
    uint8_t encoding[];                             /* site items */
} rc_interned_place;

/* NULL for 0 or a number that rc_place_intern never returned. Needs no lock. */
const rc_interned_place *rc_place_find(uint32_t handle);

#endif
