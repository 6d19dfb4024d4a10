#include "trace/map.h"

#include <stdlib.h>
#include <string.h>

static size_t home(const rc_map *map, uint64_t key)
{
    /* 2^64 over the golden ratio, which spreads keys that are consecutive or aligned. */
    return (size_t)(((key ^ (key >> 32)) * 0x9E3779B97F4A7C15U) >> 32) & (map->capacity - 1);
}

static rc_map_entry *probe(const rc_map *map, uint64_t key)
{
    size_t i = home(map, key);
    while (map->entries[i].used && map->entries[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

uint64_t *rc_map_find(const rc_map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    rc_map_entry *entry = probe(map, key);
    return entry->used ? &entry->value : NULL;
}

uint64_t rc_map_get(const rc_map *map, uint64_t key)
{
    const uint64_t *value = rc_map_find(map, key);
    return value ? *value : 0;
}

static bool grow(rc_map *map)
{
    rc_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].used)
            *probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

uint64_t *rc_map_insert(rc_map *map, uint64_t key)
{
    /* At most two thirds full, or probes would grow long. */
    if (3 * (map->count + 1) > 2 * map->capacity && !grow(map))
        return NULL;
    rc_map_entry *entry = probe(map, key);
    if (!entry->used) {
        *entry = (rc_map_entry){.key = key, .used = true};
        map->count++;
    }
    return &entry->value;
}

void rc_map_remove(rc_map *map, uint64_t key)
{
    if (!rc_map_find(map, key))
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(probe(map, key) - map->entries);
    /* Pull back each later entry of the cluster that the hole would cut off from its home. */
    for (size_t i = (hole + 1) & mask; map->entries[i].used; i = (i + 1) & mask) {
        if (((i - home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void rc_map_empty(rc_map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void rc_map_clear(rc_map *map)
{
    free(map->entries);
    *map = (rc_map){0};
}
