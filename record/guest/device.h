/* The backend that digests tensors on a device. It is built and shipped with the guest, so this is no stable
 * interface. */
#ifndef RC_GUEST_DEVICE_H
#define RC_GUEST_DEVICE_H

#include "record/guest/reprocheck.h"
#include "trace/view.h"

typedef struct rc_device_backend {
    /* Starts the digests of `count` views on one device, in stream order, without waiting. A ticket is the
     * number of a pending digest. View i has ticket `first_ticket + i`, to be redeemed through
     * rc_device_redeem. A view that wants a sketch gets that too. Returns NULL, or why it cannot. */
    const char *(*digest)(const rc_view *views, size_t count, uint32_t device, void *stream,
                          uint64_t first_ticket);
    /* Redeems every ticket that still can be, before the process ends. */
    void (*drain)(void);
} rc_device_backend;

/* Whether this process runs under a collector. */
RC_API bool rc_device_is_wanted(void);

/* Whether any view will want a sketch. */
RC_API bool rc_device_is_measured(void);

RC_API void rc_device_set_backend(const rc_device_backend *backend);

/* For the guest itself. */

/* As the backend's `digest`, and gives out the tickets. */
const char *rc_device_digest(const rc_view *views, size_t count, uint32_t device, void *stream,
                             uint64_t *first_ticket);
void rc_device_drain(void);

#endif
