/* The collector's end of the rings: finds each guest's, drains it, and notices when the guest has gone. */
#ifndef RC_COLLECT_RINGS_H
#define RC_COLLECT_RINGS_H

#include "record/collect/file_log.h"
#include "store/writer.h"

#include <sys/types.h>

typedef struct rc_rings rc_rings;

/* `folder` and `files`, which may be NULL, must outlive the result. */
rc_rings *rc_rings_open(rc_writer *writer, const char *folder, rc_file_log *files);

/* Takes what is there now. Returns how full the fullest ring was, from 0 to 1. */
double rc_rings_drain(rc_rings *rings);

/* Writes down what each guest is running now, for the case that this process is killed. */
void rc_rings_note_in_flight(rc_rings *rings);

/* How many guests are still alive. */
size_t rc_rings_count(const rc_rings *rings);

/* Says that this process exited by its own choice, so it ended in good order even without saying so. */
void rc_rings_vouch(rc_rings *rings, pid_t pid);

/* Tells the remaining guests to stop recording, and ends their processes in the run. */
void rc_rings_close(rc_rings *rings);

#endif
