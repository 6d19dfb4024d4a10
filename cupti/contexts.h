/* What the recorder keeps in each of the program's contexts: the digest kernel and its arena. */
#ifndef RC_CUPTI_CONTEXTS_H
#define RC_CUPTI_CONTEXTS_H

#include "cupti/digest/pending_digests.h"
#include "cupti/driver.h"

#include <pthread.h>
#include <stdatomic.h>

/* Never freed. */
typedef struct rc_context {
    CUcontext handle;
    unsigned long long id; /* a handle can be used again; an id is not */
    CUdevice device;
    uint32_t block_limit;       /* for one view: enough to fill the device */
    bool shares_managed;        /* the host may touch managed memory while kernels run */
    bool reaches_pageable;      /* kernels may use memory from malloc */
    _Atomic(CUfunction) kernel; /* NULL until all of this is set up */
    CUfunction stage_kernel;
    CUfunction sketch_kernel; /* only with --measure */
    CUfunction stamp_kernel;  /* only with --time */
    CUstream probe;           /* always idle: asking about it shows whether the context has failed */
    rc_pending_digests *tickets;
    CUdeviceptr arena, accumulators, tables, graph_slots; /* the last three are the kernel's variables */
    atomic_bool dead, stuck;

    pthread_mutex_t setup;
    bool failed[2]; /* outside a callback, and inside one */
    struct rc_context *next;
} rc_context;

/* Lets the contexts that are set up from now on compute sketches, which takes more pinned memory. */
void rc_contexts_allow_sketches(void);

/* Whether CUPTI reports the end of each context and stream, so that a handle is enough to know one by. */
void rc_contexts_set_watched(bool watched);

/* One that is set up, if they are watched. Otherwise NULL. Calls no driver function. */
rc_context *rc_context_if_known(CUcontext handle);

/* `handle` must be current. Sets it up on first use, which may wait for the device. NULL if that fails. */
rc_context *rc_context_get(CUcontext handle);

/* Lets the current context's kernels write to an arena, and gives its address there. */
CUresult rc_context_pin(const rc_pending_digests *tickets, CUdeviceptr *address);

/* Calls no driver function. */
void rc_context_end(CUcontext handle);

/* Runs `function` at exit(), before the driver shuts down, if any context was set up. */
void rc_contexts_at_exit(void (*function)(void));

/* Queries an idle stream, which changes nothing but raises a callback. False if no context is left for it. */
bool rc_contexts_ping(void);

/* Waits for the digest jobs from `first` to `last`, inclusive. Gives up on a context that has failed, and
 * returns false when no job has finished for some seconds. */
bool rc_contexts_wait(uint64_t first, uint64_t last);

#endif
