/* A hash map from 64-bit keys to 64-bit values. All zero is an empty map. */
#ifndef RC_TRACE_MAP_H
#define RC_TRACE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rc_map_entry {
    uint64_t key, value;
    bool used;
} rc_map_entry;

typedef struct rc_map {
    rc_map_entry *entries; /* to iterate, visit the used ones among `capacity` */
    size_t count, capacity;
} rc_map;

/* NULL if the key is absent. */
uint64_t *rc_map_find(const rc_map *map, uint64_t key);

/* The value under `key`, or 0. */
uint64_t rc_map_get(const rc_map *map, uint64_t key);

/* Adds the key with the value 0 if it is absent. NULL if memory ran out. */
uint64_t *rc_map_insert(rc_map *map, uint64_t key);

void rc_map_remove(rc_map *map, uint64_t key);

/* Removes every key, and keeps the memory for as many again. */
void rc_map_empty(rc_map *map);

/* Releases the memory and leaves the map empty. */
void rc_map_clear(rc_map *map);

#endif
