/* Handles. Every one is checked before use, and they are recycled eagerly to catch stale caches. */
#include "driver.h"

enum {
    SLOTS = 1 << 14
};

static struct table {
    char *slots;
    size_t size, used, free_count;
    uint16_t free[SLOTS];
    bool alive[SLOTS];
} tables[SIM_OBJECT_KINDS];

void *sim_object_create(enum sim_object_kind kind, size_t size)
{
    struct table *table = &tables[kind];
    if (!table->slots)
        table->slots = sim_allocate(SLOTS * size);
    table->size = size;
    size_t index = table->free_count ? table->free[--table->free_count] : table->used++;
    if (index == SLOTS)
        sim_fail("more than %d live handles of one kind; is something leaking them?", SLOTS);
    table->alive[index] = true;
    return memset(table->slots + index * size, 0, size);
}

void sim_object_destroy(enum sim_object_kind kind, void *object)
{
    struct table *table = &tables[kind];
    size_t index = ((char *)object - table->slots) / table->size;
    table->alive[index] = false;
    table->free[table->free_count++] = index;
}

bool sim_object_exists(enum sim_object_kind kind, const void *object)
{
    const struct table *table = &tables[kind];
    uintptr_t offset = (uintptr_t)object - (uintptr_t)table->slots;
    return offset < table->used * table->size && offset % table->size == 0 &&
           table->alive[offset / table->size];
}

void *sim_object_after(enum sim_object_kind kind, const void *object)
{
    const struct table *table = &tables[kind];
    for (size_t index = object ? ((const char *)object - table->slots) / table->size + 1 : 0;
         index < table->used; index++)
        if (table->alive[index])
            return table->slots + index * table->size;
    return NULL;
}
