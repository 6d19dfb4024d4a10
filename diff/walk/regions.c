#include "diff/walk/regions_inside.h"

#include "diff/frameworks/operators.h"
#include "trace/hash.h"

enum {
    STEP_EVENT_LIMIT = 1 << 18 /* only the last are indexed, since a run without steps is one step */
};

rc_regions *rc_regions_new(rc_differ *differ)
{
    rc_regions *regions = rc_memory_new(1, sizeof *regions);
    regions->differ = differ;
    return regions;
}

static void clear_index(rc_step_index *index)
{
    rc_map_clear(&index->values);
    rc_map_clear(&index->sites);
    rc_map_clear(&index->fused_lines);
    rc_map_clear(&index->calls);
    rc_map_clear(&index->results);
}

static void clear_ancestry(rc_ancestry *side)
{
    rc_map_clear(&side->values);
    rc_map_clear(&side->members);
}

void rc_regions_free(rc_regions *regions)
{
    for (size_t i = 0; i < RC_CACHED_STEPS; i++)
        clear_index(&regions->steps[i]);
    RC_EACH_SIDE (side) {
        clear_ancestry(&regions->sides[side]);
        free(regions->found.kernels[side].items);
        free(regions->whole[side].items);
        rc_map_clear(&regions->heirs[side]);
    }
    free(regions->queue.items);
    free(regions->writers.items);
    free(regions);
}

uint64_t rc_regions_work(const rc_regions *regions)
{
    return regions->work;
}

static void index_call(rc_step_index *index, rc_node node, uint64_t call)
{
    *rc_map_at(&index->calls, node.index) = call;
    for (uint32_t i = node.site->read_count; i < node.site->slot_count; i++)
        if (node.event->operands[i].sight == RC_SEEN)
            rc_map_add(&index->results, rc_hash_mix(call, node.event->operands[i].digest));
}

const rc_step_index *rc_regions_index_step(rc_regions *regions, int side, uint32_t process, uint64_t step)
{
    uint64_t key = rc_hash_mix((uint64_t)process << 1 | (uint64_t)side, step) | 1, first, end;
    for (size_t i = 0; i < RC_CACHED_STEPS; i++)
        if (regions->steps[i].key == key)
            return &regions->steps[i];
    rc_step_index *index = &regions->steps[regions->next_evicted++ % RC_CACHED_STEPS];
    clear_index(index);
    index->key = key;
    rc_run *run = regions->differ->runs[side];
    rc_run_step_events(run, process, step, &first, &end);
    for (uint64_t i = end - first > STEP_EVENT_LIMIT ? end - STEP_EVENT_LIMIT : first; i < end; i++) {
        rc_node node = rc_run_node(run, process, i);
        uint64_t site = rc_site_key(node.site);
        if (rc_map_add(&index->sites, site))
            for (uint32_t j = 0; j < node.site->line_count; j++)
                if (node.site->lines[j].role == RC_LINE_FUSED)
                    rc_map_add(&index->fused_lines, rc_line_key(&node.site->lines[j]));
        for (uint32_t j = node.site->kind == RC_STATE ? 0 : node.site->read_count; j < node.site->slot_count;
             j++)
            if (node.event->operands[j].sight == RC_SEEN)
                rc_map_add(&index->values, node.event->operands[j].digest);
        if (end - first <= STEP_EVENT_LIMIT && node.site->kind == RC_KERNEL)
            index_call(index, node, rc_hash_mix(site, rc_map_get(&index->sites, site)));
        regions->work++;
    }
    return index;
}

uint64_t rc_regions_call(rc_regions *regions, int side, rc_ref kernel)
{
    uint64_t step = rc_regions_node(regions, side, kernel).event->step;
    return rc_map_get(&rc_regions_index_step(regions, side, kernel.process, step)->calls, kernel.event);
}

bool rc_regions_is_reproduced(rc_regions *regions, int side, rc_ref write, rc_pair readers)
{
    const rc_event *event = rc_differ_node(regions->differ, side, &write).event;
    const rc_operand *value = &event->operands[write.operand];
    uint64_t age = rc_regions_node(regions, side, readers.at[side]).event->step - event->step,
             step = rc_regions_node(regions, !side, readers.at[!side]).event->step;
    if (write.process != readers.at[side].process || value->sight != RC_SEEN || age > step)
        return false;
    uint32_t other = readers.at[!side].process;
    if (step - age < rc_run_part_of(regions->differ->runs[!side], other)->first_step)
        return true;
    uint64_t call = rc_regions_call(regions, side, write);
    return call && rc_map_find(&rc_regions_index_step(regions, !side, other, step - age)->results,
                               rc_hash_mix(call, value->digest));
}

/* Whether the other run had this write's value when the reader's step began. */
static bool is_old_and_shared(rc_regions *regions, int side, rc_ref write)
{
    const rc_ancestry *own = &regions->sides[side], *other = &regions->sides[!side];
    const rc_event *event = rc_differ_node(regions->differ, side, &write).event;
    const rc_operand *value = &event->operands[write.operand];
    if (write.process != own->reader.process || event->step >= own->step || value->sight != RC_SEEN)
        return false;
    uint64_t age = own->step - event->step;
    if (age > other->step || other->step - age < regions->differ->finding->first_step)
        return true;
    return rc_map_find(
        &rc_regions_index_step(regions, !side, other->reader.process, other->step - age)->values,
        value->digest);
}

static void note_value(rc_ancestry *side, const rc_operand *operand)
{
    if (operand->sight == RC_SEEN)
        rc_map_add(&side->values, operand->digest);
}

/* Notes a write's value, and queues its kernel unless the ancestry ends there. */
static void reach(rc_regions *regions, int side, rc_ref write)
{
    rc_ancestry *own = &regions->sides[side];
    rc_node node = rc_differ_node(regions->differ, side, &write);
    note_value(own, &node.event->operands[write.operand]);
    if (node.site->kind != RC_KERNEL || rc_map_find(&own->members, rc_event_key(write)))
        return;
    uint64_t age = own->step - node.event->step;
    bool is_full = own->members.count >= RC_REGION_LIMIT;
    if ((is_full && age >= own->whole_steps) || is_old_and_shared(regions, side, write))
        return;
    if (is_full) {
        own->whole_steps = age;
    } else {
        rc_map_add(&own->members, rc_event_key(write));
        RC_PUSH(&regions->queue, write);
    }
}

static void gather_ancestors(rc_regions *regions, int side, rc_ref root)
{
    rc_run *run = regions->differ->runs[side];
    regions->queue.count = 0;
    reach(regions, side, root);
    for (size_t next = 0; next < regions->queue.count; next++, regions->work++) {
        rc_ref at = regions->queue.items[next];
        rc_node node = rc_run_follow(run, &at);
        for (at.operand = 0; at.operand < node.site->slot_count; at.operand++) {
            note_value(&regions->sides[side], &node.event->operands[at.operand]);
            rc_writers_of(run, at, NULL, &regions->writers);
            for (size_t i = 0; i < regions->writers.count; i++)
                reach(regions, side, regions->writers.items[i]);
        }
    }
}

bool rc_regions_other_holds(const rc_regions *regions, int side, rc_ref ref)
{
    const rc_event *event = rc_differ_node(regions->differ, side, &ref).event;
    const rc_operand *operand = &event->operands[ref.operand];
    return operand->sight == RC_SEEN && rc_map_find(&regions->sides[!side].values, operand->digest);
}

/* Work on the other side's value is extra even if the other run does it too, for another purpose. An old
 * write that it has reproduced is no member. */
static void enter(rc_regions *regions, int side, rc_ref write, rc_map *entered)
{
    rc_pair readers = {{regions->sides[0].reader, regions->sides[1].reader}};
    bool is_extra = !entered->count && regions->found.uses_other[side],
         is_old = rc_regions_node(regions, side, write).event->step < regions->sides[side].step;
    if (rc_map_find(&regions->sides[side].members, rc_event_key(write)) &&
        !rc_regions_other_holds(regions, side, write) &&
        (is_extra || is_old || !rc_regions_is_reproduced(regions, side, write, readers)) &&
        rc_map_add(entered, rc_event_key(write)))
        RC_PUSH(&regions->found.kernels[side], write);
}

static int by_time(const void *left, const void *right)
{
    const rc_ref *a = left, *b = right;
    return a->process != b->process ? RC_ORDER(a->process, b->process) : RC_ORDER(a->event, b->event);
}

static void gather_region(rc_regions *regions, int side, rc_ref root)
{
    rc_run *run = regions->differ->runs[side];
    rc_ref_list *kernels = &regions->found.kernels[side];
    rc_map entered = {0};
    enter(regions, side, root, &entered);
    for (size_t next = 0; next < kernels->count; next++) {
        rc_ref at = kernels->items[next];
        uint32_t reads = rc_run_follow(run, &at).site->read_count;
        for (at.operand = 0; at.operand < reads; at.operand++) {
            if (rc_regions_other_holds(regions, side, at))
                continue;
            rc_writers_of(run, at, NULL, &regions->writers);
            for (size_t i = 0; i < regions->writers.count; i++)
                enter(regions, side, regions->writers.items[i], &entered);
        }
    }
    rc_map_clear(&entered);
    RC_SORT(kernels, by_time);
    for (size_t i = 0; i < kernels->count; i++)
        RC_PUSH(&regions->whole[side], kernels->items[i]);
}

const rc_region_pair *rc_regions_find(rc_regions *regions, rc_pair writes, const bool written[2],
                                      rc_pair readers)
{
    rc_region_pair *found = &regions->found;
    RC_EACH_SIDE (side) {
        rc_ancestry *own = &regions->sides[side];
        clear_ancestry(own);
        const rc_event *reader = rc_differ_node(regions->differ, side, &readers.at[side]).event;
        own->reader = readers.at[side];
        own->step = reader->step;
        own->whole_steps = UINT64_MAX;
        note_value(own, &reader->operands[own->reader.operand]);
    }
    RC_EACH_SIDE (side) {
        if (written[side]) {
            gather_ancestors(regions, side, writes.at[side]);
            continue;
        }
        rc_writers_of(regions->differ->runs[side], readers.at[side], NULL, &regions->writers);
        for (size_t i = 0; i < regions->writers.count; i++) {
            rc_ref write = regions->writers.items[i];
            const rc_event *event = rc_differ_node(regions->differ, side, &write).event;
            note_value(&regions->sides[side], &event->operands[write.operand]);
        }
    }
    RC_EACH_SIDE (side) {
        found->kernels[side].count = regions->whole[side].count = 0;
        found->uses_other[!side] = rc_regions_other_holds(regions, side, readers.at[side]) ||
                                   (written[side] && rc_regions_other_holds(regions, side, writes.at[side]));
    }
    RC_EACH_SIDE (side)
        if (written[side] && !found->uses_other[!side])
            gather_region(regions, side, writes.at[side]);
    return found;
}

bool rc_regions_is_split(rc_regions *regions, rc_pair kernels)
{
    uint64_t counts[2];
    RC_EACH_SIDE (side) {
        rc_node node = rc_differ_node(regions->differ, side, &kernels.at[side]);
        if (!rc_run_process(regions->differ->runs[side], node.process)->steps)
            return false;
        counts[side] =
            rc_map_get(&rc_regions_index_step(regions, side, node.process, node.event->step)->sites,
                       rc_site_key(node.site));
    }
    return counts[0] >= 2 * counts[1] || counts[1] >= 2 * counts[0];
}
