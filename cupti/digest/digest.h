/* Launches the digest kernel: the guest's device backend. */
#ifndef RC_CUPTI_DIGEST_H
#define RC_CUPTI_DIGEST_H

#include "cupti/contexts.h"
#include "cupti/digest/job_view.h"
#include "record/guest/device.h"

/* Applies masks to the views that this thread digests from now on. They are in the order of the views, and
 * must last until the next call. */
void rc_digest_set_masks(const rc_mask *masks, size_t count);

/* As rc_pending_digests_reserve, and waits for room while the device makes progress. */
bool rc_digest_reserve(rc_context *context, uint64_t first_ticket, uint32_t count, uint32_t more,
                       rc_reservation *reservation);

/* As rc_device_backend's `digest`. */
const char *rc_digest_launch(const rc_view *views, size_t count, uint32_t device, void *stream,
                             uint64_t first_ticket);

#endif
