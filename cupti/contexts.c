#include "cupti/contexts.h"

#include "base/clock.h"
#include "cupti/digest/job.h"
#include "record/guest/timer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCKS_PER_MULTIPROCESSOR = 8, /* to fill the device; past that, each block takes more chunks */
    PATIENCE_SECONDS = 10,     /* with no digest finishing, so that a stuck stream cannot hang the recorder */
    WAIT_NANOSECONDS = 100000, /* short, since the program's own thread is waiting */
    WAITS_BETWEEN_CHECKS = 100 /* for work that has failed, whose digests will never come */
};

extern const char rc_digest_ptx[], rc_sketching_ptx[];

static _Atomic(rc_context *) contexts;
static void (*exit_function)(void);
static bool has_sketches;
static atomic_bool are_watched;

void rc_contexts_allow_sketches(void)
{
    has_sketches = true;
}

void rc_contexts_at_exit(void (*function)(void))
{
    exit_function = function;
}

/* Handlers run in reverse order, and by now the driver has registered its own. */
static void register_exit(void)
{
    if (exit_function)
        atexit(exit_function);
}

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    return RC_DRIVER_DID(cuDeviceGetAttribute, &value, which, device) ? value : 0;
}

static void describe(rc_context *context)
{
    char name[128] = "", text[192];
    int version = 0, multiprocessors = attribute(context->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    context->block_limit = BLOCKS_PER_MULTIPROCESSOR * (multiprocessors > 0 ? multiprocessors : 1);
    context->shares_managed = attribute(context->device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    context->reaches_pageable = attribute(context->device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
    (void)RC_DRIVER(cuDeviceGetName, name, sizeof name - 1, context->device);
    snprintf(text, sizeof text, "%s (sm_%d%d, %d multiprocessors)", name,
             attribute(context->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
             attribute(context->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), multiprocessors);
    rc_fact_set("gpu", text);
    (void)RC_DRIVER(cuDriverGetVersion, &version);
    snprintf(text, sizeof text, "%d.%d", version / 1000, version % 1000 / 10);
    rc_fact_set("cuda.driver", text);
}

CUresult rc_context_pin(const rc_pending_digests *tickets, CUdeviceptr *address)
{
    void *arena = rc_pending_digests_arena(tickets);
    CUresult result = RC_DRIVER(cuMemHostRegister_v2, arena, rc_pending_digests_arena_bytes(tickets),
                                CU_MEMHOSTREGISTER_DEVICEMAP);
    return result ? result : RC_DRIVER(cuMemHostGetDevicePointer_v2, address, arena, 0);
}

static CUresult set_up(rc_context *context)
{
    CUmodule module;
    CUfunction kernel = NULL;
    CUresult result = RC_DRIVER(cuCtxGetDevice, &context->device);
    if (!result) {
        describe(context);
        result = RC_DRIVER(cuModuleLoadData, &module, has_sketches ? rc_sketching_ptx : rc_digest_ptx);
    }
    if (!result)
        result = RC_DRIVER(cuModuleGetFunction, &kernel, module, "reprocheck_digest");
    if (!result)
        result = RC_DRIVER(cuModuleGetFunction, &context->stage_kernel, module, "reprocheck_stage");
    if (!result && has_sketches)
        result = RC_DRIVER(cuModuleGetFunction, &context->sketch_kernel, module, "reprocheck_sketch");
    if (!result && rc_timer_is_on())
        result = RC_DRIVER(cuModuleGetFunction, &context->stamp_kernel, module, "reprocheck_stamp");
    if (!result)
        result = RC_DRIVER(cuStreamCreate, &context->probe, CU_STREAM_NON_BLOCKING);
    if (!result)
        result = RC_DRIVER(cuModuleGetGlobal_v2, &context->accumulators, NULL, module, "rc_accumulators");
    if (!result)
        result = RC_DRIVER(cuModuleGetGlobal_v2, &context->tables, NULL, module, "rc_tables");
    if (!result)
        result = RC_DRIVER(cuModuleGetGlobal_v2, &context->graph_slots, NULL, module, "rc_graph_slots");
    if (!result && !(context->tickets = rc_pending_digests_new(RC_JOB_ARENA_WORDS, has_sketches, NULL)))
        result = CUDA_ERROR_OUT_OF_MEMORY;
    if (!result)
        result = rc_context_pin(context->tickets, &context->arena);
    if (!result)
        context->kernel = kernel;
    return result;
}

static rc_context *find(CUcontext handle, unsigned long long id)
{
    rc_context *context = contexts;
    while (context && (context->handle != handle || context->id != id || context->dead))
        context = context->next;
    return context;
}

static rc_context *add(CUcontext handle, unsigned long long id)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    rc_context *context = find(handle, id);
    if (!context && (context = malloc(sizeof *context))) {
        *context =
            (rc_context){.handle = handle, .id = id, .setup = PTHREAD_MUTEX_INITIALIZER, .next = contexts};
        contexts = context;
    }
    pthread_mutex_unlock(&lock);
    return context;
}

void rc_contexts_set_watched(bool watched)
{
    are_watched = watched;
}

rc_context *rc_context_if_known(CUcontext handle)
{
    rc_context *context = are_watched ? contexts : NULL;
    while (context && (context->handle != handle || context->dead || !context->kernel))
        context = context->next;
    return context;
}

rc_context *rc_context_get(CUcontext handle)
{
    static pthread_once_t exit_once = PTHREAD_ONCE_INIT;
    unsigned long long id;
    if (rc_context_if_known(handle))
        return rc_context_if_known(handle);
    if (!handle || !RC_DRIVER_DID(cuCtxGetId, handle, &id))
        return NULL;
    rc_context *context = find(handle, id);
    context = context ? context : add(handle, id);
    if (!context || context->kernel)
        return context;

    pthread_mutex_lock(&context->setup);
    if (!context->kernel && !context->failed[rc_here.in_callback]) {
        CUstreamCaptureMode mode = rc_driver_relax_capture();
        CUresult result = set_up(context);
        rc_driver_restore_capture(mode);
        /* What fails in a callback may yet work outside one. */
        context->failed[rc_here.in_callback] = result != CUDA_SUCCESS;
        if (result)
            rc_driver_warn("cannot set up the digest kernel on GPU %d: %s. Its results are not recorded; "
                           "see `reprocheck doctor --gpu`",
                           context->device, rc_driver_error_name(result));
        pthread_once(&exit_once, register_exit);
    }
    pthread_mutex_unlock(&context->setup);
    return context->kernel ? context : NULL;
}

void rc_context_end(CUcontext handle)
{
    for (rc_context *context = contexts; context; context = context->next)
        if (context->handle == handle && !atomic_exchange(&context->dead, true) && context->kernel)
            rc_pending_digests_abandon(context->tickets);
}

static CUresult query(const rc_context *context)
{
    unsigned long long id;
    CUresult result = RC_DRIVER(cuCtxGetId, context->handle, &id);
    if (!result && id != context->id)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    if (!result && !(result = RC_DRIVER(cuCtxPushCurrent_v2, context->handle))) {
        CUstreamCaptureMode mode = rc_driver_relax_capture();
        CUcontext popped;
        result = RC_DRIVER(cuStreamQuery, context->probe);
        rc_driver_restore_capture(mode);
        (void)RC_DRIVER(cuCtxPopCurrent_v2, &popped);
    }
    return result;
}

bool rc_contexts_ping(void)
{
    for (const rc_context *context = contexts; context; context = context->next)
        if (context->kernel && !context->dead && query(context) == CUDA_SUCCESS)
            return true;
    return false;
}

static bool has_failed(const rc_context *context)
{
    CUresult result = query(context);
    return result && result != CUDA_ERROR_NOT_READY && result != CUDA_ERROR_NOT_PERMITTED;
}

static void abandon_failed(uint64_t first, uint64_t last)
{
    for (rc_context *context = contexts; context; context = context->next)
        if (context->kernel && rc_pending_digests_are_pending(context->tickets, first, last) &&
            has_failed(context))
            rc_pending_digests_abandon(context->tickets);
}

bool rc_contexts_wait(uint64_t first, uint64_t last)
{
    uint64_t finished = rc_pending_digests_forward();
    double deadline = rc_clock_seconds() + PATIENCE_SECONDS;
    for (unsigned waits = 0; rc_pending_digests_are_pending(NULL, first, last); waits++) {
        if (rc_clock_seconds() > deadline)
            return false;
        if (waits % WAITS_BETWEEN_CHECKS == 0)
            abandon_failed(first, last);
        nanosleep(&(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, NULL);
        uint64_t before = finished;
        if ((finished = rc_pending_digests_forward()) != before)
            deadline = rc_clock_seconds() + PATIENCE_SECONDS;
    }
    return true;
}
