/* Digests memory that its owner may have taken away: a mapped file that was cut short, or shared memory that
 * was closed. A test beforehand would not do, since another process can cut a file at any moment. */
#ifndef RC_GUEST_FRAGILE_H
#define RC_GUEST_FRAGILE_H

#include "trace/view.h"

/* False if some of it could not be read. */
bool rc_fragile_digest(const rc_view *view, uint64_t *digest);

/* Likewise for other work that only reads such memory, on this thread. */
bool rc_fragile_run(void (*work)(void *context), void *context);

#endif
