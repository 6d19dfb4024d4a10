/* Digests on the processor, shared among the threads that the program lends. */
#ifndef RC_GUEST_HOST_DIGEST_H
#define RC_GUEST_HOST_DIGEST_H

#include "trace/sketch.h"
#include "trace/view.h"

uint64_t rc_host_digest(const rc_view *view);
uint64_t rc_host_digest_and_sketch(const rc_view *view, rc_sketch *sketch);

/* For what is digested in another way. */
void rc_host_digest_count(uint64_t bytes);

/* How many bytes this thread has had digested, on the processor or a device. For tools/bench. */
RC_API uint64_t rc_digested_bytes(void);

#endif
