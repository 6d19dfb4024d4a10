/* A run's outcomes, rolled up as a certificate holds them. The result is the same at every level.
 *
 * Each roll-up has a shape beside its digest. The shape covers how many outcomes there were, in which steps
 * and on which ranks. Digests may be compared only where shapes agree, which is what tells a run that is
 * shorter, resumed or short of a rank from one that has diverged. */
#ifndef RC_CERTIFY_TALLY_H
#define RC_CERTIFY_TALLY_H

#include "store/run.h"
#include "trace/map.h"

typedef struct rc_rollup {
    uint64_t shape, digest;
} rc_rollup;

static inline bool rc_rollup_equal(rc_rollup a, rc_rollup b)
{
    return a.shape == b.shape && a.digest == b.digest;
}

/* The values of one place in the program. */
typedef struct rc_place_tally {
    uint64_t key, site, flags; /* as in rc_outcome */
    uint64_t count, first_step, last_step;
    rc_rollup ordered;   /* each value with its step */
    rc_rollup unordered; /* without: a prefetching thread reads in any step */
} rc_place_tally;

/* Some consecutive steps. Only the low 32 bits of each word are kept. */
typedef struct rc_span_tally {
    rc_rollup weights, values;
} rc_span_tally;

typedef struct rc_span_plan {
    uint64_t steps, stride; /* values may also be read after the last step */
    rc_map places;          /* the keys of those that go into spans, each with the key to go by */
} rc_span_plan;

static inline uint64_t rc_span_count(const rc_span_plan *plan)
{
    return plan->steps / plan->stride + 1;
}

typedef struct rc_tally {
    rc_rollup weights;
    RC_ARRAY(rc_place_tally) places; /* in the order of their first values */
    rc_map by_key;                   /* 1 + the index in `places` */
    bool unseen;                     /* some outcome has no digest */
    rc_span_tally *spans;            /* NULL without a plan */
} rc_tally;

/* `plan` may be NULL. Results left at the end count only as weights, or in a run without steps:
 * level step does not have them. */
void rc_tally_init(rc_tally *tally, rc_run *run, const rc_span_plan *plan);
void rc_tally_clear(rc_tally *tally);

/* NULL if the run has no values there. */
const rc_place_tally *rc_tally_find(const rc_tally *tally, uint64_t key);

#endif
