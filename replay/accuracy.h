/* Tells rounding from a bug. docs/replay.md gives the rule and its reasons:
 *
 *     rmse(result, float64) <= multiple * rmse(eager, float64)
 *                              + max(floor * rms(float64), term error * sensitivity) */
#ifndef RC_REPLAY_ACCURACY_H
#define RC_REPLAY_ACCURACY_H

#include "replay/results.h"

typedef enum rc_judgement {
    RC_UNJUDGED,
    RC_ROUNDING,
    RC_BEYOND_ROUNDING
} rc_judgement;

const char *rc_judgement_name(rc_judgement judgement);

/* The numbers hold unless the judgement is RC_UNJUDGED. */
typedef struct rc_accuracy {
    rc_judgement judgement;
    double rmse, eager_rmse;
    double allowed; /* the right side of the rule */
} rc_accuracy;

/* The rule's `floor`. It is 0 for integers. */
double rc_accuracy_floor(rc_dtype dtype);

/* Of the worse of an output's kept results, held against the reference and the eager result of `standard`. */
rc_accuracy rc_accuracy_of(const rc_output *output, const rc_output *standard);

/* The share of what is allowed that the error takes: above 1 is beyond rounding. -1 if it is unjudged. */
double rc_accuracy_share(const rc_accuracy *accuracy);

/* Whether two outputs stand for one quantity, going by their references. */
bool rc_accuracy_same_quantity(const rc_output *a, const rc_output *b);

#endif
