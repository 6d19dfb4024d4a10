/* The trainings of a run, such as the trials of a sweep, and reading one as if it were the whole run.
 *
 * They are numbered from 1: process by process, and in time. With several ranks, each counts its own. */
#ifndef RC_STORE_TRAININGS_H
#define RC_STORE_TRAININGS_H

#include "store/run.h"

typedef struct rc_training_span {
    uint32_t process;
    rc_training start;
    uint64_t steps, end_event;
} rc_training_span;

typedef RC_ARRAY(rc_training_span) rc_training_spans;

/* Those of the lowest rank, for free(). None in a run that is one already, or that is too old to list them.
 */
rc_training_spans rc_run_list_trainings(const rc_run *run);

/* From now on the run has only that training's steps, counted from 0, and its outcomes, actions and
 * checkpoints. "@N" is added to its path. It ends the life of nodes. */
bool rc_run_pick_training(rc_run *run, uint64_t number, rc_error *error);

/* The number that was picked, or 0. A run's only training is the whole run. */
uint64_t rc_run_training(const rc_run *run);

/* What --steps would have called its step 0. */
uint64_t rc_run_skipped_steps(const rc_run *run, uint32_t process);

/* The run as it was recorded, whose events and sites have the same numbers. It lives as long as `run`. */
rc_run *rc_run_whole(rc_run *run);

/* False for one that only other trainings have. */
bool rc_run_uses_site(rc_run *run, uint32_t site);

#endif
