/* What a process says about itself, apart from its kernels. */
#include "record/guest/channel.h"
#include "record/guest/device.h"
#include "record/guest/graph_buffers.h"
#include "record/guest/inheritance.h"
#include "record/guest/libraries.h"
#include "trace/hash.h"

#include <errno.h>
#include <string.h>

uint64_t rc_code_add(const void *code, size_t size)
{
    if (!rc_channel_active() || !code || !size || size > RC_RING_RECORD_LIMIT - sizeof(uint64_t))
        return 0;
    int saved = errno;
    uint64_t identity = rc_hash_bytes(code, size);
    rc_channel_lock();
    if (rc_channel_first_use(identity))
        rc_channel_write(RC_RECORD_CODE, &identity, sizeof identity, code, size);
    rc_channel_unlock();
    errno = saved;
    return identity;
}

void rc_unseen_add(const char *reason)
{
    if (!rc_channel_active() || !reason)
        return;
    int saved = errno;
    rc_inheritance_forget_all();
    rc_channel_lock();
    rc_channel_write(RC_RECORD_UNSEEN, reason, strlen(reason) + 1, NULL, 0);
    rc_channel_unlock();
    errno = saved;
}

__attribute__((destructor)) void rc_process_end(void)
{
    if (!rc_channel_active() || !rc_channel_in_flight(0))
        return;
    int saved = errno;
    rc_device_drain();
    rc_libraries_note();
    rc_channel_lock();
    rc_graph_buffers_end();
    rc_channel_write(RC_RECORD_END, NULL, 0, NULL, 0);
    rc_channel_unlock();
    errno = saved;
}
