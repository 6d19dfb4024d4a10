/* What our own front ends can do with an operator scope, beyond the public header.
 * Like device.h, this is no stable interface. */
#ifndef RC_GUEST_SCOPE_H
#define RC_GUEST_SCOPE_H

#include "trace/site.h"

/* As their namesakes, but faster, for an operator whose name, variant and origins, and whose operands' and
 * scalars' names and labels, stay as they are at their addresses until the process ends. That holds for its
 * result too. */
RC_API void rc_scope_begin_lasting(const rc_operator *op);
RC_API void rc_step_mark_lasting(const char *optimizer, uint64_t signature, const rc_tensor *state,
                                 size_t count, void *stream);

/* Whether this thread is inside an operator scope. */
RC_API bool rc_scope_is_open(void);

/* Lists a launch under this thread's open scope. */
RC_API void rc_scope_add_launch(const rc_launch *launch);

/* Digests buffers after the launch that was listed last. They follow the operator's own writes, flagged
 * RC_TENSOR_TRACE, and belong to no buffer, so nothing depends on them. */
RC_API void rc_scope_add_trace(const rc_tensor *tensors, size_t count, void *stream);

#endif
