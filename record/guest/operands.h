#ifndef RC_GUEST_OPERANDS_H
#define RC_GUEST_OPERANDS_H

#include "record/guest/sketches.h"
#include "trace/bytes.h"
#include "trace/ring.h"

/* Scratch memory that one thread keeps between calls. */
typedef struct rc_operand_scratch {
    rc_bytes views, owners;
    rc_bytes sketches; /* of the records that have one, in their order; the caller empties it */
    rc_sketch_cache *cache;

    /* Of the open scope; see rc_use. */
    rc_kind kind;
    uint64_t maker;
    void *stream;
    bool is_collective;
} rc_operand_scratch;

/* Fills one record for each tensor at an operator's boundary. Host tensors are digested now. Device tensors
 * get tickets, from one launch for each device. */
void rc_operands_digest(rc_record_operand *records, const rc_tensor *tensors, size_t count,
                        rc_operand_role role, rc_operand_scratch *scratch);

/* Likewise, and digests nothing. */
void rc_operands_defer(rc_record_operand *records, const rc_tensor *tensors, size_t count,
                       rc_operand_role role, const rc_operand_scratch *scratch);

#endif
