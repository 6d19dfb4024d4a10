/* Decides which operands get a sketch under `record --measure`, and remembers the latest sketches.
 *
 * Every result gets one. So does every read that leaves the kernels, as an outcome does, and a kernel's read
 * of memory that no sketched result has filled. Any other read has its writers' sketches.
 *
 * Without --measure only outcomes on the host get one, from which the collector learns of NaNs and
 * infinities. It is not stored. The state after a step is left out, so a step that reads no tensor back pays
 * nothing. */
#ifndef RC_GUEST_SKETCHES_H
#define RC_GUEST_SKETCHES_H

#include "record/guest/reprocheck.h"
#include "trace/sketch.h"

/* Whether this process runs under `record --measure`. */
extern bool rc_measured;

typedef enum rc_operand_role {
    RC_ROLE_INPUT,   /* a kernel's read */
    RC_ROLE_OUTCOME, /* a tensor that is read back or inspected */
    RC_ROLE_OUTPUT,  /* any other read, or one with RC_TENSOR_SCORES */
    RC_ROLE_WRITE,
    RC_ROLE_TRACE /* see RC_TENSOR_TRACE */
} rc_operand_role;

rc_operand_role rc_sketches_role_of_reads(const rc_operator *op);

static inline bool rc_sketches_apply(rc_operand_role role)
{
    return rc_measured || role == RC_ROLE_OUTCOME;
}

/* Every write has to come by here, even one that is not `readable` now, on the host or on a device. */
bool rc_sketches_want(rc_operand_role role, rc_dtype dtype, uint64_t buffer, bool readable);

/* One thread's latest sketches, by digest. It is made when first needed; free() releases it. */
typedef struct rc_sketch_cache rc_sketch_cache;

bool rc_sketch_cache_find(const rc_sketch_cache *cache, uint64_t digest, rc_dtype dtype, rc_sketch *sketch);
void rc_sketch_cache_keep(rc_sketch_cache **cache, uint64_t digest, rc_dtype dtype, const rc_sketch *sketch);

extern bool rc_may_be_measured; /* in a later recording inside this process */

/* From the environment, as happens when the library is loaded. */
void rc_sketches_read_setting(void);

#endif
