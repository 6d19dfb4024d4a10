/* Device memory for copies of what fresh buffers held. It is bounded, reused, and kept until its context
 * ends, so a pending digest can never read an initial copy that is gone. */
#ifndef RC_OPERANDS_INITIAL_CONTENTS_H
#define RC_OPERANDS_INITIAL_CONTENTS_H

#include "cupti/streams.h"

#define RC_INITIAL_COPY_LIMIT (UINT64_C(64) << 20) /* a larger buffer's leftovers are not hidden */

typedef struct rc_initial_copy {
    CUdeviceptr address; /* 0 for none */
    uint64_t capacity;
    const rc_context *context;
    CUstream stream;   /* that used it last */
    uint64_t last_job; /* that may read it, once it has been given back */
} rc_initial_copy;

/* Has the address 0 if the size is over the limit or memory is scarce. */
rc_initial_copy rc_initial_copy_take(const rc_stream *stream, uint64_t size);

/* Calls no driver function. */
void rc_initial_copy_give_back(rc_initial_copy *initial_copy);

#endif
