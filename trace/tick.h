/* What a guest says about time under `record --time`. Like the rest of a ring, it is never stored. */
#ifndef RC_TRACE_TICK_H
#define RC_TRACE_TICK_H

#include <stdint.h>

#define RC_TICK_VARIABLE "REPROCHECK_TIME" /* "1" to have ticks sent */

/* What a thread is known to be doing, whatever kernels it runs. The front ends repeat these numbers. */
typedef enum rc_span {
    RC_SPAN_NONE,
    RC_SPAN_DATA,       /* it fetches a batch */
    RC_SPAN_BACKWARD,   /* it runs a backward pass, or waits for the thread that does */
    RC_SPAN_COLLECTIVE, /* it waits for other ranks */
    RC_SPAN_PAUSE,      /* it compiles or autotunes */
    RC_SPAN_DEVICE,     /* it waits for a device */
    RC_SPAN_COUNT
} rc_span;

typedef enum rc_tick_kind {
    RC_TICK_EVENT, /* belongs to the next record, which is an event */
    RC_TICK_SPAN,  /* the thread is in `span` from now on */
    RC_TICK_STALL  /* a stream waited for another, between `stamps` */
} rc_tick_kind;

/* All times are nanoseconds. */
typedef struct rc_tick {
    uint64_t now;
    uint64_t own;      /* the recorder's, on this thread, since its last tick */
    uint64_t duration; /* of the kernel on the host, without the recorder's time */
    /* Tickets for the device's clock before and after, or 0. The collector replaces each with its reading. */
    uint64_t stamps[2];
    /* How long all of the process's threads have had a processor, and have queued for one. */
    uint64_t running, queueing;
    uint64_t probe; /* how long a fixed piece of work took lately */
    uint32_t thread;
    uint8_t kind, span;
    uint16_t drained; /* the kernel waited for its device */
} rc_tick;

#endif
