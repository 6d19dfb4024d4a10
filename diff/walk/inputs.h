/* Pairs the reads of two kernels of one operator, by the role that each plays for a result. */
#ifndef RC_WALK_INPUTS_H
#define RC_WALK_INPUTS_H

#include "diff/differ.h"

/* The operands of `kernels` are the results in question. Replaces `reads`. Returns whether a list of inputs
 * holds some equal tensors in other places. */
bool rc_inputs_pair(const rc_differ *differ, rc_pair kernels, rc_pairs *reads);

#endif
