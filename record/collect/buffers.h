/* Which writes are still visible in each live buffer of one process. This turns reads into edges. */
#ifndef RC_COLLECT_BUFFERS_H
#define RC_COLLECT_BUFFERS_H

#include "base/memory.h"
#include "trace/event.h"
#include "trace/map.h"
#include "trace/site.h"

/* Past this many surviving writes, the caller joins them into one. */
#define RC_BUFFER_WRITE_LIMIT 1024

typedef struct rc_write {
    uint64_t begin, end, layout;
    uint64_t event, digest, step, key;
    uint32_t operand, site, thread;
    rc_sight sight;
    rc_kind kind;
    bool result; /* a primary result of a kernel */
    bool update; /* of a parameter, in place */
    bool read;
    bool shown; /* a device's write, all of which the host has been given */
} rc_write;

typedef struct rc_buffer {
    RC_ARRAY(rc_write) writes; /* oldest first */
    uint64_t exported;         /* as in rc_operand */
    uint64_t unrecorded;       /* 1 + the step of the last kernel that wrote it unrecorded, or 0 */
    bool unrecorded_update;    /* that kernel changed a parameter in place */
    bool parameter;
    bool stepped; /* it is part of an optimizer's state, which is compared after every step */
} rc_buffer;

/* The buffers by serial. All zero is empty. */
typedef struct rc_buffers {
    rc_map by_serial;
} rc_buffers;

rc_buffer *rc_buffers_find(const rc_buffers *buffers, uint64_t serial);
rc_buffer *rc_buffers_add(rc_buffers *buffers, uint64_t serial);
void rc_buffers_remove(rc_buffers *buffers, uint64_t serial);
void rc_buffers_clear(rc_buffers *buffers);

/* Visits each buffer: start `*position` at 0, and stop at NULL. */
rc_buffer *rc_buffers_next(const rc_buffers *buffers, size_t *position);

/* Takes an event that is not stored. Whatever it writes loses its history. */
void rc_buffers_outline(rc_buffers *buffers, const rc_site *site, const rc_event *event, uint64_t step);

typedef RC_ARRAY(rc_ref) rc_refs;

/* Appends the writes that a read depends on, and marks them as read. Returns the set of their kinds, as
 * bits. */
unsigned rc_buffer_read(rc_buffer *buffer, const rc_slot *slot, const rc_operand *operand, uint32_t process,
                        rc_refs *writers);

/* Adds a write, and drops those that it hides. `dense` says that it fills all of its range. */
void rc_buffer_write(rc_buffer *buffer, const rc_write *write, bool dense);

#endif
