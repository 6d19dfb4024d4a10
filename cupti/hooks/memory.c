#include "cupti/hooks/memory.h"

#include "cupti/hooks/hooks.h"
#include "cupti/hooks/host_visible.h"
#include "cupti/operands/buffers.h"
#include "record/guest/allocations.h"
#include "trace/map.h"

static void remove_area(uint64_t address, bool in_stream_order, bool may_call_driver)
{
    rc_holder holder;
    if (!rc_area_find(address, &holder.area) || holder.area.address != address)
        return;
    rc_host_visible_end_area(&holder.area, may_call_driver);
    if (!rc_area_remove(address, &holder.area))
        return;
    /* The program has ordered the release after its own uses, and so after their digests; but it knows
     * nothing of digests that a stale pointer caused. */
    const rc_area *gone = &holder.area;
    if (may_call_driver && gone->last_job && (gone->doubtful || !in_stream_order))
        rc_contexts_wait(gone->doubtful ? 1 : gone->last_job, gone->last_job);
    bool declared = rc_allocation_find((const void *)address, &holder.allocation);
    rc_allocation_remove_range((const void *)address, gone->size);
    if (declared)
        rc_buffers_forget(holder.allocation.buffer);
}

static void add_area(rc_area area, CUcontext current)
{
    /* Setting up may wait for the device, which is safest before the program has given it work. */
    const rc_context *context = rc_context_get(current);
    if (!area.size || !rc_area_add(&area))
        return;
    bool on_host = area.kind == RC_AREA_PINNED || area.kind == RC_AREA_REGISTERED;
    rc_allocation_remove_range((const void *)area.address, area.size);
    rc_allocation_add((const void *)area.address, area.size,
                      on_host ? RC_HOST : RC_CUDA(context ? context->device : 0));

    rc_holder holder;
    bool fresh = area.kind == RC_AREA_PINNED ||
                 (area.kind == RC_AREA_MANAGED && !area.variable && context && context->shares_managed);
    if (fresh && rc_holder_find(area.address, &holder))
        rc_buffers_keep_leftovers(&holder);
}

static void add(const rc_driver_call *call, rc_area_kind kind, uint64_t address, uint64_t size, bool exposed)
{
    add_area((rc_area){.address = address,
                       .size = size,
                       .kind = kind,
                       .context = call->context,
                       .access = UINT64_MAX,
                       .exposed = exposed},
             call->context);
}

void rc_memory_add_variable(CUdeviceptr address, size_t size, CUcontext context)
{
    rc_area area;
    if (rc_area_find(address, &area))
        return;
    bool managed = rc_area_ask_driver(address, &area) && area.kind == RC_AREA_MANAGED;
    add_area((rc_area){.address = address,
                       .size = size,
                       .kind = managed ? RC_AREA_MANAGED : RC_AREA_DEVICE,
                       .context = context,
                       .access = UINT64_MAX,
                       .variable = true,
                       .exposed = managed},
             context);
}

void rc_memory_remove_variables(void)
{
    for (rc_area next = {0}; rc_area_find_next(next.address + next.size, &next);)
        if (next.variable)
            remove_area(next.address, false, true);
}

void rc_memory_end_context(CUcontext context)
{
    for (rc_area next = {0}; rc_area_find_next(next.address + next.size, &next);)
        if (next.context == context)
            remove_area(next.address, false, false);
}

static void exit_allocate(rc_driver_call *call)
{
    const cuMemAlloc_v2_params *asked = call->parameters;
    if (call->succeeded)
        add(call, RC_AREA_DEVICE, *asked->dptr, asked->bytesize, false);
}

static void exit_allocate_pitch(rc_driver_call *call)
{
    const cuMemAllocPitch_v2_params *asked = call->parameters;
    if (call->succeeded)
        add(call, RC_AREA_DEVICE, *asked->dptr, *asked->pPitch * asked->Height, false);
}

static void exit_allocate_managed(rc_driver_call *call)
{
    const cuMemAllocManaged_params *asked = call->parameters;
    if (call->succeeded)
        add(call, RC_AREA_MANAGED, *asked->dptr, asked->bytesize, true);
}

static void exit_allocate_host(rc_driver_call *call)
{
    const cuMemAllocHost_v2_params *asked = call->parameters;
    if (call->succeeded)
        add(call, RC_AREA_PINNED, (uintptr_t)*asked->pp, asked->bytesize, false);
}

static void exit_host_allocate(rc_driver_call *call)
{
    const cuMemHostAlloc_params *asked = call->parameters;
    if (call->succeeded)
        add(call, RC_AREA_PINNED, (uintptr_t)*asked->pp, asked->bytesize,
            asked->Flags & CU_MEMHOSTALLOC_DEVICEMAP);
}

/* On some systems kernels reach registered memory at another address. Then it is not followed. */
static void exit_register(rc_driver_call *call)
{
    const cuMemHostRegister_v2_params *asked = call->parameters;
    rc_area seen;
    if (call->succeeded && !(asked->Flags & CU_MEMHOSTREGISTER_IOMEMORY) &&
        rc_area_ask_driver((uintptr_t)asked->p, &seen))
        add(call, RC_AREA_REGISTERED, (uintptr_t)asked->p, asked->bytesize,
            asked->Flags & CU_MEMHOSTREGISTER_DEVICEMAP);
}

static void exit_device_pointer(rc_driver_call *call)
{
    const cuMemHostGetDevicePointer_v2_params *asked = call->parameters;
    if (call->succeeded && *asked->pdptr == (uintptr_t)asked->p)
        rc_area_mark(*asked->pdptr, true, false);
    else if (call->succeeded)
        rc_unseen_add("host memory that kernels reach at another address");
}

/* Memory that a capture allocates exists only while its graph runs. */
static void add_pooled(const rc_driver_call *call, uint64_t address, uint64_t size, CUstream handle)
{
    rc_stream stream = rc_stream_open(rc_stream_name(handle, call->per_thread), -1);
    rc_area area = {.address = address, .size = size};
    if (stream.context && rc_area_ask_driver(address, &area) && area.kind == RC_AREA_POOLED)
        add_area(area, stream.context->handle);
    rc_stream_close(&stream);
}

static void exit_allocate_async(rc_driver_call *call)
{
    const cuMemAllocAsync_params *asked = call->parameters;
    if (call->succeeded)
        add_pooled(call, *asked->dptr, asked->bytesize, asked->hStream);
}

static void exit_allocate_from_pool(rc_driver_call *call)
{
    const cuMemAllocFromPoolAsync_params *asked = call->parameters;
    if (call->succeeded)
        add_pooled(call, *asked->dptr, asked->bytesize, asked->hStream);
}

static void exit_open_shared(rc_driver_call *call)
{
    const cuIpcOpenMemHandle_v2_params *asked = call->parameters;
    CUdeviceptr base;
    size_t size;
    if (call->succeeded && RC_DRIVER_DID(cuMemGetAddressRange_v2, &base, &size, *asked->pdptr))
        add_area((rc_area){.address = *asked->pdptr,
                           .size = base + size - *asked->pdptr,
                           .kind = RC_AREA_DEVICE,
                           .context = call->context,
                           .access = UINT64_MAX,
                           .home = -1},
                 call->context);
}

static void exit_external(rc_driver_call *call)
{
    const cuExternalMemoryGetMappedBuffer_params *asked = call->parameters;
    if (call->succeeded)
        add(call, RC_AREA_DEVICE, *asked->devPtr, asked->bufferDesc->size, false);
}

static pthread_mutex_t homes_lock = PTHREAD_MUTEX_INITIALIZER;
static rc_map homes; /* by handle, of the memory that this process has created: 1 + its home */

static void set_home(CUmemGenericAllocationHandle handle, int home)
{
    pthread_mutex_lock(&homes_lock);
    uint64_t *entry = home < 0 ? NULL : rc_map_insert(&homes, handle);
    if (entry)
        *entry = 1 + (uint64_t)home;
    else
        rc_map_remove(&homes, handle);
    pthread_mutex_unlock(&homes_lock);
}

static void exit_create(rc_driver_call *call)
{
    const cuMemCreate_params *asked = call->parameters;
    if (call->succeeded)
        set_home(*asked->handle, asked->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE
                                     ? 1 + asked->prop->location.id
                                     : 0);
}

/* Both calls have their result first. Its number may be that of a handle which has been released. */
static void exit_create_foreign(rc_driver_call *call)
{
    if (call->succeeded)
        set_home(*((const cuMemImportFromShareableHandle_params *)call->parameters)->handle, -1);
}

static void exit_map(rc_driver_call *call)
{
    const cuMemMap_params *asked = call->parameters;
    if (!call->succeeded)
        return;
    pthread_mutex_lock(&homes_lock);
    int home = (int)rc_map_get(&homes, asked->handle) - 1;
    pthread_mutex_unlock(&homes_lock);
    add_area((rc_area){.address = asked->ptr, .size = asked->size, .kind = RC_AREA_MAPPED, .home = home},
             call->context);
}

/* Access is taken away before the call, and given after it. */
static void set_access(const rc_driver_call *call, bool readable)
{
    const cuMemSetAccess_params *asked = call->parameters;
    for (size_t i = 0; asked->desc && i < asked->count; i++) {
        const CUmemAccessDesc *access = &asked->desc[i];
        if (access->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
            (access->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) != readable)
            continue;
        rc_area_set_access(asked->ptr, asked->size, access->location.id, readable);
        if (!readable)
            rc_contexts_wait(1, rc_pending_digests_last_job());
    }
}

static void enter_set_access(rc_driver_call *call)
{
    set_access(call, false);
}

static void exit_set_access(rc_driver_call *call)
{
    if (call->succeeded)
        set_access(call, true);
}

/* Unmapping waits for nothing, and a digest follows the last use that the program knows of. */
static void enter_unmap(rc_driver_call *call)
{
    const cuMemUnmap_params *asked = call->parameters;
    for (rc_area next = {.address = asked->ptr};
         rc_area_find_next(next.address + next.size, &next) && next.address < asked->ptr + asked->size;) {
        rc_area_mark(next.address, false, true);
        remove_area(next.address, false, true);
    }
}

static void exit_global(rc_driver_call *call)
{
    const cuModuleGetGlobal_v2_params *asked = call->parameters; /* as for a library */
    if (call->succeeded && asked->dptr && asked->bytes)
        rc_memory_add_variable(*asked->dptr, *asked->bytes, call->context);
}

/* Every release has the address first. */
static uint64_t released_address(const rc_driver_call *call)
{
    uint64_t address;
    memcpy(&address, call->parameters, sizeof address);
    return address;
}

static void enter_free(rc_driver_call *call)
{
    remove_area(released_address(call), false, true);
}

static void enter_free_async(rc_driver_call *call)
{
    remove_area(released_address(call), true, true);
}

/* Work that is still queued would die with the context. */
static void enter_destroy_context(rc_driver_call *call)
{
    (void)call;
    rc_host_visible_end();
}

const rc_hook rc_memory_hooks[] = {
    {RC_PLAIN(cuMemAlloc_v2), .exit = exit_allocate},
    {RC_PLAIN(cuMemAllocPitch_v2), .exit = exit_allocate_pitch},
    {RC_PLAIN(cuMemAllocManaged), .exit = exit_allocate_managed},
    {RC_PLAIN(cuMemAllocHost_v2), .exit = exit_allocate_host},
    {RC_PLAIN(cuMemHostAlloc), .exit = exit_host_allocate},
    {271, .exit = exit_host_allocate}, /* cuMemHostAlloc_v2, which CUPTI 13.5 no longer names */
    {RC_PLAIN(cuMemHostRegister), .exit = exit_register},
    {RC_PLAIN(cuMemHostRegister_v2), .exit = exit_register},
    {RC_PLAIN(cuMemHostGetDevicePointer_v2), .exit = exit_device_pointer},
    {RC_PTSZ(cuMemAllocAsync), .exit = exit_allocate_async},
    {RC_PTSZ(cuMemAllocFromPoolAsync), .exit = exit_allocate_from_pool},
    {RC_PLAIN(cuIpcOpenMemHandle), .exit = exit_open_shared},
    {RC_PLAIN(cuIpcOpenMemHandle_v2), .exit = exit_open_shared},
    {RC_PLAIN(cuExternalMemoryGetMappedBuffer), .exit = exit_external},
    {RC_PLAIN(cuMemCreate), .exit = exit_create},
    {RC_PLAIN(cuMemImportFromShareableHandle), .exit = exit_create_foreign},
    {RC_PLAIN(cuMulticastCreate), .exit = exit_create_foreign},
    {RC_PLAIN(cuMemMap), .exit = exit_map},
    {RC_PLAIN(cuMemSetAccess), .enter = enter_set_access, .exit = exit_set_access},
    {RC_PLAIN(cuMemUnmap), .enter = enter_unmap},
    {RC_PLAIN(cuModuleGetGlobal_v2), .exit = exit_global},
    {RC_PLAIN(cuLibraryGetGlobal), .exit = exit_global},
    {RC_PLAIN(cuLibraryGetManaged), .exit = exit_global},
    {RC_PLAIN(cuMemFree_v2), .enter = enter_free},
    {RC_PLAIN(cuMemFreeHost), .enter = enter_free},
    {RC_PLAIN(cuMemHostUnregister), .enter = enter_free},
    {RC_PLAIN(cuIpcCloseMemHandle), .enter = enter_free},
    {RC_PTSZ(cuMemFreeAsync), .enter = enter_free_async},
    {RC_PLAIN(cuCtxDestroy_v2), .enter = enter_destroy_context},
    {RC_PLAIN(cuDevicePrimaryCtxRelease), .enter = enter_destroy_context},
    {RC_PLAIN(cuDevicePrimaryCtxRelease_v2), .enter = enter_destroy_context},
    {RC_PLAIN(cuDevicePrimaryCtxReset), .enter = enter_destroy_context},
    {RC_PLAIN(cuDevicePrimaryCtxReset_v2), .enter = enter_destroy_context},
    {0},
};
