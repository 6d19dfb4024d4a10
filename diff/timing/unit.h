/* Chooses what a step is, alike for a process of each run. */
#ifndef RC_TIMING_UNIT_H
#define RC_TIMING_UNIT_H

#include "store/step_times.h"

/* A step goes on until a step time that ends like this. */
typedef struct rc_unit {
    rc_step_time_end end;
    uint64_t key;
} rc_unit;

static inline bool rc_unit_ends(rc_unit unit, const rc_step_time *step_time)
{
    return step_time->end == unit.end && step_time->key == unit.key;
}

bool rc_unit_choose(rc_run *const runs[2], const uint32_t processes[2], rc_unit units[2], rc_error *error);

#endif
