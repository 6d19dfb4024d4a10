/* In steps outside the window that `record --steps` sets, operators are only outlined: nothing of theirs is
 * digested, and their sites lose all that follows a tensor's size, so that there are few of them. The
 * collector still learns which buffers they touch. Read-backs and states are outcomes, and never outlined. */
#ifndef RC_GUEST_OUTLINE_H
#define RC_GUEST_OUTLINE_H

#include "trace/site.h"

bool rc_outline_applies(const rc_operator *op);
void rc_outline_count_step(void);

/* Only an infinite scalar is kept, since it tells a mask from an overflow. False for any other. */
bool rc_outline_keep_scalar(rc_bytes *site, const rc_scalar *scalar);

/* As rc_site_put_operator and rc_site_put_launch. */
void rc_outline_put_operator(rc_bytes *site, const rc_operator *op);
void rc_outline_put_launch(rc_bytes *site, const rc_launch *launch);

/* As rc_site_put_slot, of one element that is not to be digested. */
void rc_outline_put_slot(rc_bytes *site, const rc_tensor *tensor, bool written);

#endif
