/* Where one run is a single training and the other a sweep, finds the trial that the first is meant to
 * repeat. */
#ifndef RC_TRAININGS_MATCHING_H
#define RC_TRAININGS_MATCHING_H

#include "store/run.h"

/* Picks that training in the sweep. `*sentence`, for free(), says what was done or why none was picked. It is
 * NULL if the runs are not such. */
bool rc_trainings_match(rc_run *const runs[2], char **sentence, rc_error *error);

#endif
