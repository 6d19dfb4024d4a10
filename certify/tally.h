/* A run's outcomes, rolled up as a certificate holds them. The result is the same at every level.
 *
 * Each roll-up has a shape beside its digest. The shape covers how many outcomes there were, in which steps
 * and on which ranks. Digests may be compared only where shapes agree, which is what tells a run that is
 * shorter, resumed or short of a rank from one that has diverged. */
#ifndef RC_CERTIFY_TALLY_H
#define RC_CERTIFY_TALLY_H

#include "base/table.h"
#include "store/run.h"
#include "store/step_list.h"

typedef struct rc_rollup {
    uint64_t shape, digest;
} rc_rollup;

static inline bool rc_rollup_equal(rc_rollup a, rc_rollup b)
{
    return a.shape == b.shape && a.digest == b.digest;
}

typedef enum rc_place_kind {
    RC_PLACE_VALUES,  /* read back at one line */
    RC_PLACE_LEFT,    /* results that one line left unread */
    RC_PLACE_UPDATES, /* the last updates that one line made to weights */
    RC_PLACE_WEIGHTS, /* their last values: one place for those that an optimizer reported, and one for others
                       */
    RC_PLACE_FILES,   /* the checkpoints of one line; or all array files; or all that --result names */
    RC_PLACE_REST,    /* only in a certificate: the sum of the places past its limit */
    RC_PLACE_KIND_COUNT
} rc_place_kind;

/* The outcomes of one place in the program. */
typedef struct rc_place_tally {
    uint64_t key, flags, writer; /* as in rc_outcome */
    rc_place_kind kind;
    const rc_site *site; /* NULL if `name` says what it is */
    const char *name;
    uint64_t count, firm_count, first_step, last_step;
    rc_rollup ordered; /* each value with its step; each weight and file with its name */
    rc_rollup
        unordered;  /* without: a prefetching thread reads in any step, and a file's name may hold a date */
    rc_rollup firm; /* as that, of only those values that cannot be timings */
} rc_place_tally;

/* Some consecutive steps. Only the low 32 bits of each word are kept. */
typedef struct rc_span_tally {
    rc_rollup weights, values;
    uint64_t weights_by_use;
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
    uint64_t steps;    /* of the process that took most, without those that changed nothing */
    rc_step_list idle; /* those others, of that process */
    rc_rollup weights;
    uint64_t weights_by_use;         /* another digest for it: see rc_step */
    RC_ARRAY(rc_place_tally) places; /* in the order of their first values */
    rc_map by_key;                   /* 1 + the index in `places` */
    uint64_t unused_weights;         /* that were freed without being trained */
    bool unseen;                     /* some outcome has no digest */
    rc_span_tally *spans;            /* NULL without a plan */
} rc_tally;

/* `plan` may be NULL. `as_format_1` gives what a certificate of that time holds: every step counts, and
 * results left at the end count only as weights, or in a run without steps. */
void rc_tally_init(rc_tally *tally, rc_run *run, bool as_format_1, const rc_span_plan *plan);
void rc_tally_clear(rc_tally *tally);

/* NULL if the run has no values there. */
const rc_place_tally *rc_tally_find(const rc_tally *tally, uint64_t key);

/* Adds a place to one of the kind RC_PLACE_REST. */
void rc_tally_add_to_rest(rc_place_tally *rest, const rc_place_tally *place);

/* The number that the run itself gives to a step. */
uint64_t rc_tally_own_step(const rc_tally *tally, uint64_t step);

#endif
