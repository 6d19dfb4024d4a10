/* The values that each run produced at one place in the program, and ways to pair them. */
#ifndef RC_VERDICT_SERIES_H
#define RC_VERDICT_SERIES_H

#include "diff/differ.h"

typedef struct rc_sample {
    uint64_t key; /* the place */
    uint64_t digest, step;
    rc_ref at;
    uint32_t thread;
    uint32_t flags; /* rc_outcome_flag; finals come in no order */
    uint64_t rank;
    uint64_t count, firm_count, writer, source, firm; /* as in rc_outcome */
    double value;                                     /* with RC_OUTCOME_NUMBER */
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

/* Takes the earliest step's samples from the front of `rest`. False when none is left. */
bool rc_series_next_step(rc_series *rest, rc_series *step);

/* Whether one thread of each run made them. */
bool rc_series_is_ordered(const rc_series *series);

/* Whether one side's values are contained in the other's, and if `ordered` in that order. */
bool rc_series_agree(const rc_series *series, bool ordered);

/* For two sides that do not agree: two samples that differ, and are likeliest to be counterparts. */
void rc_series_pick_conflict(const rc_series *series, bool ordered, const rc_sample *found[2]);

/* 0 for a sample that is to stay unpaired. */
typedef uint64_t rc_sample_keyer(void *context, int side, const rc_sample *sample);
typedef void rc_sample_pair_visitor(void *context, const rc_sample *a, const rc_sample *b);

rc_sample_keyer rc_sample_key, rc_sample_digest;

/* Pairs samples with equal keys, in their order, and takes them out. */
void rc_samples_pair(rc_samples samples[2], rc_sample_keyer *key, rc_sample_pair_visitor *visit,
                     void *context);

#define RC_SERIES_CONFLICT_LIMIT 1024 /* at one place under --all, where every value may differ */

/* Visits the first two samples that conflict within a step, unless one side is contained in the other. */
void rc_series_first_conflict(const rc_series *series, rc_sample_pair_visitor *visit, void *context);

#endif
