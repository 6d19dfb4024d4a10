/* The address space: every range that a device can reach, sorted by address.
 *
 * Device addresses lie in an arena that the host cannot touch, and their bytes are kept elsewhere.
 * Allocations end at exactly the size requested and have a gap after them. The lowest gap that fits is used
 * first. */
#include "driver.h"

#include <sys/mman.h>

enum {
    ALIGNMENT = 512,
    PAGE = 4096,
    MOST_GARBAGE = 64 << 20
};
#define ARENA_BYTES (UINT64_C(1) << 36)

static struct sim_region **regions;
static size_t region_count;

/* The index of the first region that ends after this address. */
static size_t lower_bound(uint64_t address)
{
    size_t low = 0, high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle]->span.address + regions[middle]->span.size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool sim_regions_overlap(uint64_t address, size_t size)
{
    size_t index = lower_bound(address);
    return index < region_count && regions[index]->span.address < address + size;
}

struct sim_region *sim_region_find(uint64_t address)
{
    return sim_regions_overlap(address, 1) ? regions[lower_bound(address)] : NULL;
}

struct sim_region *sim_region_insert(enum sim_region_kind kind, struct sim_span span, CUcontext context)
{
    static uint64_t last_id;
    struct sim_region *region = sim_allocate(sizeof *region);
    *region = (struct sim_region){.span = span,
                                  .kind = kind,
                                  .id = ++last_id,
                                  .context = context,
                                  .device = context ? context->device : 0};
    if (kind >= SIM_MANAGED)
        memset(region->access, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, sizeof region->access);
    size_t index = lower_bound(span.address);
    (void)SIM_APPEND(regions, region_count);
    memmove(regions + index + 1, regions + index, (region_count - 1 - index) * sizeof *regions);
    return regions[index] = region;
}

size_t sim_device_bytes(void)
{
    return sim_switch("SIM_MEMORY_MB", 4096) << 20;
}

size_t sim_device_free_bytes(int device)
{
    size_t used = 0;
    for (size_t index = 0; index < region_count; index++)
        used += regions[index]->kind < SIM_MANAGED && regions[index]->device == device
                    ? regions[index]->span.size
                    : 0;
    return used < sim_device_bytes() ? sim_device_bytes() - used : 0;
}

static uint64_t find_gap(size_t size)
{
    static void *arena;
    if (!arena)
        arena = mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED)
        sim_fail("cannot reserve 64 GiB of addresses for device memory");
    uint64_t address = (uintptr_t)arena + ALIGNMENT;
    for (size_t index = lower_bound(address);
         index < region_count && regions[index]->span.address <= address + size; index++)
        address = sim_round_up(regions[index]->span.address + regions[index]->span.size + 1, ALIGNMENT);
    return address + size < (uintptr_t)arena + ARENA_BYTES ? address : 0;
}

struct sim_region *sim_region_allocate(enum sim_region_kind kind, size_t size, CUcontext context)
{
    struct sim_span span = {.size = size};
    if (kind >= SIM_MANAGED) {
        span.host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (span.host == MAP_FAILED)
            return NULL;
        span.address = (uintptr_t)span.host;
        /* A forked child does not inherit memory that the driver mapped. */
        madvise(span.host, sim_round_up(size, PAGE), MADV_DONTFORK);
    } else {
        span.address = size <= sim_device_free_bytes(context->device) ? find_gap(size) : 0;
        if (!span.address)
            return NULL;
        span.host = sim_allocate(size);
    }
    sim_scribble(span.host, size < MOST_GARBAGE ? size : MOST_GARBAGE);
    return sim_region_insert(kind, span, context);
}

void sim_region_destroy(struct sim_region *region)
{
    size_t index = lower_bound(region->span.address);
    memmove(regions + index, regions + index + 1, (--region_count - index) * sizeof *regions);
    if (region->kind == SIM_DEVICE || region->kind == SIM_POOLED)
        free(region->span.host);
    else if (region->kind == SIM_MANAGED || region->kind == SIM_PINNED)
        munmap(region->span.host, region->span.size);
    free(region);
}

void sim_regions_destroy(CUcontext context, const void *owner)
{
    for (size_t index = region_count; index-- > 0;)
        if (context ? regions[index]->context == context : regions[index]->owner == owner)
            sim_region_destroy(regions[index]);
}

struct sim_span sim_region_resolve(void *owner, uint64_t address, bool write)
{
    CUcontext context = owner;
    const struct sim_region *region = sim_region_find(address);
    if (!region || region->dormant || region->is_multicast)
        return (struct sim_span){0};
    bool allowed = region->kind == SIM_DEVICE
                       ? region->context == context || context->peers >> region->device & 1
                       : region->access[context->device] >=
                             (write ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ);
    return allowed ? region->span : (struct sim_span){0};
}
