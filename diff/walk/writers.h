/* What wrote the bytes that a kernel read, across joins and processes. */
#ifndef RC_WALK_WRITERS_H
#define RC_WALK_WRITERS_H

#include "diff/differ.h"

typedef RC_ARRAY(rc_ref) rc_ref_list;

/* Remembers which kernel of another process made each tensor that was received. All zero is empty. */
typedef struct rc_senders {
    rc_map found; /* by digest: 1 + the index in `refs`, or 0 if no kernel made it */
    rc_ref_list refs;
} rc_senders;

/* Replaces `writers` with writes of kernels, allocations and imports, the oldest first. With `senders`, a
 * tensor from another process stands for the write that made it there, and the run may be trimmed. */
void rc_writers_of(rc_run *run, rc_ref read, rc_senders *senders, rc_ref_list *writers);

void rc_senders_clear(rc_senders *senders);

#endif
