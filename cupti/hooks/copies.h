/* Records copies and fills. A copy from the host is an import, one to the host is a read-back and so an
 * outcome, and any other is a kernel. */
#ifndef RC_HOOKS_COPIES_H
#define RC_HOOKS_COPIES_H

#include "cupti/operands/operands.h"

typedef enum rc_side_kind {
    RC_SIDE_NONE, /* a fill has no source */
    RC_SIDE_HOST,
    RC_SIDE_DEVICE,
    RC_SIDE_EITHER, /* the address says which */
    RC_SIDE_ARRAY   /* a CUarray, which kernels reach only through textures */
} rc_side_kind;

typedef struct rc_copy_side {
    rc_side_kind kind;
    uint64_t address, pitch, slice;
} rc_copy_side;

typedef struct rc_transfer {
    rc_copy_side to, from;
    uint64_t width, height, depth; /* the width is in bytes */
    uint64_t value;                /* of a fill */
    uint32_t value_bytes;
    CUstream stream;
    bool synchronous; /* what it does to host memory is done when the call returns */
} rc_transfer;

typedef struct rc_copy rc_copy;

/* Before the driver is called. If `alone`, no other copy begins before this one ends, and its source is
 * digested now. Returns NULL if there is nothing to record. */
rc_copy *rc_copy_begin(const rc_transfer *transfer, bool alone);

/* Instead of both, for one in a graph that is about to be launched on an open stream. */
void rc_copy_record_ahead(const rc_transfer *transfer, const rc_stream *stream);

/* After the driver was called. Frees `copy`, which may be NULL. */
void rc_copy_end(rc_copy *copy, bool succeeded);

#endif
