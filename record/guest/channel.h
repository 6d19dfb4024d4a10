/* This process's end of the ring. The ring is made at the first record, so a process that runs no kernel
 * leaves no trace, and a forked child gets its own. */
#ifndef RC_GUEST_CHANNEL_H
#define RC_GUEST_CHANNEL_H

#include "trace/map.h"
#include "trace/ring.h"

/* Whether a collector is listening. */
bool rc_channel_active(void);

/* Whether the collector's process still lives. This asks the file system. */
bool rc_channel_has_collector(void);

/* Counts the forks and the recordings that came before. What was sent before one has to be sent again. */
uint64_t rc_channel_generation(void);

/* One lock guards the ring and all of the guest's tables. It is held across fork. */
void rc_channel_lock(void);
void rc_channel_unlock(void);

/* The rest need the lock. */

/* To the collector that the environment names, if any. */
void rc_channel_connect(void);
void rc_channel_disconnect(void);

/* Appends one record made of two pieces. Waits while the ring is full. */
void rc_channel_write(rc_record_type type, const void *first, size_t first_size, const void *second,
                      size_t second_size);

/* True the first time that this ring meets `key`: what the key stands for has to be sent. */
bool rc_channel_first_use(uint64_t key);

/* Makes the ring now, if there is none yet. */
void rc_channel_open(void);

/* Ends the recording of this process, which is then incomplete. */
void rc_channel_break(void);

/* This thread's slot for the operator in flight, or NULL. Needs no lock once the ring exists. */
rc_in_flight *rc_channel_in_flight(uint32_t thread);

#endif
