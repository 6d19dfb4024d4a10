/* Stream-ordered allocation. Memory is usable only between its allocation and its free in stream order, and a
 * stream gets back at once the address that it last freed, if the size is the same. */
#include "driver.h"

struct CUmemPoolHandle_st {
    int device;
    uint64_t last_freed;
};

static CUmemoryPool create_pool(int device)
{
    CUmemoryPool pool = sim_object_create(SIM_POOL, sizeof *pool);
    pool->device = device;
    return pool;
}

static CUmemoryPool default_pool(int device)
{
    static CUmemoryPool pools[SIM_MOST_DEVICES];
    return pools[device] = pools[device] ? pools[device] : create_pool(device);
}

static struct sim_region *region_of(const struct sim_work *work)
{
    struct sim_region *region = sim_region_find(work->action->word.address);
    return region && region->id == work->action->word.value ? region : NULL;
}

static enum sim_outcome run_allocation(struct sim_work *work)
{
    struct sim_region *region = region_of(work);
    if (region) {
        region->dormant = false;
        sim_scribble(region->span.host, region->span.size);
    }
    return SIM_FINISHED;
}

static enum sim_outcome run_free(struct sim_work *work)
{
    struct sim_region *region = region_of(work);
    if (region)
        region->dormant = true;
    if (region && !region->in_graph && --region->uses == 0)
        sim_region_destroy(region);
    return SIM_FINISHED;
}

static void submit(CUstream stream, enum sim_outcome (*run)(struct sim_work *),
                   const struct sim_region *region)
{
    struct sim_action *action = sim_action_create(run, 0);
    action->type = run == run_free ? CU_GRAPH_NODE_TYPE_MEM_FREE : CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    action->word.address = region->span.address;
    action->word.value = region->id;
    sim_stream_submit(stream, action);
}

static CUresult allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    SIM_TRY(sim_stream_prepare(&stream));
    SIM_TRY(SIM_ANSWER(address, 0));
    if (!size)
        return CUDA_SUCCESS;
    pool = pool ? pool : default_pool(stream->context->device);
    struct sim_region *region = sim_region_find(pool->last_freed);
    if (!region || region->freed_on != stream->id || region->span.size != size || region->in_graph ||
        stream->capture) {
        region = sim_region_allocate(SIM_POOLED, size, stream->context);
        SIM_REQUIRE(region, OUT_OF_MEMORY);
        region->context = NULL;
        region->owner = pool;
        region->device = pool->device;
        region->access[pool->device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        region->dormant = true;
        region->in_graph = stream->capture != NULL;
    }
    region->uses++;
    region->freed_on = 0;
    submit(stream, run_allocation, region);
    return SIM_ANSWER(address, region->span.address);
}

SIM_API(cuMemAllocAsync, SIM_PLAIN)
{
    return allocate(call->dptr, call->bytesize, NULL, call->hStream);
}

SIM_API(cuMemAllocFromPoolAsync, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_POOL, call->pool), INVALID_VALUE);
    return allocate(call->dptr, call->bytesize, call->pool, call->hStream);
}

SIM_API(cuMemFreeAsync, SIM_PLAIN)
{
    CUstream stream = call->hStream;
    SIM_TRY(sim_stream_prepare(&stream));
    if (!call->dptr)
        return CUDA_SUCCESS;
    struct sim_region *region = sim_region_find(call->dptr);
    SIM_REQUIRE(region && region->span.address == call->dptr &&
                    (region->in_graph || (!region->freed_on && !stream->capture)),
                INVALID_VALUE);
    SIM_REQUIRE(region->kind == SIM_POOLED || (region->kind == SIM_DEVICE && !region->owner), INVALID_VALUE);
    region->freed_on = stream->id;
    if (region->kind == SIM_POOLED)
        ((CUmemoryPool)region->owner)->last_freed = call->dptr;
    else
        region->uses = 1;
    submit(stream, run_free, region);
    return CUDA_SUCCESS;
}

SIM_API(cuDeviceGetDefaultMemPool, SIM_PLAIN)
{
    SIM_TRY(sim_device_check(call->dev));
    return SIM_ANSWER(call->pool_out, default_pool(call->dev));
}

SIM_API(cuMemPoolCreate, SIM_PLAIN)
{
    SIM_REQUIRE(call->poolProps && call->poolProps->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
                INVALID_VALUE);
    SIM_TRY(sim_device_check(call->poolProps->location.id));
    return SIM_ANSWER(call->pool, create_pool(call->poolProps->location.id));
}

SIM_API(cuMemPoolDestroy, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_POOL, call->pool) && call->pool != default_pool(call->pool->device),
                INVALID_VALUE);
    sim_object_destroy(SIM_POOL, call->pool);
    return CUDA_SUCCESS;
}

SIM_API(cuMemPoolSetAttribute, SIM_PLAIN)
{
    return sim_object_exists(SIM_POOL, call->pool) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

SIM_API(cuMemPoolTrimTo, SIM_PLAIN)
{
    return sim_object_exists(SIM_POOL, call->pool) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
