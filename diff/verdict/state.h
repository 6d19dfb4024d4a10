/* Compares two steps' states tensor by tensor, where their roll-ups differ. That may only mean that one has
 * more of them. */
#ifndef RC_VERDICT_STATE_H
#define RC_VERDICT_STATE_H

#include "diff/differ.h"

/* Whether two states have the same tensors, going by their labels, in another order. */
bool rc_state_is_reordered(const rc_site *a, const rc_site *b);

/* Takes the two RC_STATE events. Adds a mismatch for each tensor that differs, and enters what has no
 * counterpart. */
rc_verdict rc_state_compare(rc_differ *differ, rc_pair states, uint64_t step);

#endif
