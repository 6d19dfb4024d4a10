#include "record/guest/device_digests.h"

#include "record/guest/capture.h"
#include "record/guest/channel.h"

#include <errno.h>

void rc_device_redeem(uint64_t first_ticket, const uint64_t *digests, size_t count)
{
    int saved = errno;
    rc_capture_redeem(first_ticket, digests, count);
    rc_channel_lock();
    rc_channel_write(RC_RECORD_DIGESTS, &first_ticket, sizeof first_ticket, digests, count * sizeof *digests);
    rc_channel_unlock();
    errno = saved;
}

void rc_device_add_sketch(uint64_t ticket, const rc_sketch *sketch)
{
    int saved = errno;
    rc_channel_lock();
    rc_channel_write(RC_RECORD_SKETCH, &ticket, sizeof ticket, sketch, sizeof *sketch);
    rc_channel_unlock();
    errno = saved;
}
