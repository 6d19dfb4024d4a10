#include "record/guest/in_flight.h"

#include "record/guest/channel.h"
#include "record/guest/places.h"

#include <string.h>

__attribute__((noinline)) static void describe(uint32_t thread, const rc_operator *op,
                                               rc_in_flight_label *label)
{
    if (!rc_channel_in_flight(thread)) {
        rc_channel_lock();
        rc_channel_open();
        rc_channel_unlock();
    }
    rc_in_flight *kernel = rc_channel_in_flight(thread);
    if (!kernel)
        return;
    const rc_interned_place *place = rc_place_find(op->place);
    const char *name = op->name ? op->name : "", *summary = place ? place->summary : "";
    size_t name_length = strnlen(name, sizeof kernel->kernel - 1), length = place ? place->summary_length : 0;
    *(char *)mempcpy(kernel->kernel, name, name_length) = 0;
    memcpy(kernel->place, summary, length + 1);
    if (label && name_length < sizeof label->kernel && length < sizeof label->place) {
        memcpy(label->kernel, name, name_length + 1);
        memcpy(label->place, summary, length + 1);
    }
}

void rc_in_flight_set(uint32_t thread, const rc_operator *op, rc_in_flight_label *label)
{
    rc_in_flight *kernel = rc_channel_in_flight(thread);
    if (kernel && label && label->kernel[0]) {
        memcpy(kernel->kernel, label->kernel, sizeof label->kernel);
        memcpy(kernel->place, label->place, sizeof label->place);
    } else {
        describe(thread, op, label);
    }
}

void rc_in_flight_clear(uint32_t thread)
{
    rc_in_flight *kernel = rc_channel_in_flight(thread);
    if (kernel)
        kernel->kernel[0] = kernel->place[0] = 0;
}
