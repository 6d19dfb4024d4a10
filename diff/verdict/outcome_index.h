/* Finds the places in the program at which the runs' outcomes differ, and reads only their samples.
 *
 * Most places are in lockstep: one thread of each run reads as many values there in each step. Those can be
 * compared a stretch at a time, so memory stays flat however long the runs are. */
#ifndef RC_VERDICT_OUTCOME_INDEX_H
#define RC_VERDICT_OUTCOME_INDEX_H

#include "diff/verdict/matches.h"
#include "diff/verdict/series.h"

typedef struct rc_outcome_index rc_outcome_index;

/* Counts in `tally` the outcomes that agree without a closer look. The last values of weights go to
 * `weights`. */
rc_outcome_index *rc_outcome_index_new(rc_differ *differ, rc_matches *tally, rc_samples weights[2]);
void rc_outcome_index_free(rc_outcome_index *places);

/* Adds all the samples of the places that differ and are not in lockstep. */
void rc_outcome_index_read_irregular(rc_outcome_index *places, rc_samples samples[2]);

/* Adds the next stretch that differs, and perhaps some after it, of each place in lockstep that has too few
 * conflicts. False if none has one. */
bool rc_outcome_index_read_stretches(rc_outcome_index *places, rc_samples samples[2]);

void rc_outcome_index_count_conflict(rc_outcome_index *places, uint64_t key);

#endif
