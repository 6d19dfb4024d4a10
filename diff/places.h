/* Finds the places in the program at which the runs' outcomes differ, and reads only their samples.
 *
 * Most places are in lockstep: one thread of each run reads as many values there in each step. Those can be
 * compared a stretch at a time, so memory stays flat however long the runs are. */
#ifndef RC_DIFF_PLACES_H
#define RC_DIFF_PLACES_H

#include "diff/series.h"

typedef struct rc_places rc_places;

/* Counts as compared the outcomes of the places that agree or are in lockstep. */
rc_places *rc_places_survey(rc_differ *differ);
void rc_places_free(rc_places *places);

/* Adds all the samples of the places that differ and are not in lockstep. */
void rc_places_read_irregular(rc_places *places, rc_samples samples[2]);

/* Adds the next stretch that differs, and perhaps some after it, of each place in lockstep that has too few
 * conflicts. False if none has one. */
bool rc_places_read_stretches(rc_places *places, rc_samples samples[2]);

void rc_places_count_conflict(rc_places *places, uint64_t key);

/* The verdict that an outcome with these flags bears on. */
static inline rc_verdict *rc_places_verdict(const rc_differ *differ, uint32_t flags)
{
    return flags & RC_OUTCOME_WEIGHT ? &differ->finding->weights : &differ->finding->metrics;
}

void rc_places_count_compared(const rc_differ *differ, uint32_t flags, uint64_t count);

#endif
