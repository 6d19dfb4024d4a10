/* The first NaN or infinity that reached an outcome. The collector has noted that outcome, so a run without
 * one is not read at all. */
#ifndef RC_NON_FINITE_NON_FINITE_H
#define RC_NON_FINITE_NON_FINITE_H

#include "diff/finding.h"

/* Takes in the run that is one side. Of two runs, the one where it came earlier gives the origin. */
void rc_non_finite_add(rc_non_finite *found, int side, rc_run *run, const rc_summary *summary);

/* "a NaN" or "an infinity", as the outcome holds it. */
const char *rc_non_finite_name(const rc_non_finite *found);

/* "from step 3 on rank 1" if the kernel is known, and otherwise "by step 3". */
rc_phrase rc_non_finite_when(const rc_non_finite *found);

#endif
