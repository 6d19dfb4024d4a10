/* The driver calls that the recorder listens to. Each file that handles a family of them has a table.
 * cupti/functions.c has the one for loading code, and cupti/inject.c lists them all. */
#ifndef RC_HOOKS_HOOKS_H
#define RC_HOOKS_HOOKS_H

#include <cupti.h>
#include <stdbool.h>

/* One of the program's calls. What it points to lasts only for one callback. */
typedef struct rc_driver_call {
    const struct rc_hook *hook;
    const void
        *parameters; /* its struct from generated_cuda_meta.h; a per-thread twin's has the same layout */
    const char *name;
    const char *symbol; /* of the kernel that it launches, or NULL */
    CUcontext context;
    bool per_thread; /* stream 0 means this thread's own */
    bool succeeded;  /* at its exit */
    void *state;     /* passed from `enter` to `exit` */
} rc_driver_call;

/* A table ends with the id 0. */
typedef struct rc_hook {
    CUpti_CallbackId id, per_thread_id;
    void (*enter)(rc_driver_call *call);
    void (*exit)(rc_driver_call *call);
    const void *detail;
    bool launches; /* one kernel, so CUPTI's `symbolName` is valid */
    bool waits;    /* for the device, and does nothing else */
} rc_hook;

#define RC_ID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define RC_PLAIN(name) RC_ID(name), 0
#define RC_PTSZ(name) RC_ID(name), RC_ID(name##_ptsz)
#define RC_PTDS(name) RC_ID(name), RC_ID(name##_ptds)

extern const rc_hook rc_launch_hooks[], rc_transfer_hooks[], rc_memory_hooks[], rc_function_hooks[],
    rc_graph_hooks[], rc_host_visible_hooks[];

#endif
