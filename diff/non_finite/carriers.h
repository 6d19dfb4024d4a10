/* Which inputs of one event hold NaNs, or infinities, and which writes put them there. */
#ifndef RC_NON_FINITE_CARRIERS_H
#define RC_NON_FINITE_CARRIERS_H

#include "diff/walk/writers.h"

typedef struct rc_input {
    bool exists;
    uint32_t input;
} rc_input;

/* Set `run`, and leave the rest zero. */
typedef struct rc_carriers {
    rc_run *run;
    rc_ref_list writes;  /* of kernels, in this process or another, that are known to carry one */
    rc_ref_list guesses; /* of kernels, without a sketch */
    /* The first input of each kind: */
    rc_input first;      /* that holds one, leftovers apart */
    rc_input outside;    /* that holds one which no kernel wrote */
    rc_input unrecorded; /* that holds one from `unrecorded_step`, which has no kernels */
    rc_input leftovers;  /* that may hold one in memory that nothing has filled */
    rc_input unmeasured; /* of which nothing is known */
    uint64_t unrecorded_step;
    rc_ref_list writers;
    rc_senders senders;
} rc_carriers;

/* Looks at all inputs of the kernel whose result is `at`, or at that operand alone if it is a read. It may
 * trim the run. */
void rc_carriers_find(rc_carriers *carriers, rc_ref at, bool nans);

void rc_carriers_clear(rc_carriers *carriers);

#endif
