#include "cupti/operands/memory_map.h"

#include "trace/bytes.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t launching = PTHREAD_RWLOCK_INITIALIZER;
static rc_bytes table; /* areas, by address */
static uint64_t last_serial;

static rc_area *end(void)
{
    return (rc_area *)(table.data + table.size);
}

static rc_area *first_after(uint64_t address)
{
    rc_area *low = (rc_area *)table.data, *high = end();
    while (low < high) {
        rc_area *middle = low + (high - low) / 2;
        if (middle->address + middle->size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void erase(rc_area *area)
{
    memmove(area, area + 1, (size_t)(end() - area - 1) * sizeof *area);
    table.size -= sizeof *area;
}

bool rc_area_add(const rc_area *area)
{
    pthread_mutex_lock(&lock);
    bool added = rc_bytes_reserve(&table, sizeof *area);
    if (added) {
        rc_area *place = first_after(area->address);
        while (place < end() && place->address < area->address + area->size)
            erase(place);
        memmove(place + 1, place, (size_t)(end() - place) * sizeof *area);
        *place = *area;
        place->serial = ++last_serial;
        table.size += sizeof *area;
    }
    pthread_mutex_unlock(&lock);
    return added;
}

/* Locks the table. NULL if there is no such area. */
static rc_area *lock_first_after(uint64_t address)
{
    pthread_mutex_lock(&lock);
    rc_area *area = table.data ? first_after(address) : NULL;
    return area && area < end() ? area : NULL;
}

bool rc_area_find_next(uint64_t address, rc_area *found)
{
    const rc_area *area = lock_first_after(address);
    if (area)
        *found = *area;
    pthread_mutex_unlock(&lock);
    return area != NULL;
}

bool rc_area_find(uint64_t address, rc_area *found)
{
    return rc_area_find_next(address, found) && found->address <= address;
}

bool rc_area_remove(uint64_t address, rc_area *removed)
{
    pthread_rwlock_wrlock(&launching);
    rc_area *area = lock_first_after(address);
    bool found = area && area->address == address;
    if (found) {
        *removed = *area;
        erase(area);
    }
    pthread_mutex_unlock(&lock);
    pthread_rwlock_unlock(&launching);
    return found;
}

static uint64_t device_bit(int device)
{
    return device >= 0 && device < 64 ? UINT64_C(1) << device : 0;
}

void rc_area_set_access(uint64_t address, uint64_t size, int device, bool readable)
{
    for (rc_area *area = lock_first_after(address); area && area < end() && area->address < address + size;
         area++) {
        bool whole = address <= area->address && area->address + area->size <= address + size;
        if (!readable)
            area->access &= ~device_bit(device);
        else if (whole)
            area->access |= device_bit(device);
    }
    pthread_mutex_unlock(&lock);
}

void rc_area_mark(uint64_t address, bool exposed, bool doubtful)
{
    rc_area *area = lock_first_after(address);
    if (area && area->address <= address) {
        area->exposed |= exposed;
        area->doubtful |= doubtful;
    }
    pthread_mutex_unlock(&lock);
}

static bool is_readable(const rc_area *area, const rc_context *context)
{
    if (area->kind == RC_AREA_DEVICE)
        return area->context == context->handle;
    return area->access & device_bit(context->device);
}

bool rc_area_are_readable(uint64_t address, uint64_t size, const rc_context *context, uint64_t job)
{
    uint64_t reached = address;
    for (rc_area *area = lock_first_after(address); area && area < end() && reached - address < size &&
                                                    area->address <= reached && is_readable(area, context);
         area++) {
        area->last_job = job > area->last_job ? job : area->last_job;
        reached = area->address + area->size;
    }
    pthread_mutex_unlock(&lock);
    return reached - address >= size;
}

void rc_area_hold(void)
{
    pthread_rwlock_rdlock(&launching);
}

void rc_area_release(void)
{
    pthread_rwlock_unlock(&launching);
}

/* The kernel reads the signal set before it rejects the operation. */
bool rc_area_host_can_read(uint64_t address)
{
    uint64_t word = address / sizeof word * sizeof word;
    return word && !(syscall(SYS_rt_sigprocmask, ~0, word, NULL, sizeof word) < 0 && errno == EFAULT);
}

bool rc_area_ask_driver(uint64_t address, rc_area *area)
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
    area->kind = managed ? RC_AREA_MANAGED : type == CU_MEMORYTYPE_HOST ? RC_AREA_PINNED : RC_AREA_POOLED;
    area->access = managed ? UINT64_MAX : device_bit(device);
    return true;
}
