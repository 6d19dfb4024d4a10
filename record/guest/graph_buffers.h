/* The buffers that CUDA graphs use. A graph keeps addresses, and uses them long after the tensors that it was
 * captured with have gone. So such a buffer lives as long as the graph, and a tensor that is made later at
 * its address is the same buffer. Like device.h, this is no stable interface. */
#ifndef RC_GUEST_GRAPH_BUFFERS_H
#define RC_GUEST_GRAPH_BUFFERS_H

#include "record/guest/reprocheck.h"

/* A graph starts and stops using a buffer, which starts at `address`. */
RC_API void rc_graph_buffers_add(uint64_t buffer, uintptr_t address);
RC_API void rc_graph_buffers_remove(uint64_t buffer);

/* As rc_buffer_new, for device memory: a graph's own serial if it uses that address. */
RC_API uint64_t rc_buffer_new_at(const void *address);

/* For the guest itself, with the lock. */

/* As rc_buffer_free. */
void rc_graph_buffers_free(uint64_t buffer);

/* Frees those that only graphs still hold, so that what a graph left unread in them is no outcome. */
void rc_graph_buffers_end(void);

#endif
