/* Compares the values that each run produced at one place in the program.
 *
 * Either run may have more of them: extra logging, a warm-up, recomputation. So two series agree if one is
 * contained in the other, in order where one thread made each. Runs that log at different intervals hold
 * values that the other lacks, so a conflict also has to show within one step. */
#ifndef RC_DIFF_SERIES_H
#define RC_DIFF_SERIES_H

#include "diff/differ.h"

typedef struct rc_sample {
    uint64_t key; /* the place */
    uint64_t digest, step;
    rc_ref at;
    uint32_t thread;
    uint32_t flags; /* rc_outcome_flag; finals come in no order */
} rc_sample;

typedef RC_ARRAY(rc_sample) rc_samples;

/* The samples of one place. A side that has none has a count of 0. */
typedef struct rc_series {
    const rc_sample *items[2];
    size_t counts[2];
} rc_series;

/* Sorts both arrays, and visits each place once. */
void rc_series_each(rc_samples samples[2], void (*visit)(void *context, const rc_series *series),
                    void *context);

/* The first step in which both sides have samples, and one has more. False if there is none. */
bool rc_series_uneven_step(const rc_series *series, rc_series *step);

#define RC_SERIES_CONFLICT_LIMIT 1024

/* Returns whether it took the conflict. */
typedef bool rc_series_report(void *context, const rc_sample *a, const rc_sample *b);

/* Reports the first two samples that conflict, if any do; with `all`, later ones too, up to the limit. */
void rc_series_conflicts(const rc_series *series, bool all, rc_series_report *report, void *context);

#endif
