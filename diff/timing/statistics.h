/* Gathers the times of a process of each run, in memory that does not grow with their steps. */
#ifndef RC_TIMING_STATISTICS_H
#define RC_TIMING_STATISTICS_H

#include "diff/timing/rank.h"
#include "diff/timing/unit.h"
#include "trace/map.h"

/* One operator at one line, in both runs. */
typedef struct rc_statistics_row {
    const rc_site *site;
    rc_stretches inside[2], before[2];
    double calls[2];
    rc_step_time_entry pending; /* in the step that is being read */
    bool is_pending;
} rc_statistics_row;

/* All zero is empty. */
typedef struct rc_statistics {
    rc_timing_rank rank; /* all but each activity's `change` */
    rc_noise noise[2];
    rc_stretches activities[RC_ACTIVITY_ALL + 1][2];
    RC_ARRAY(rc_statistics_row) rows;
    rc_map row_of; /* by rc_site_key: 1 + the index */
} rc_statistics;

bool rc_statistics_read(rc_statistics *statistics, int side, rc_run *run, uint32_t process, rc_unit unit,
                        rc_error *error);
void rc_statistics_clear(rc_statistics *statistics);

#endif
