#ifndef RC_STORE_GUARD_H
#define RC_STORE_GUARD_H

/* Returns `call(context)`, or `fault` if the call crashed. LMDB trusts its pages, so a damaged file sends it
 * outside the map or into an assertion. For read-only calls on one thread. */
int rc_guard_call(int (*call)(void *context), void *context, int fault);

#endif
