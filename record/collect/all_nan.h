/* Recognises a tensor of nothing but NaNs by its digest. That serves where there is no sketch, as on a GPU
 * without --measure: a NaN in the loss soon fills some weight, and a processor writes it with the same bits.
 */
#ifndef RC_COLLECT_ALL_NAN_H
#define RC_COLLECT_ALL_NAN_H

#include "trace/event.h"
#include "trace/site.h"

/* The number of its elements if that is so, and otherwise 0. Large tensors are not tried. */
uint64_t rc_all_nan_count(const rc_slot *slot, const rc_operand *operand);

#endif
