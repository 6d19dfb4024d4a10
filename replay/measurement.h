/* What the repeats of both sides' kernels show, and what follows for the cause. */
#ifndef RC_REPLAY_MEASUREMENT_H
#define RC_REPLAY_MEASUREMENT_H

#include "diff/finding.h"
#include "replay/accuracy.h"

/* What the runs say about the two kernels. A capsule keeps it. */
typedef struct rc_subject {
    const char *names[2]; /* of the runs */
    uint64_t digests[2];  /* of the results that differed, or 0 */
    bool same_operator;   /* so both have the same inputs, and their outputs pair by position */
    bool atomic;          /* it is known to add floats atomically */
} rc_subject;

typedef struct rc_measured_side {
    uint64_t repeats, distinct;
    bool reproduced;      /* one of its results is the one that was recorded */
    rc_accuracy accuracy; /* of the output that matters most */
} rc_measured_side;

typedef struct rc_output_pair {
    size_t outputs[2];
} rc_output_pair;

typedef struct rc_measurement {
    rc_measured_side sides[2];
    RC_ARRAY(rc_output_pair) pairs; /* outputs that stand for one quantity */
    rc_difference between;          /* the sides' first results, over those pairs */
    rc_difference widest;           /* that or the one between two repeats of a side, whichever is larger */
    bool all_paired;                /* every output of one side is in a pair */
    bool recorded_differ;           /* the results that the runs recorded */
    bool floats_differ;             /* among the pairs; or bytes, which may be floats */
    bool references_differ;         /* one operator computes something else in each run, even in float64 */
    double floor;                   /* as rc_accuracy_floor, of the narrowest type among the pairs */
    rc_judgement judgement;         /* of these two kernels alone */
    char *unjudged;                 /* why the judgement is RC_UNJUDGED, or NULL */
} rc_measurement;

void rc_measurement_take(rc_measurement *measurement, const rc_results results[2], const rc_subject *subject);

/* The first launch whose results differ between repeats, or else between the sides, for free(). NULL if there
 * is none. */
char *rc_results_guilty_launch(const rc_results results[2], int side);

void rc_measurement_clear(rc_measurement *measurement);

/* Whether the kernels' results still differ, between repeats or between the sides. */
rc_verdict rc_measurement_verdict(const rc_measurement *measurement);

/* Confirms or corrects the origin's cause, and adds to its evidence. It uses neither its sides nor its
 * sources. */
void rc_measurement_conclude(const rc_measurement *measurement, const rc_subject *subject, rc_origin *origin);

/* Whether repeats of one kernel on the same inputs are expected to differ. */
static inline bool rc_cause_is_racy(rc_cause cause)
{
    return cause == RC_CAUSE_ATOMIC_ORDER || cause == RC_CAUSE_RACE;
}

#endif
