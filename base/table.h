/* trace/map.h for the reprocheck command, where running out of memory ends the program. */
#ifndef RC_BASE_TABLE_H
#define RC_BASE_TABLE_H

#include "base/memory.h"
#include "trace/map.h"

/* The value under `key`, added as 0 if it is new. Valid until the map next changes. */
static inline uint64_t *rc_map_at(rc_map *map, uint64_t key)
{
    uint64_t *value = rc_map_insert(map, key);
    if (!value)
        rc_memory_exhausted();
    return value;
}

/* Uses the map as a set. True if the key was not in it. */
static inline bool rc_map_add(rc_map *map, uint64_t key)
{
    return (*rc_map_at(map, key))++ == 0;
}

#endif
