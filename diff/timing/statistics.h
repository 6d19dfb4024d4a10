/* Gathers the times of a process of each run, in memory that does not grow with their steps. */
#ifndef RC_TIMING_STATISTICS_H
#define RC_TIMING_STATISTICS_H

#include "diff/timing/timing.h"
#include "diff/timing/unit.h"
#include "trace/map.h"

/* One operator at one line, in both runs. */
typedef struct rc_profile_row {
    const rc_site *site;
    rc_stretches inside[2], before[2];
    double calls[2];
    rc_lap_entry pending; /* in the step that is being read */
    bool is_pending;
} rc_profile_row;

/* All zero is empty. */
typedef struct rc_profile {
    rc_timing_rank rank; /* all but each part's `change` */
    rc_noise noise[2];
    rc_stretches parts[RC_ACTIVITY_ALL + 1][2];
    RC_ARRAY(rc_profile_row) rows;
    rc_map row_of; /* by rc_site_key: 1 + the index */
} rc_profile;

bool rc_profile_read(rc_profile *profile, int side, rc_run *run, uint32_t process, rc_unit unit,
                     rc_error *error);
void rc_profile_clear(rc_profile *profile);

#endif
