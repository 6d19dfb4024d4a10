/* Keeps the walk from searching the same past again for each step.
 *
 * Once the weights differ, the region of every later value reaches back to where they began to, and leads to
 * the same kernels there. So the kernels that descend from those are noted, as their heirs. A value that
 * comes from an heir through values that differ needs no comparison of its own. */
#include "diff/walk/regions_inside.h"

enum {
    NEAR_STEPS = 2,     /* so close to where a region led, a smaller one may lead somewhere else */
    NEAR_EVENTS = 1024, /* the same for a process that takes no steps */
    PROBE_LIMIT = 1024, /* kernels to look through for an heir, before the regions are compared after all */
    HEIR_LIMIT = 4 * RC_REGION_LIMIT /* bounds the memory; what is forgotten is searched again */
};

/* The earliest kernel that this one is an heir of, as 1 + its event, or 0. */
static uint64_t forebear_of(const rc_regions *regions, int side, rc_ref at)
{
    return rc_map_get(&regions->heirs[side], rc_event_key(at));
}

static bool reads_any(rc_regions *regions, int side, rc_ref at, const rc_map *kernels)
{
    uint32_t reads = rc_regions_node(regions, side, at).site->read_count;
    for (at.operand = 0; at.operand < reads; at.operand++) {
        if (rc_regions_other_holds(regions, side, at))
            continue;
        rc_writers_of(regions->differ->runs[side], at, NULL, &regions->writers);
        for (size_t i = 0; i < regions->writers.count; i++)
            if (rc_map_find(kernels, rc_event_key(regions->writers.items[i])))
                return true;
    }
    return false;
}

static bool is_long_before(const rc_regions *regions, int side, uint64_t event, rc_ref reader)
{
    rc_run *run = regions->differ->runs[side];
    if (!rc_run_process(run, reader.process)->steps)
        return event + NEAR_EVENTS < reader.event;
    return rc_run_node(run, reader.process, event).event->step + NEAR_STEPS <
           rc_regions_node(regions, side, reader).event->step;
}

static void note_heirs(rc_regions *regions, int side, rc_ref forebear)
{
    const rc_ref_list *kernels = &regions->whole[side];
    rc_map line = {0};
    rc_map_add(&line, rc_event_key(forebear));
    if (regions->heirs[side].count > HEIR_LIMIT)
        rc_map_empty(&regions->heirs[side]);
    for (size_t i = 0; i < kernels->count; i++) {
        rc_ref at = kernels->items[i];
        if (at.process != forebear.process || at.event <= forebear.event ||
            !reads_any(regions, side, at, &line))
            continue;
        rc_map_add(&line, rc_event_key(at));
        uint64_t *earliest = rc_map_at(&regions->heirs[side], rc_event_key(at));
        *earliest = *earliest && *earliest <= forebear.event ? *earliest : forebear.event + 1;
    }
    rc_map_clear(&line);
}

void rc_regions_note_heirs(rc_regions *regions, rc_pair forebears)
{
    RC_EACH_SIDE (side) {
        rc_ref reader = regions->sides[side].reader;
        if (forebears.at[side].process == reader.process &&
            is_long_before(regions, side, forebears.at[side].event, reader))
            note_heirs(regions, side, forebears.at[side]);
    }
}

/* Whether the other run wrote this value too, as many steps before its own reader. */
static bool is_shared(rc_regions *regions, int side, rc_ref write, rc_pair readers)
{
    const rc_event *event = rc_differ_node(regions->differ, side, &write).event;
    uint64_t age = rc_regions_node(regions, side, readers.at[side]).event->step - event->step,
             step = rc_regions_node(regions, !side, readers.at[!side]).event->step;
    return age > step ||
           rc_map_find(&rc_regions_index_step(regions, !side, readers.at[!side].process, step - age)->values,
                       event->operands[write.operand].digest);
}

static bool comes_from_heir(rc_regions *regions, int side, rc_ref root, rc_pair readers)
{
    rc_ref reader = readers.at[side];
    rc_map visited = {0};
    bool found = false;
    regions->queue.count = 0;
    RC_PUSH(&regions->queue, root);
    for (size_t next = 0; next < regions->queue.count && visited.count < PROBE_LIMIT && !found; next++) {
        rc_ref at = regions->queue.items[next];
        const rc_site *site = rc_regions_node(regions, side, at).site;
        if (site->kind != RC_KERNEL || at.process != reader.process ||
            is_long_before(regions, side, at.event, reader) || is_shared(regions, side, at, readers) ||
            !rc_map_add(&visited, at.event))
            continue;
        uint64_t forebear = forebear_of(regions, side, at);
        found = forebear && is_long_before(regions, side, forebear - 1, reader);
        for (at.operand = 0; at.operand < site->read_count && !found; at.operand++) {
            rc_writers_of(regions->differ->runs[side], at, NULL, &regions->writers);
            for (size_t i = 0; i < regions->writers.count; i++)
                RC_PUSH(&regions->queue, regions->writers.items[i]);
        }
    }
    rc_map_clear(&visited);
    return found;
}

bool rc_regions_are_inherited(rc_regions *regions, rc_pair writes, rc_pair readers)
{
    return regions->heirs[0].count && regions->heirs[1].count &&
           comes_from_heir(regions, 0, writes.at[0], readers) &&
           comes_from_heir(regions, 1, writes.at[1], readers);
}
