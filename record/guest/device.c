#include "record/guest/device.h"

#include "record/guest/channel.h"
#include "record/guest/sketches.h"

static const rc_device_backend *_Atomic current;

bool rc_device_is_wanted(void)
{
    return rc_channel_active();
}

bool rc_device_is_measured(void)
{
    return rc_measured || rc_may_be_measured;
}

void rc_device_set_backend(const rc_device_backend *backend)
{
    current = backend;
}

const rc_device_backend *rc_device(void)
{
    return current;
}

bool rc_device_is_capturing(void *stream)
{
    const rc_device_backend *backend = stream ? current : NULL;
    return backend && backend->is_capturing(stream);
}

bool rc_device_sees_inside_graphs(void)
{
    const rc_device_backend *backend = current;
    return backend && backend->sees_inside_graphs();
}

void rc_device_drain(void)
{
    const rc_device_backend *backend = current;
    if (backend)
        backend->drain();
}
