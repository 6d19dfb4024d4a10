/* Compares where the time of two runs went. It is independent of their values. All times are milliseconds
 * for one step, after warm-up. */
#ifndef RC_TIMING_TIMING_H
#define RC_TIMING_TIMING_H

#include "diff/timing/rank.h"

/* An operator at one line. */
typedef struct rc_timing_place {
    rc_timing_change change;
    const rc_site *site;
} rc_timing_place;

typedef struct rc_timing_kernel {
    rc_timing_change change;
    const char *name;
    double calls[2];
    rc_timing_place place; /* the one that has the greatest share in the change */
} rc_timing_kernel;

typedef RC_ARRAY(rc_timing_kernel) rc_timing_kernels;
typedef RC_ARRAY(rc_timing_place) rc_timing_places;

/* It refers to sites of the two runs, which must stay open. */
typedef struct rc_timing {
    const char *paths[2];
    RC_ARRAY(rc_timing_rank) ranks; /* those that both runs have */
    size_t chosen;                  /* the one whose own work changed most. The two lists are about it */
    rc_timing_kernels kernels;      /* the largest change first */
    rc_timing_places gaps;          /* likewise, the time before each place's kernels */
    rc_strings notes;
} rc_timing;

/* Fails if a run has no times, or is damaged. Clear `timing` either way. */
bool rc_timing_compare(rc_run *a, rc_run *b, rc_timing *timing, rc_error *error);
void rc_timing_clear(rc_timing *timing);

/* The activity that has the greatest share in the change of the whole step. */
rc_activity rc_timing_main_activity(const rc_timing_rank *rank);

/* The kernel that makes most of that change on the chosen rank, or NULL. */
const rc_timing_kernel *rc_timing_main_kernel(const rc_timing *timing);

typedef struct rc_timing_notable {
    const rc_timing_kernel *items[10]; /* enough for a table that is read at a glance */
    size_t count;
} rc_timing_notable;

/* The kernels that a report shows: the few that changed most, then those whose change is clear. */
rc_timing_notable rc_timing_notable_kernels(const rc_timing *timing);

#endif
