#include "record/guest/in_flight.h"

#include "record/guest/channel.h"
#include "record/guest/places.h"

#include <string.h>

__attribute__((noinline)) static void describe(uint32_t thread, const rc_operator *op, rc_flight_label *label)
{
    if (!rc_channel_flight(thread)) {
        rc_channel_lock();
        rc_channel_open();
        rc_channel_unlock();
    }
    rc_flight *flight = rc_channel_flight(thread);
    if (!flight)
        return;
    const rc_interned_place *place = rc_place_find(op->place);
    const char *name = op->name ? op->name : "", *summary = place ? place->summary : "";
    size_t name_length = strnlen(name, sizeof flight->kernel - 1), length = place ? place->summary_length : 0;
    *(char *)mempcpy(flight->kernel, name, name_length) = 0;
    memcpy(flight->place, summary, length + 1);
    if (label && name_length < sizeof label->kernel && length < sizeof label->place) {
        memcpy(label->kernel, name, name_length + 1);
        memcpy(label->place, summary, length + 1);
    }
}

void rc_flight_take_off(uint32_t thread, const rc_operator *op, rc_flight_label *label)
{
    rc_flight *flight = rc_channel_flight(thread);
    if (flight && label && label->kernel[0]) {
        memcpy(flight->kernel, label->kernel, sizeof label->kernel);
        memcpy(flight->place, label->place, sizeof label->place);
    } else {
        describe(thread, op, label);
    }
}

void rc_flight_land(uint32_t thread)
{
    rc_flight *flight = rc_channel_flight(thread);
    if (flight)
        flight->kernel[0] = flight->place[0] = 0;
}
