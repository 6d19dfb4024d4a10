/* What the guest offers our own front ends, beyond the public header. Both are built and shipped together,
 * so nothing here is a stable interface. */
#ifndef RC_GUEST_DEVICE_H
#define RC_GUEST_DEVICE_H

#include "trace/site.h"
#include "trace/view.h"

typedef struct rc_device_backend {
    /* Starts the digests of `count` views on one device, in stream order, without waiting. View i has ticket
     * `first_ticket + i`, to be redeemed through rc_device_redeem. Returns NULL, or why it cannot. */
    const char *(*digest)(const rc_view *views, size_t count, uint32_t device, void *stream,
                          uint64_t first_ticket);
    /* Redeems every ticket that still can be, before the process ends. */
    void (*drain)(void);
} rc_device_backend;

/* Whether this process runs under a collector. */
RC_API bool rc_device_is_wanted(void);

RC_API void rc_device_set_backend(const rc_device_backend *backend);

/* May be called from any thread, before or after the event that holds the tickets is recorded. */
RC_API void rc_device_redeem(uint64_t first_ticket, const uint64_t *digests, size_t count);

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

typedef struct rc_allocation {
    uintptr_t address;
    size_t size;
    uint64_t buffer;
    uint32_t device;
    bool is_block; /* it lies inside another */
} rc_allocation;

/* The innermost declared allocation that holds `address`. */
RC_API bool rc_allocation_find(const void *address, rc_allocation *found);

/* Whether the allocation with this serial, which starts at `address`, is still declared. */
RC_API bool rc_allocation_is_live(const void *address, uint64_t buffer);

/* Ends every allocation that overlaps the range, and the blocks inside them. */
RC_API void rc_allocation_remove_range(const void *address, size_t size);

/* For the guest itself. */

/* As the backend's `digest`, and gives out the tickets. */
const char *rc_device_digest(const rc_view *views, size_t count, uint32_t device, void *stream,
                             uint64_t *first_ticket);
void rc_device_drain(void);

#endif
