/* Starts and stops a recording inside a process that runs without one. See record/collect/caller.h. */
#ifndef RC_GUEST_RECORDING_H
#define RC_GUEST_RECORDING_H

#include "record/guest/reprocheck.h"

/* Reads the collector's variables, as loading the library does. False if no ring could be made. Whatever was
 * known of buffers is forgotten, so a front end has to give them new serials. */
RC_API bool rc_recording_start(void);

RC_API void rc_recording_stop(void);

#endif
