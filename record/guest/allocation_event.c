/* A declared allocation is an event too: it writes memory that holds nothing yet. */
#include "record/guest/allocations.h"
#include "record/guest/channel.h"

#include <errno.h>

void rc_allocation_add(const void *address, size_t size, uint32_t device)
{
    if (!rc_channel_active() || !address || !size)
        return;
    int saved = errno;
    rc_allocation allocation = {(uintptr_t)address, size, rc_buffer_new(), device, false, false};
    rc_allocation_insert(&allocation);

    rc_tensor whole = {.name = "memory",
                       .rank = 1,
                       .sizes = &(int64_t){(int64_t)size},
                       .device = device,
                       .flags = RC_TENSOR_DEFERRED,
                       .buffer = allocation.buffer};
    rc_scope_begin(&(rc_operator){.name = "allocate", .kind = RC_ALLOCATE});
    rc_scope_end(&(rc_result){.writes = &whole, .write_count = 1});
    errno = saved;
}
