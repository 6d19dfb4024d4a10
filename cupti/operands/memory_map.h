/* The memory that the driver has given the program. One read outside it would kill the program's context,
 * so every digest is checked against this table, and memory is not released while one may still read it. */
#ifndef RC_OPERANDS_MEMORY_MAP_H
#define RC_OPERANDS_MEMORY_MAP_H

#include "cupti/contexts.h"

typedef enum rc_area_kind {
    RC_AREA_DEVICE,  /* readable in its context */
    RC_AREA_POOLED,  /* readable on the devices in `access` */
    RC_AREA_MAPPED,  /* likewise; one mapping of a reservation, which may have holes */
    RC_AREA_MANAGED, /* readable everywhere, and by the host, like the next two */
    RC_AREA_PINNED,
    RC_AREA_REGISTERED /* the program's own memory */
} rc_area_kind;

typedef struct rc_area {
    uint64_t address, size;
    rc_area_kind kind;
    CUcontext context; /* that it dies with, or NULL */
    uint64_t access;   /* a bit for each device */
    bool variable;     /* of a module, so it starts with a value */
    bool exposed;      /* the program means kernels and the host to share it */
    bool doubtful;     /* it was digested on the strength of a pointer that may be stale */
    int home; /* 1 + the device whose memory is mapped here, -1 for another process's or a multicast, or 0 */
    uint64_t serial;   /* given by rc_area_add, since an address is used again */
    uint64_t last_job; /* that reads it */
} rc_area;

static inline bool rc_area_is_host_visible(const rc_area *area)
{
    return area->kind >= RC_AREA_MANAGED;
}

/* Others may write it at any moment, and a multicast address must not be read at all. */
static inline bool rc_area_is_foreign(const rc_area *area, const rc_context *context)
{
    return area->home && area->home != 1 + context->device;
}

/* False if memory ran out. It replaces any area that it overlaps. */
bool rc_area_add(const rc_area *area);

bool rc_area_find(uint64_t address, rc_area *found);

/* The first area that ends after `address`. */
bool rc_area_find_next(uint64_t address, rc_area *found);

/* Takes out the area that starts at `address`. On return, no new digest of it can be launched. */
bool rc_area_remove(uint64_t address, rc_area *removed);

void rc_area_set_access(uint64_t address, uint64_t size, int device, bool readable);
void rc_area_mark(uint64_t address, bool exposed, bool doubtful);

/* Whether all of a range is in areas that kernels of this context can read. If so, and `job` is not 0,
 * notes that this job reads them. */
bool rc_area_are_readable(uint64_t address, uint64_t size, const rc_context *context, uint64_t job);

/* Held from the check of a digest's views until it is launched. Many threads may hold it. */
void rc_area_hold(void);
void rc_area_release(void);

/* Whether the processor can read the byte at an address, which is tried without a fault. */
bool rc_area_host_can_read(uint64_t address);

/* Asks the driver what lies at an address, and sets `kind` and `access`. False if it is nothing that a
 * kernel could read through that address. */
bool rc_area_ask_driver(uint64_t address, rc_area *area);

#endif
