/* Launches the digest kernel. */
#ifndef RC_CUPTI_DIGEST_H
#define RC_CUPTI_DIGEST_H

#include "cupti/digest/batch.h"
#include "cupti/digest/job.h"
#include "cupti/streams.h"
#include "record/guest/device.h"

#define RC_DIGEST_STUCK "GPU work queued behind too many digests that never finished"
#define RC_DIGEST_ELSEWHERE "tensors on another GPU than their operator's stream"

/* The first of `count` new tickets. */
uint64_t rc_digest_take_tickets(uint64_t count);

/* As rc_pending_digests_reserve, and waits for room while the device makes progress. */
bool rc_digest_reserve(rc_context *context, rc_pending_digests *tickets, uint64_t first_ticket,
                       uint32_t count, uint32_t more, rc_reservation *reservation);

/* Launches reprocheck_stage. */
bool rc_digest_stage(const rc_stream *stream, rc_staging staging);

/* As rc_device_backend's `digest`, with tickets that are taken already. */
const char *rc_digest_launch(const rc_view *views, size_t count, uint32_t device, void *stream,
                             uint64_t first_ticket);

#endif
