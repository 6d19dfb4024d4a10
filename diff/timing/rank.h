/* The times of one rank in both runs, in milliseconds for one step. */
#ifndef RC_TIMING_RANK_H
#define RC_TIMING_RANK_H

#include "diff/timing/noise.h"
#include "store/step_times.h"

#define RC_ACTIVITY_ALL RC_ACTIVITY_COUNT /* as an index: the whole step */

typedef struct rc_timing_activity {
    rc_timing_change change;
    double median[2], p90[2];
} rc_timing_activity;

typedef struct rc_timing_side {
    uint64_t steps, skipped; /* compared, and left out as warm-up */
    double compiling;        /* in all of those that were left out */
    double own;              /* the recorder's time, which is in no other figure */
    double queueing;         /* that its threads waited for a processor */
    double starved;          /* the same, as a fraction of the time */
    double probe;            /* what a fixed piece of work took */
} rc_timing_side;

typedef struct rc_timing_rank {
    uint64_t rank;
    rc_step_time_end unit; /* what ends a step */
    rc_timing_side sides[2];
    rc_timing_activity activities[RC_ACTIVITY_ALL + 1];
} rc_timing_rank;

#endif
