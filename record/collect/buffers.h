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

/* What is known of a buffer at every level: see history.c. */
typedef struct rc_history {
    uint64_t writer;       /* the rc_site_key of what last wrote it */
    uint64_t step;         /* in which that was */
    uint64_t first_use;    /* 1 + how many parameters kernels had used before it, or 0 */
    uint64_t source;       /* if `literal`: a digest of the numbers that it was made from */
    uint32_t literal;      /* 1 + how many kernels made it from the host's numbers alone, or 0 */
    uint64_t signature;    /* of the last optimizer that reported it */
    uint64_t next_step;    /* the step after that report */
    uint64_t last_change;  /* the last step whose report of it differed from the one before */
    uint64_t derives_from; /* 1 + the latest step whose state it is computed from, or 0 */
    struct {
        uint64_t steps, start; /* 1 + how many had been taken, and an index: see trainings.h */
    } fresh, set_up;
    uint64_t written_at; /* the event of the last write */
    rc_map step_digests; /* by offset, of each tensor in it that an optimizer reported */
    rc_map step_labels;  /* likewise */
    struct {
        uint64_t key, step, digest, offset, layout;
    } lent;         /* the view that was first given out since the last write, if `key` */
    bool blank;     /* allocated, and not known to be filled */
    bool was_blank; /* at any time, so it may still have holes */
    bool unread;    /* a kernel's result that nothing has read */
    bool trained;   /* changed since it was set up */
    bool redrawn;   /* a draw has replaced it since an optimizer reported it */
    bool evaluated; /* it comes from a model's forward pass, whatever the weights */
    bool inspected; /* its last value is an outcome */
} rc_history;

/* What a NaN or an infinity in a buffer would come from: see non_finite.c. */
typedef struct rc_lineage {
    bool constant; /* it may hold an infinity that the program asked for */
    bool faulty;   /* a sketch shows that a kernel wrote a NaN, or any other infinity */
    bool computed; /* a kernel has written it */
    bool gradient; /* it comes from a backward pass */
    bool filled;   /* by a generated kernel, which leaves no holes in its results */
} rc_lineage;

typedef struct rc_buffer {
    rc_history history;
    rc_lineage lineage;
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

/* Appends the writes that a read depends on, and if the program `uses` them marks them as read. Returns the
 * set of their kinds, as bits. */
unsigned rc_buffer_read(rc_buffer *buffer, const rc_slot *slot, const rc_operand *operand, uint32_t process,
                        bool uses, rc_refs *writers);

/* Adds a write, and drops those that it hides. `dense` says that it fills all of its range. */
void rc_buffer_write(rc_buffer *buffer, const rc_write *write, bool dense);

#endif
