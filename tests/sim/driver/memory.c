/* Device, managed and pinned allocations, and questions about pointers. */
#include "driver.h"

static CUresult allocate(enum sim_region_kind kind, size_t size, void *result)
{
    SIM_REQUIRE(result && size, INVALID_VALUE);
    struct sim_region *region = sim_region_allocate(kind, size, sim_context_current());
    SIM_REQUIRE(region, OUT_OF_MEMORY);
    memcpy(result, &region->span.address, sizeof(uint64_t));
    return CUDA_SUCCESS;
}

static CUresult release(uint64_t address, unsigned kinds)
{
    struct sim_region *region = sim_region_find(address);
    SIM_REQUIRE(region && region->span.address == address && kinds >> region->kind & 1 &&
                    (!region->owner || region->kind == SIM_POOLED),
                INVALID_VALUE);
    CUcontext context = region->context ? region->context : sim_context_current();
    if (context)
        sim_queue_drain(context);
    region = sim_region_find(address);
    if (region)
        sim_region_destroy(region);
    return context ? context->sticky_error : CUDA_SUCCESS;
}

SIM_API(cuMemAlloc_v2, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    return allocate(SIM_DEVICE, call->bytesize, call->dptr);
}

SIM_API(cuMemAllocPitch_v2, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    SIM_TRY(SIM_ANSWER(call->pPitch, sim_round_up(call->WidthInBytes, 512)));
    return allocate(SIM_DEVICE, *call->pPitch * call->Height, call->dptr);
}

SIM_API(cuMemAllocManaged, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    return allocate(SIM_MANAGED, call->bytesize, call->dptr);
}

SIM_API(cuMemAllocHost_v2, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    return allocate(SIM_PINNED, call->bytesize, call->pp);
}

SIM_API(cuMemHostAlloc, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    return allocate(SIM_PINNED, call->bytesize, call->pp);
}

SIM_API(cuMemHostRegister_v2, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    SIM_REQUIRE(call->p && call->bytesize, INVALID_VALUE);
    SIM_REQUIRE(!sim_regions_overlap((uintptr_t)call->p, call->bytesize), HOST_MEMORY_ALREADY_REGISTERED);
    sim_region_insert(SIM_REGISTERED, (struct sim_span){(uintptr_t)call->p, call->bytesize, call->p},
                      sim_context_current());
    return CUDA_SUCCESS;
}

SIM_API(cuMemFree_v2, SIM_UNSAFE)
{
    return call->dptr ? release(call->dptr, 1 << SIM_DEVICE | 1 << SIM_POOLED | 1 << SIM_MANAGED)
                      : CUDA_SUCCESS;
}

SIM_API(cuMemFreeHost, SIM_UNSAFE)
{
    return call->p ? release((uintptr_t)call->p, 1 << SIM_PINNED) : CUDA_SUCCESS;
}

SIM_API(cuMemHostUnregister, SIM_UNSAFE)
{
    SIM_REQUIRE(sim_region_find((uintptr_t)call->p), HOST_MEMORY_NOT_REGISTERED);
    return release((uintptr_t)call->p, 1 << SIM_REGISTERED);
}

SIM_API(cuMemHostGetDevicePointer_v2, SIM_IN_CONTEXT)
{
    const struct sim_region *region = sim_region_find((uintptr_t)call->p);
    SIM_REQUIRE(region && region->kind >= SIM_PINNED && !call->Flags, INVALID_VALUE);
    return SIM_ANSWER(call->pdptr, (uintptr_t)call->p);
}

SIM_API(cuMemGetInfo_v2, SIM_IN_CONTEXT)
{
    if (call->free)
        *call->free = sim_device_free_bytes(sim_context_current()->device);
    if (call->total)
        *call->total = sim_device_bytes();
    return CUDA_SUCCESS;
}

SIM_API(cuMemGetAddressRange_v2, SIM_IN_CONTEXT)
{
    const struct sim_region *region = sim_region_find(call->dptr);
    SIM_REQUIRE(region, NOT_FOUND);
    if (call->pbase)
        *call->pbase = region->span.address;
    if (call->psize)
        *call->psize = region->span.size;
    return CUDA_SUCCESS;
}

SIM_API(cuMemPrefetchAsync_v2, SIM_IN_CONTEXT)
{
    const struct sim_region *region = sim_region_find(call->devPtr);
    return region && region->kind == SIM_MANAGED ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult describe(uint64_t address, CUpointer_attribute attribute, void *answer)
{
    static const struct sim_region nothing = {.device = CU_DEVICE_INVALID};
    const struct sim_region *found = sim_region_find(address), *region = found ? found : &nothing;
    struct sim_span reservation = sim_reservation_find(address),
                    range = reservation.size ? reservation : region->span;
    CUcontext context = sim_context_current();
    unsigned access = !context ? 0
                      : sim_region_resolve(context, address, true).size
                          ? 3
                          : sim_region_resolve(context, address, false).size > 0;
#define ROW(name) [CU_POINTER_ATTRIBUTE_##name]
    const struct {
        uint64_t value, size;
    } answers[] = {
        ROW(CONTEXT) = {(uintptr_t)region->context, 8},
        ROW(MEMORY_TYPE) = {!found                       ? 0
                            : region->kind >= SIM_PINNED ? CU_MEMORYTYPE_HOST
                                                         : CU_MEMORYTYPE_DEVICE,
                            4},
        ROW(DEVICE_POINTER) = {found ? address : 0, 8},
        ROW(HOST_POINTER) = {region->kind >= SIM_MANAGED ? address : 0, 8},
        ROW(BUFFER_ID) = {region->id, 8},
        ROW(IS_MANAGED) = {region->kind == SIM_MANAGED, 4},
        ROW(DEVICE_ORDINAL) = {region->device, 4},
        ROW(RANGE_START_ADDR) = {range.address, 8},
        ROW(RANGE_SIZE) = {range.size, 8},
        ROW(MAPPED) = {found != NULL, 4},
        ROW(ACCESS_FLAGS) = {access, 4},
        ROW(MEMPOOL_HANDLE) = {region->kind == SIM_POOLED ? (uintptr_t)region->owner : 0, 8},
        ROW(MAPPING_SIZE) = {region->span.size, 8},
        ROW(MAPPING_BASE_ADDR) = {region->span.address, 8},
    };
    SIM_REQUIRE(answer && attribute < SIM_COUNT(answers) && answers[attribute].size, INVALID_VALUE);
    memcpy(answer, &answers[attribute].value, answers[attribute].size);
    return CUDA_SUCCESS;
}

SIM_API(cuPointerGetAttribute, SIM_PLAIN)
{
    SIM_REQUIRE(sim_region_find(call->ptr), INVALID_VALUE);
    return describe(call->ptr, call->attribute, call->data);
}

SIM_API(cuPointerGetAttributes, SIM_PLAIN)
{
    for (unsigned index = 0; index < call->numAttributes; index++)
        SIM_TRY(describe(call->ptr, call->attributes[index], call->data[index]));
    return CUDA_SUCCESS;
}

SIM_API(cuTensorMapEncodeTiled, SIM_PLAIN)
{
    uint64_t words[16] = {(uintptr_t)call->globalAddress, call->tensorRank};
    SIM_REQUIRE(call->tensorMap && (uintptr_t)call->tensorMap % 64 == 0 && words[0] % 16 == 0 &&
                    call->tensorRank >= 1 && call->tensorRank <= 5,
                INVALID_VALUE);
    for (unsigned axis = 0; axis < call->tensorRank; axis++) {
        words[2 + axis] = call->globalDim[axis];
        words[7 + axis] = axis ? call->globalStrides[axis - 1] : 0;
        SIM_REQUIRE(words[2 + axis] && words[7 + axis] % 16 == 0 && call->boxDim[axis] - 1 < 256,
                    INVALID_VALUE);
    }
    memcpy(call->tensorMap, words, sizeof words);
    return CUDA_SUCCESS;
}
