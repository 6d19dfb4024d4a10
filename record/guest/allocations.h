/* The memory that front ends have declared. Like device.h, this is no stable interface. */
#ifndef RC_GUEST_ALLOCATIONS_H
#define RC_GUEST_ALLOCATIONS_H

#include "record/guest/reprocheck.h"

typedef struct rc_allocation {
    uintptr_t address;
    size_t size;
    uint64_t buffer;
    uint32_t device;
    bool is_block; /* it lies inside another */
    bool
        is_located; /* by rc_buffer_locate: the front end ends the buffer's life, and may be late to notice */
} rc_allocation;

/* The innermost declared allocation that holds `address`. */
RC_API bool rc_allocation_find(const void *address, rc_allocation *found);

/* Its device, or RC_HOST if there is none. */
RC_API uint32_t rc_allocation_device(const void *address);

/* Whether the allocation with this serial, which starts at `address`, is still declared. */
RC_API bool rc_allocation_is_live(const void *address, uint64_t buffer);

/* Ends every allocation that overlaps the range, and the blocks inside them. */
RC_API void rc_allocation_remove_range(const void *address, size_t size);

/* For the guest itself: adds to the table, and records nothing. */
void rc_allocation_insert(const rc_allocation *allocation);

#endif
