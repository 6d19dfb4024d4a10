#include "record/guest/device_digests.h"

#include "record/guest/channel.h"

#include <errno.h>

static _Atomic uint64_t latest;

static struct redeemed {
    _Atomic uint64_t ticket; /* plus 1 */
    uint64_t digest;
} redeemed[RC_RING_RECENT_TICKETS];

void rc_device_note_ticket(uint64_t ticket)
{
    if (ticket > atomic_load_explicit(&latest, memory_order_relaxed))
        atomic_store_explicit(&latest, ticket, memory_order_relaxed);
}

/* Half of what the collector keeps, since threads do not send their events in the order of their tickets. */
bool rc_device_is_recent(uint64_t ticket)
{
    return latest - ticket < RC_RING_RECENT_TICKETS / 2;
}

bool rc_device_find_digest(uint64_t ticket, uint64_t *digest)
{
    const struct redeemed *slot = &redeemed[ticket % RC_RING_RECENT_TICKETS];
    if (slot->ticket != ticket + 1)
        return false;
    *digest = slot->digest;
    return true;
}

void rc_device_redeem(uint64_t first_ticket, const uint64_t *digests, size_t count)
{
    int saved = errno;
    rc_channel_lock();
    for (size_t i = 0; i < count && first_ticket <= INT64_MAX; i++) { /* the others are the clock's */
        struct redeemed *slot = &redeemed[(first_ticket + i) % RC_RING_RECENT_TICKETS];
        slot->digest = digests[i];
        slot->ticket = first_ticket + i + 1;
    }
    rc_channel_write(RC_RECORD_DIGESTS, &first_ticket, sizeof first_ticket, digests, count * sizeof *digests);
    rc_channel_unlock();
    errno = saved;
}

void rc_device_add_sketch(uint64_t ticket, const rc_sketch *sketch)
{
    int saved = errno;
    rc_channel_lock();
    rc_channel_write(RC_RECORD_SKETCH, &ticket, sizeof ticket, sketch, sizeof *sketch);
    rc_channel_unlock();
    errno = saved;
}
