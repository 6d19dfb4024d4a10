/* How far apart two numbers are that the runs read back in the same role. */
#ifndef RC_VERDICT_GAP_H
#define RC_VERDICT_GAP_H

#include "base/words.h"
#include "trace/site.h"

typedef struct rc_gap {
    const rc_site *site; /* where the first run read its number; NULL if there is no gap */
    uint64_t step;
    double values[2];
    double size; /* as from rc_gap_size */
} rc_gap;

/* The difference as a share of the larger number. It is infinite if they differ and one is not finite. */
double rc_gap_size(double a, double b);

/* "0.41 and 0.52 in step 3 at train.py:20, a relative gap of 0.21" */
rc_phrase rc_gap_describe(const rc_gap *gap);

#endif
