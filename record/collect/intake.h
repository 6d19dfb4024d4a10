/* Parses one process's stream of records. An event whose digests are still on a device waits here, with all
 * that follows it, so the flow sees events in order. */
#ifndef RC_COLLECT_INTAKE_H
#define RC_COLLECT_INTAKE_H

#include "record/collect/flow.h"

typedef struct rc_intake rc_intake;

rc_intake *rc_intake_new(rc_writer *writer, rc_sites *sites);
rc_flow *rc_intake_flow(const rc_intake *intake);

/* Takes the next bytes of the stream, cut anywhere. False once the stream is malformed. */
bool rc_intake_feed(rc_intake *intake, const void *data, size_t size);

/* Adds the kernel that the device has yet to finish, if there is one, to those in flight. */
void rc_intake_note_waiting(rc_intake *intake);

/* Ends the process and frees the intake. `ended` vouches for a process that did not say so itself. */
void rc_intake_end(rc_intake *intake, bool ended);

#endif
