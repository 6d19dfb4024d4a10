/* Digests that need not be computed again.
 *
 * Most inputs were digested a moment ago, as results. Reading them again would only notice a write that no
 * operator made. So where the front end says that a buffer is private, a view inherits the digest that it
 * had, until something writes there. A sixteenth of such views are read anyway. A buffer that is caught
 * changing inherits no more, and neither do the results of the operator that made it.
 *
 * A large tensor of which little is used keeps the sums of its blocks instead: see block_sums.h. */
#ifndef RC_GUEST_INHERITANCE_H
#define RC_GUEST_INHERITANCE_H

#include "trace/ring.h"
#include "trace/view.h"

#define RC_INHERITED_BYTES 4096 /* a smaller view is digested sooner than it is looked up */

/* Bytes from a tensor's first element. */
typedef struct rc_byte_range {
    uint64_t offset, size;
} rc_byte_range;

/* What an operator has changed of a tensor that it writes in place. */
typedef struct rc_touched {
    const rc_byte_range *ranges;
    size_t count;
} rc_touched;

/* Our own front ends may point to one in a written tensor's reserved[0]. */
static inline const rc_touched *rc_tensor_touched(const rc_tensor *tensor)
{
    return (const rc_touched *)(uintptr_t)tensor->reserved[0];
}

/* One operand of an open scope. */
typedef struct rc_use {
    const rc_tensor *tensor;
    const rc_view *view;
    uint64_t buffer;
    rc_kind kind;
    bool written;
    uint64_t maker; /* stands for the operator; 0 if it reads nothing */
    void *stream;
} rc_use;

static inline bool rc_may_inherit(const rc_tensor *tensor, const rc_view *view)
{
    return tensor->flags & (RC_TENSOR_PRIVATE | RC_TENSOR_LITTLE_USED) && view->bytes >= RC_INHERITED_BYTES;
}

/* Every write comes here before its scope's results are digested. */
void rc_inheritance_note_write(const rc_tensor *tensor, uint64_t buffer);

/* Gives a tensor on the host its digest, by whichever way is cheapest. False if its memory has gone. */
bool rc_inheritance_digest(const rc_use *use, rc_record_operand *record);

/* For one on a device. False if it has to be digested. */
bool rc_inheritance_find(const rc_use *use, rc_record_operand *record);

/* Takes the ticket that such a one then got, or a digest that was computed along with a sketch. */
void rc_inheritance_keep(const rc_use *use, uint64_t digest);

/* Something that is not recorded may write this buffer at any time. */
void rc_inheritance_distrust(uint64_t buffer);

/* Something that is not recorded may have written any. */
void rc_inheritance_forget_all(void);

/* Needs the lock. */
void rc_inheritance_free_buffer(uint64_t buffer);

/* Forgets every buffer, and reads the environment again. Needs the lock. */
void rc_inheritance_restart(void);

#endif
