/* Virtual memory management: reservations, physical allocations and the mappings between them. */
#include "driver.h"

#include <sys/mman.h>

enum {
    GRANULE = 2 << 20
};

struct physical {
    unsigned char *bytes;
    size_t size;
    int device;
    unsigned references;
    bool is_multicast;
};

static struct sim_span *reservations;
static size_t reservation_count;

struct sim_span sim_reservation_find(uint64_t address)
{
    for (size_t index = 0; index < reservation_count; index++)
        if (address - reservations[index].address < reservations[index].size)
            return reservations[index];
    return (struct sim_span){0};
}

static char *reserve(uint64_t address, size_t size)
{
    return mmap((void *)address, size, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0), -1, 0);
}

SIM_API(cuMemGetAllocationGranularity, SIM_PLAIN)
{
    return SIM_ANSWER(call->granularity, GRANULE);
}

SIM_API(cuMemAddressReserve, SIM_PLAIN)
{
    static uint64_t hints;
    SIM_REQUIRE(call->ptr && call->size && (call->size | call->addr) % GRANULE == 0 &&
                    (call->alignment & (call->alignment - 1)) == 0,
                INVALID_VALUE);
    uint64_t draw = sim_switch("SIM_SEED", 0) + (hints += call->addr != 0);
    bool ignored = sim_random(&draw) % 100 < sim_switch("SIM_IGNORE_HINT_PERCENT", 25);
    char *hinted = call->addr ? reserve(call->addr, call->size) : MAP_FAILED, *start = hinted;
    if (hinted == MAP_FAILED || ignored) {
        size_t alignment = call->alignment > GRANULE ? call->alignment : GRANULE;
        char *padded = reserve(0, call->size + alignment);
        if (hinted != MAP_FAILED)
            munmap(hinted, call->size);
        SIM_REQUIRE(padded != MAP_FAILED, OUT_OF_MEMORY);
        start = (char *)sim_round_up((uintptr_t)padded, alignment);
        munmap(padded, start - padded);
        munmap(start + call->size, padded + alignment - start);
    }
    *SIM_APPEND(reservations, reservation_count) = (struct sim_span){(uintptr_t)start, call->size, NULL};
    return SIM_ANSWER(call->ptr, (uintptr_t)start);
}

SIM_API(cuMemAddressFree, SIM_PLAIN)
{
    for (size_t index = 0; index < reservation_count; index++) {
        if (reservations[index].address != call->ptr || reservations[index].size != call->size ||
            sim_regions_overlap(call->ptr, call->size))
            continue;
        reservations[index] = reservations[--reservation_count];
        munmap((void *)call->ptr, call->size);
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_VALUE;
}

SIM_API(cuMemCreate, SIM_PLAIN)
{
    SIM_REQUIRE(call->handle && call->prop && call->size && call->size % GRANULE == 0 &&
                    call->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
                INVALID_VALUE);
    SIM_TRY(sim_device_check(call->prop->location.id));
    SIM_REQUIRE(call->size <= sim_device_free_bytes(call->prop->location.id), OUT_OF_MEMORY);
    struct physical *physical = sim_object_create(SIM_PHYSICAL, sizeof *physical);
    *physical = (struct physical){sim_allocate(call->size), call->size, call->prop->location.id, 1, false};
    sim_scribble(physical->bytes, physical->size);
    return SIM_ANSWER(call->handle, (uintptr_t)physical);
}

SIM_API(cuMulticastCreate, SIM_PLAIN)
{
    SIM_REQUIRE(call->prop && call->prop->size && call->prop->size % GRANULE == 0, INVALID_VALUE);
    struct physical *physical = sim_object_create(SIM_PHYSICAL, sizeof *physical);
    *physical = (struct physical){sim_allocate(call->prop->size), call->prop->size, 0, 1, true};
    return SIM_ANSWER(call->mcHandle, (uintptr_t)physical);
}

static void release(struct physical *physical)
{
    if (--physical->references)
        return;
    free(physical->bytes);
    sim_object_destroy(SIM_PHYSICAL, physical);
}

SIM_API(cuMemRelease, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_PHYSICAL, (void *)call->handle), INVALID_VALUE);
    release((struct physical *)call->handle);
    return CUDA_SUCCESS;
}

SIM_API(cuMemMap, SIM_PLAIN)
{
    struct physical *physical = (struct physical *)call->handle;
    struct sim_span reservation = sim_reservation_find(call->ptr);
    SIM_REQUIRE(sim_object_exists(SIM_PHYSICAL, physical) && call->offset == 0 && call->size &&
                    call->size <= physical->size && (call->ptr | call->size) % GRANULE == 0,
                INVALID_VALUE);
    SIM_REQUIRE(call->ptr + call->size <= reservation.address + reservation.size &&
                    !sim_regions_overlap(call->ptr, call->size),
                INVALID_VALUE);
    struct sim_region *region =
        sim_region_insert(SIM_MAPPED, (struct sim_span){call->ptr, call->size, physical->bytes}, NULL);
    region->owner = physical;
    region->is_multicast = physical->is_multicast;
    region->device = physical->device;
    physical->references++;
    return CUDA_SUCCESS;
}

/* A range must consist of whole mappings. */
static CUresult check_mapped(uint64_t address, size_t size)
{
    for (uint64_t end = address + size; address < end;) {
        const struct sim_region *region = sim_region_find(address);
        SIM_REQUIRE(region && region->kind == SIM_MAPPED && region->span.address == address &&
                        region->span.size <= end - address,
                    INVALID_VALUE);
        address += region->span.size;
    }
    return CUDA_SUCCESS;
}

/* Does not wait for queued work, which will fault if it needs the range. */
SIM_API(cuMemUnmap, SIM_PLAIN)
{
    SIM_TRY(check_mapped(call->ptr, call->size));
    for (uint64_t address = call->ptr; address < call->ptr + call->size;) {
        struct sim_region *region = sim_region_find(address);
        address += region->span.size;
        release(region->owner);
        sim_region_destroy(region);
    }
    return CUDA_SUCCESS;
}

SIM_API(cuMemSetAccess, SIM_PLAIN)
{
    SIM_TRY(check_mapped(call->ptr, call->size));
    for (size_t index = 0; index < call->count; index++) {
        int device = call->desc[index].location.id;
        SIM_TRY(sim_device_check(device));
        for (uint64_t address = call->ptr; address < call->ptr + call->size; address += GRANULE)
            sim_region_find(address)->access[device] = call->desc[index].flags;
    }
    return CUDA_SUCCESS;
}

SIM_API(cuMemGetAccess, SIM_PLAIN)
{
    const struct sim_region *region = sim_region_find(call->ptr);
    SIM_REQUIRE(region && region->kind == SIM_MAPPED && call->location, INVALID_VALUE);
    SIM_TRY(sim_device_check(call->location->id));
    return SIM_ANSWER(call->flags, region->access[call->location->id]);
}
