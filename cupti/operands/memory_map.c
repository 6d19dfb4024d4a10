#include "cupti/operands/memory_map.h"

#include "trace/bytes.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t launching = PTHREAD_RWLOCK_INITIALIZER;
static rc_bytes table; /* regions, by address */

static rc_region *end(void)
{
    return (rc_region *)(table.data + table.size);
}

static rc_region *first_after(uint64_t address)
{
    rc_region *low = (rc_region *)table.data, *high = end();
    while (low < high) {
        rc_region *middle = low + (high - low) / 2;
        if (middle->address + middle->size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void erase(rc_region *region)
{
    memmove(region, region + 1, (size_t)(end() - region - 1) * sizeof *region);
    table.size -= sizeof *region;
}

bool rc_region_add(const rc_region *region)
{
    pthread_mutex_lock(&lock);
    bool added = rc_bytes_reserve(&table, sizeof *region);
    if (added) {
        rc_region *place = first_after(region->address);
        while (place < end() && place->address < region->address + region->size)
            erase(place);
        memmove(place + 1, place, (size_t)(end() - place) * sizeof *region);
        *place = *region;
        table.size += sizeof *region;
    }
    pthread_mutex_unlock(&lock);
    return added;
}

/* Locks the table. NULL if there is no such region. */
static rc_region *lock_first_after(uint64_t address)
{
    pthread_mutex_lock(&lock);
    rc_region *region = table.data ? first_after(address) : NULL;
    return region && region < end() ? region : NULL;
}

bool rc_region_find_next(uint64_t address, rc_region *found)
{
    const rc_region *region = lock_first_after(address);
    if (region)
        *found = *region;
    pthread_mutex_unlock(&lock);
    return region != NULL;
}

bool rc_region_find(uint64_t address, rc_region *found)
{
    return rc_region_find_next(address, found) && found->address <= address;
}

bool rc_region_remove(uint64_t address, rc_region *removed)
{
    pthread_rwlock_wrlock(&launching);
    rc_region *region = lock_first_after(address);
    bool found = region && region->address == address;
    if (found) {
        *removed = *region;
        erase(region);
    }
    pthread_mutex_unlock(&lock);
    pthread_rwlock_unlock(&launching);
    return found;
}

static uint64_t device_bit(int device)
{
    return device >= 0 && device < 64 ? UINT64_C(1) << device : 0;
}

void rc_region_set_access(uint64_t address, uint64_t size, int device, bool readable)
{
    for (rc_region *region = lock_first_after(address);
         region && region < end() && region->address < address + size; region++) {
        bool whole = address <= region->address && region->address + region->size <= address + size;
        if (!readable)
            region->access &= ~device_bit(device);
        else if (whole)
            region->access |= device_bit(device);
    }
    pthread_mutex_unlock(&lock);
}

void rc_region_mark(uint64_t address, bool exposed, bool doubtful)
{
    rc_region *region = lock_first_after(address);
    if (region && region->address <= address) {
        region->exposed |= exposed;
        region->doubtful |= doubtful;
    }
    pthread_mutex_unlock(&lock);
}

static bool is_readable(const rc_region *region, const rc_context *context)
{
    if (region->kind == RC_REGION_DEVICE)
        return region->context == context->handle;
    return region->access & device_bit(context->device);
}

bool rc_region_are_readable(uint64_t address, uint64_t size, const rc_context *context, uint64_t job)
{
    uint64_t reached = address;
    for (rc_region *region = lock_first_after(address);
         region && region < end() && reached - address < size && region->address <= reached &&
         is_readable(region, context);
         region++) {
        region->last_job = job > region->last_job ? job : region->last_job;
        reached = region->address + region->size;
    }
    pthread_mutex_unlock(&lock);
    return reached - address >= size;
}

void rc_region_hold(void)
{
    pthread_rwlock_rdlock(&launching);
}

void rc_region_release(void)
{
    pthread_rwlock_unlock(&launching);
}

/* The kernel reads the signal set before it rejects the operation. */
bool rc_region_host_can_read(uint64_t address)
{
    uint64_t word = address / sizeof word * sizeof word;
    return word && !(syscall(SYS_rt_sigprocmask, ~0, word, NULL, sizeof word) < 0 && errno == EFAULT);
}

bool rc_region_ask_driver(uint64_t address, rc_region *region)
{
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                       CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    unsigned type = 0, managed = 0;
    int device = -1;
    CUdeviceptr on_device = 0;
    void *answers[] = {&type, &managed, &device, &on_device};
    if (!RC_DRIVER_DID(cuPointerGetAttributes, sizeof answers / sizeof *answers, questions, answers,
                       address) ||
        !type || on_device != address)
        return false;
    region->kind = managed                      ? RC_REGION_MANAGED
                   : type == CU_MEMORYTYPE_HOST ? RC_REGION_PINNED
                                                : RC_REGION_POOLED;
    region->access = managed ? UINT64_MAX : device_bit(device);
    return true;
}
