#include "record/guest/device.h"

#include "record/guest/channel.h"
#include "record/guest/sketches.h"

static const rc_device_backend *_Atomic current;
static _Atomic uint64_t tickets;

bool rc_device_is_wanted(void)
{
    return rc_channel_active();
}

bool rc_device_is_measured(void)
{
    return rc_measured;
}

void rc_device_set_backend(const rc_device_backend *backend)
{
    current = backend;
}

const char *rc_device_digest(const rc_view *views, size_t count, uint32_t device, void *stream,
                             uint64_t *first_ticket)
{
    const rc_device_backend *backend = current;
    if (!backend)
        return "tensors on a GPU, without the CUDA recorder";
    *first_ticket = atomic_fetch_add(&tickets, count);
    return backend->digest(views, count, device, stream, *first_ticket);
}

void rc_device_drain(void)
{
    const rc_device_backend *backend = current;
    if (backend)
        backend->drain();
}
