/* How a device backend hands its finished digests in. Like device.h, this is no stable interface. */
#ifndef RC_GUEST_DEVICE_DIGESTS_H
#define RC_GUEST_DEVICE_DIGESTS_H

#include "record/guest/reprocheck.h"
#include "trace/sketch.h"

/* May be called from any thread, before or after the event that holds the tickets is recorded. */
RC_API void rc_device_redeem(uint64_t first_ticket, const uint64_t *digests, size_t count);

/* Likewise, and before its ticket is redeemed. */
RC_API void rc_device_add_sketch(uint64_t ticket, const rc_sketch *sketch);

/* For the guest itself. */

/* A ticket has been given out. */
void rc_device_note_ticket(uint64_t ticket);

/* Whether the collector will still know its digest. */
bool rc_device_is_recent(uint64_t ticket);

/* False unless it is recent and has been redeemed. */
bool rc_device_find_digest(uint64_t ticket, uint64_t *digest);

#endif
