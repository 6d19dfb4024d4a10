/* Device times for `record --time`. A kernel of one thread reads the device's clock on the program's stream,
 * and the reading travels as a digest does. */
#ifndef RC_HOOKS_DEVICE_CLOCK_H
#define RC_HOOKS_DEVICE_CLOCK_H

#include "cupti/hooks/hooks.h"
#include "record/guest/timer.h"

rc_timer_stamper rc_device_clock_read;

/* Only for a run that is timed. */
extern const rc_hook rc_device_clock_hooks[];

#endif
