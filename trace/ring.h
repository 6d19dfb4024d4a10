/* How a guest talks to its collector. Nothing here is stored, so it may change with any release.
 *
 * Each process makes one file in the folder that RC_RING_FOLDER_VARIABLE names, and appends a stream of
 * records to the ring in it. It holds a lock on the file for as long as it lives, and the collector holds
 * one on RC_RING_COLLECTOR_FILE, so each can tell when the other has gone. */
#ifndef RC_TRACE_RING_H
#define RC_TRACE_RING_H

#include "trace/event.h"

#include <stdatomic.h>

#define RC_RING_FOLDER_VARIABLE "REPROCHECK_RINGS"
#define RC_RING_COMPILING_VARIABLE                                                                           \
    "REPROCHECK_COMPILING" /* set for a compiler's children, which need no ring */
#define RC_RING_LEVEL_VARIABLE "REPROCHECK_LEVEL"
#define RC_RING_MEASURE_VARIABLE "REPROCHECK_MEASURE" /* "1" to have sketches sent */
#define RC_RING_REREAD_VARIABLE "REPROCHECK_REREAD"   /* "1" to have no digest inherited */
#define RC_RING_WINDOW_VARIABLE "REPROCHECK_WINDOW"   /* "FROM:TO" in the steps of a process, or "" for all */
#define RC_RING_COLLECTOR_FILE "collector"
#define RC_RING_SUFFIX ".ring"
#define RC_RING_LOST_SUFFIX ".lost" /* an empty file, from a process that could not make its ring */

/* Lines that processes without a ring append: "s" and the path of a source that ran, or "d" and that of a
 * file that was read. */
#define RC_RING_INPUTS_FILE "inputs"

/* An empty file, made by the collector. A guest that can create no file, for want of descriptors or inodes,
 * renames this one to say that it is lost. */
#define RC_RING_SPARE_FILE "spare"

/* Likewise, made by another collector that runs inside the command, and takes the records of what it starts.
 */
#define RC_RING_NESTED_FILE "nested"

#define RC_RING_MAGIC 0x31676e6972637200U /* "\0rcring1" in memory */
#define RC_RING_BYTES (1U << 20)    /* of shared memory for each process, which waits if its ring is full */
#define RC_RING_SMALLEST (1U << 14) /* where that finds no room, as in a container's /dev/shm */
#define RC_RING_RECORD_LIMIT (1U << 30)   /* the collector holds a whole record; a larger size is damage */
#define RC_RING_RECENT_TICKETS (1U << 17) /* whose digests both ends remember */
#define RC_RING_IN_FLIGHT 16              /* threads with a slot of their own; further ones share */

/* The operator that one thread is in, for the report after a crash. */
typedef struct rc_in_flight {
    char kernel[96]; /* "" between operators */
    char place[160];
} rc_in_flight;

typedef struct rc_ring {
    uint64_t magic;
    uint64_t capacity; /* a power of two */
    uint64_t id;
    uint64_t parent;    /* the id of the process that forked this one, or 0 */
    uint64_t inherited; /* buffers up to this serial came from that parent */
    int64_t pid;
    _Atomic uint32_t closed; /* by the collector: it reads no more */
    _Atomic uint32_t broken; /* by the guest: it has lost records */
    /* Each on its own cache line, so that the guest and the collector do not contend for one. */
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
    _Alignas(64) rc_in_flight in_flight[RC_RING_IN_FLIGHT];
    uint8_t data[];
} rc_ring;

typedef enum rc_record_type {
    RC_RECORD_SITE,    /* its 64-bit key, then its encoding */
    RC_RECORD_EVENT,   /* rc_record_event, its operands, its scalars, and an rc_sketch for some operands */
    RC_RECORD_FREE,    /* a buffer's serial */
    RC_RECORD_DIGESTS, /* the first ticket, then a digest for it and each one after */
    RC_RECORD_CODE,    /* its identity, then its bytes */
    RC_RECORD_FACT,    /* two strings */
    RC_RECORD_UNSEEN,  /* a string */
    RC_RECORD_TICK,    /* rc_tick */
    RC_RECORD_FILE,    /* an rc_file_use in one byte, then its absolute path */
    RC_RECORD_SKETCH,  /* a ticket, then its rc_sketch. It comes before that ticket's digest */
    RC_RECORD_END
} rc_record_type;

typedef enum rc_file_use {
    RC_USE_READ,
    RC_USE_WRITE,
    RC_USE_RUN /* as source code */
} rc_file_use;

typedef struct rc_record_header {
    uint32_t type;
    uint32_t size; /* of what follows */
} rc_record_header;

typedef struct rc_record_event {
    uint64_t site; /* its key */
    uint32_t thread, drew;
    rc_draw draw;
} rc_record_event;

typedef struct rc_record_operand {
    uint64_t buffer, offset, digest;
    uint32_t sight;
    uint16_t has_sketch;
    uint16_t is_inherited; /* if it is pending too, its ticket is an earlier operand's */
} rc_record_operand;

#endif
