/* Goes back from an outcome that holds a NaN or an infinity to the kernel that made it, by the counts in the
 * sketches of `record --measure`.
 *
 * A NaN is followed to a kernel that had none in its inputs, and from there any infinity in those inputs to
 * the kernel that computed it. One that the program asked for is not blamed. Of several such kernels the
 * earliest is the maker. Each event is visited once, from the latest back, and only if it passed one on. */
#ifndef RC_NON_FINITE_MAKER_H
#define RC_NON_FINITE_MAKER_H

#include "store/run.h"

/* Where a kernel got what it wrote. */
typedef enum rc_making {
    RC_MADE_FROM_FINITE,     /* it had no such input */
    RC_MADE_FROM_INFINITY,   /* one that the program asked for */
    RC_MADE_FROM_UNMEASURED, /* an input has no sketch */
    RC_MADE_FROM_LEFTOVERS,
    RC_MADE_OUTSIDE,   /* an input held it, and no kernel wrote that */
    RC_MADE_UNRECORDED /* an input held it, and was written in a step without kernels */
} rc_making;

typedef struct rc_maker {
    rc_ref at;      /* its result, or the outcome itself if no kernel wrote that */
    uint32_t input; /* that `making` speaks of */
    rc_making making;
    bool is_nan;
    uint64_t step;             /* for RC_MADE_UNRECORDED, that of the write */
    const rc_site *turned_nan; /* the kernel that made a NaN from its infinity, or NULL */
} rc_maker;

/* `outcome` is a read. False if no sketch leads anywhere. */
bool rc_maker_find(rc_run *run, rc_ref outcome, bool is_nan, rc_maker *maker);

#endif
