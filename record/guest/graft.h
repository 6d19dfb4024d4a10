/* Shows a front end the operands of the calls that `compare` has planned: see RC_PLAN_GRAFT.
 * Like device.h, this is no stable interface. */
#ifndef RC_GUEST_GRAFT_H
#define RC_GUEST_GRAFT_H

#include "record/guest/reprocheck.h"

/* It is called with a planned call's reads as its scope opens, and with its writes as that closes. */
typedef void rc_graft_visitor(uint64_t call, bool written, const rc_tensor *tensors, size_t count);

RC_API void rc_graft_set_visitor(rc_graft_visitor *visitor);

/* Whether this thread's open scope is a planned call's. */
RC_API bool rc_graft_is_open(void);

/* For the guest itself. `calls` are as from rc_plan_call. */
void rc_graft_expect(const uint64_t *calls, size_t count);
void rc_graft_enter(const rc_operator *op, uint64_t step);
void rc_graft_leave(const rc_result *result);

#endif
