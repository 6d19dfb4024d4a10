#include "record/guest/sketches.h"

#include "trace/ring.h"
#include "trace/view.h"

#include <stdatomic.h>
#include <stdlib.h>

/* What either table forgets is only sketched again. */
enum {
    BUFFER_SLOTS = 1 << 16,
    CACHE_SLOTS = 1 << 12 /* several times the tensors of a large model's state */
};

struct rc_sketch_cache {
    struct {
        uint64_t key;
        rc_sketch sketch;
    } slots[CACHE_SLOTS];
};

bool rc_measured, rc_may_be_measured;

static _Atomic uint64_t sketched_buffers[BUFFER_SLOTS]; /* serials whose last write has a sketch */

__attribute__((constructor)) void rc_sketches_read_setting(void)
{
    const char *text = getenv(RC_RING_MEASURE_VARIABLE);
    rc_measured = text && *text == '1';
}

rc_operand_role rc_sketches_role_of_reads(const rc_operator *op)
{
    if (op->kind == RC_KERNEL)
        return RC_ROLE_INPUT;
    /* A single number comes with its value. */
    bool is_tensor = (op->kind == RC_READBACK || op->kind == RC_INSPECT) && !(op->flags & RC_OPERATOR_VALUE);
    return is_tensor ? RC_ROLE_OUTCOME : RC_ROLE_OUTPUT;
}

bool rc_sketches_want(rc_operand_role role, rc_dtype dtype, uint64_t buffer, bool readable)
{
    if (!rc_measured)
        return readable && rc_dtype_is_float(dtype);
    _Atomic uint64_t *slot = &sketched_buffers[buffer % BUFFER_SLOTS];
    bool can = readable && dtype != RC_BYTES && role != RC_ROLE_TRACE;
    if (role == RC_ROLE_WRITE)
        atomic_store_explicit(slot, can ? buffer : 0, memory_order_relaxed);
    return can &&
           (role != RC_ROLE_INPUT || !buffer || atomic_load_explicit(slot, memory_order_relaxed) != buffer);
}

/* Never 0, which an empty slot has. */
static uint64_t key_of(uint64_t digest, rc_dtype dtype)
{
    return (digest ^ (uint64_t)dtype << 32) | (uint64_t)1 << 63;
}

bool rc_sketch_cache_find(const rc_sketch_cache *cache, uint64_t digest, rc_dtype dtype, rc_sketch *sketch)
{
    bool found = cache && cache->slots[digest % CACHE_SLOTS].key == key_of(digest, dtype);
    if (found)
        *sketch = cache->slots[digest % CACHE_SLOTS].sketch;
    return found;
}

void rc_sketch_cache_keep(rc_sketch_cache **cache, uint64_t digest, rc_dtype dtype, const rc_sketch *sketch)
{
    if (*cache || (*cache = calloc(1, sizeof **cache))) {
        (*cache)->slots[digest % CACHE_SLOTS].key = key_of(digest, dtype);
        (*cache)->slots[digest % CACHE_SLOTS].sketch = *sketch;
    }
}
