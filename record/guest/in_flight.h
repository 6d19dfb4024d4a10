/* Keeps the operator that each thread is in where the collector can read it after a crash. */
#ifndef RC_GUEST_IN_FLIGHT_H
#define RC_GUEST_IN_FLIGHT_H

#include "trace/ring.h"

/* The texts of a kernel in flight, if they are short, to be used again. Otherwise `kernel` is "". */
typedef struct rc_in_flight_label {
    char kernel[32], place[32];
} rc_in_flight_label;

/* Fills in `label`, which may be NULL, or else uses what it holds. */
void rc_in_flight_set(uint32_t thread, const rc_operator *op, rc_in_flight_label *label);

void rc_in_flight_clear(uint32_t thread);

#endif
