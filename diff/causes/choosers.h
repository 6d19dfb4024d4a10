/* What outside the kernels may have chosen a value that differs. Each of these states every such thing in
 * which the runs differ, and sets the remedy for the likeliest. They return false if there is none. */
#ifndef RC_CAUSES_CHOOSERS_H
#define RC_CAUSES_CHOOSERS_H

#include "diff/causes/causes.h"

/* NumPy's and Python's generators, global and private. */
bool rc_choosers_of_numbers(rc_case *facts);

/* Those, a loader, a directory listing, threads and the hash seed. */
bool rc_choosers_of_data(rc_case *facts);

/* The same, where the runs are known to have the same things in another order. */
bool rc_choosers_of_order(rc_case *facts);

/* Generators outside PyTorch that the resumed run has not restored. */
bool rc_choosers_lost_in_resume(rc_case *facts);

#endif
