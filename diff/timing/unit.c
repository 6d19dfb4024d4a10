#include "diff/timing/unit.h"

#include "base/table.h"

enum {
    FEWEST_TURNS = 2 /* of a loop */
};

/* For each kind of end: how many step times each key ended. */
typedef struct census {
    rc_map counts[RC_STEP_TIME_END_COUNT];
} census;

static bool take_census(rc_run *run, uint32_t process, census *found, rc_error *error)
{
    rc_step_time_reader reader = {.run = run, .process = process};
    for (rc_step_time step_time; rc_step_times_next(&reader, &step_time);)
        rc_map_add(&found->counts[step_time.end], step_time.key);
    return rc_step_times_close(&reader, error);
}

/* The key that both maps have most often. Returns that count. `exactly` asks for equal counts. */
static uint64_t most_frequent(const rc_map *a, const rc_map *b, bool exactly, uint64_t *key)
{
    uint64_t most = 0;
    for (size_t i = 0; i < a->capacity; i++) {
        const rc_map_entry *entry = &a->entries[i];
        uint64_t other = entry->used ? rc_map_get(b, entry->key) : 0;
        uint64_t count = other < entry->value ? other : entry->value;
        if (count && (!exactly || other == entry->value) &&
            (count > most || (count == most && entry->key < *key))) {
            most = count;
            *key = entry->key;
        }
    }
    return most;
}

/* A line that reads back more often in one run may only log more often. Optimizers need not be alike. */
static bool try_end(const census found[2], rc_step_time_end end, rc_unit units[2])
{
    const rc_map *a = &found[0].counts[end], *b = &found[1].counts[end];
    units[0] = (rc_unit){.end = end};
    uint64_t count = most_frequent(a, b, end == RC_STEP_TIME_READBACK, &units[0].key);
    units[1] = units[0];
    if (end == RC_STEP_TIME_STEP && !count)
        return most_frequent(a, a, false, &units[0].key) && most_frequent(b, b, false, &units[1].key);
    return end == RC_STEP_TIME_STEP || end == RC_STEP_TIME_PROCESS || count >= FEWEST_TURNS;
}

bool rc_unit_choose(rc_run *const runs[2], const uint32_t processes[2], rc_unit units[2], rc_error *error)
{
    census found[2] = {0};
    bool good = take_census(runs[0], processes[0], &found[0], error) &&
                take_census(runs[1], processes[1], &found[1], error);
    /* After its first step, only steps end a process's step times, so the other ends would not cover it. */
    bool steps = found[0].counts[RC_STEP_TIME_STEP].count || found[1].counts[RC_STEP_TIME_STEP].count;
    for (rc_step_time_end end = RC_STEP_TIME_STEP; !try_end(found, end, units);)
        end = steps ? RC_STEP_TIME_PROCESS : end + 1;
    for (int side = 0; side < 2; side++)
        for (int end = 0; end < RC_STEP_TIME_END_COUNT; end++)
            rc_map_clear(&found[side].counts[end]);
    return good;
}
