#include "diff/regions.h"

#include "diff/operators.h"
#include "trace/hash.h"

enum {
    CACHED_STEPS = 16,
    STEP_EVENT_LIMIT = 1 << 18,
    TWIN_TRIES = 64
};

/* What one step of one process holds. */
typedef struct step_index {
    uint64_t key;
    rc_map values, sites; /* digests written; how often each rc_site_key ran */
} step_index;

typedef struct ancestry {
    rc_ref reader;
    uint64_t step; /* the reader's, as its process counts */
    rc_map values; /* every digest that an ancestor read or wrote */
    rc_map members;
} ancestry;

struct rc_regions {
    rc_differ *differ;
    step_index steps[CACHED_STEPS];
    size_t next_evicted;
    ancestry sides[2];
    rc_region_pair found;
    rc_ref_list queue, writers;
    uint64_t work;
};

rc_regions *rc_regions_new(rc_differ *differ)
{
    rc_regions *regions = rc_memory_new(1, sizeof *regions);
    regions->differ = differ;
    return regions;
}

static void clear_index(step_index *index)
{
    rc_map_clear(&index->values);
    rc_map_clear(&index->sites);
}

static void clear_ancestry(ancestry *side)
{
    rc_map_clear(&side->values);
    rc_map_clear(&side->members);
}

void rc_regions_free(rc_regions *regions)
{
    for (size_t i = 0; i < CACHED_STEPS; i++)
        clear_index(&regions->steps[i]);
    RC_EACH_SIDE (side) {
        clear_ancestry(&regions->sides[side]);
        free(regions->found.kernels[side].items);
    }
    free(regions->queue.items);
    free(regions->writers.items);
    free(regions);
}

uint64_t rc_regions_work(const rc_regions *regions)
{
    return regions->work;
}

static const step_index *index_step(rc_regions *regions, int side, uint32_t process, uint64_t step)
{
    uint64_t key = rc_hash_mix((uint64_t)process << 1 | (uint64_t)side, step) | 1, first, end;
    for (size_t i = 0; i < CACHED_STEPS; i++)
        if (regions->steps[i].key == key)
            return &regions->steps[i];
    step_index *index = &regions->steps[regions->next_evicted++ % CACHED_STEPS];
    clear_index(index);
    index->key = key;
    rc_run *run = regions->differ->runs[side];
    rc_run_step_events(run, process, step, &first, &end);
    for (uint64_t i = end - first > STEP_EVENT_LIMIT ? end - STEP_EVENT_LIMIT : first; i < end; i++) {
        rc_node node = rc_run_node(run, process, i);
        rc_map_add(&index->sites, rc_site_key(node.site));
        for (uint32_t j = node.site->kind == RC_STATE ? 0 : node.site->read_count; j < node.site->slot_count;
             j++)
            if (node.event->operands[j].sight == RC_SEEN)
                rc_map_add(&index->values, node.event->operands[j].digest);
        regions->work++;
    }
    return index;
}

static uint64_t event_key(rc_ref ref)
{
    return ref.event << 22 ^ ref.process;
}

/* Whether the other run had this write's value when the reader's step began. */
static bool is_old_and_shared(rc_regions *regions, int side, rc_ref write)
{
    const ancestry *own = &regions->sides[side], *other = &regions->sides[!side];
    const rc_event *event = rc_differ_node(regions->differ, side, &write).event;
    const rc_operand *value = &event->operands[write.operand];
    if (write.process != own->reader.process || event->step >= own->step || value->sight != RC_SEEN)
        return false;
    uint64_t age = own->step - event->step;
    if (age > other->step || other->step - age < regions->differ->finding->first_step)
        return true;
    return rc_map_find(&index_step(regions, !side, other->reader.process, other->step - age)->values,
                       value->digest);
}

static void note_value(ancestry *side, const rc_operand *operand)
{
    if (operand->sight == RC_SEEN)
        rc_map_add(&side->values, operand->digest);
}

/* Notes a write's value, and queues its kernel unless the ancestry ends there. */
static void reach(rc_regions *regions, int side, rc_ref write)
{
    ancestry *own = &regions->sides[side];
    rc_node node = rc_differ_node(regions->differ, side, &write);
    note_value(own, &node.event->operands[write.operand]);
    if (node.site->kind == RC_KERNEL && own->members.count < RC_REGION_LIMIT &&
        !rc_map_find(&own->members, event_key(write)) && !is_old_and_shared(regions, side, write)) {
        rc_map_add(&own->members, event_key(write));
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

static bool other_holds(const rc_regions *regions, int side, rc_ref ref)
{
    const rc_event *event = rc_differ_node(regions->differ, side, &ref).event;
    const rc_operand *operand = &event->operands[ref.operand];
    return operand->sight == RC_SEEN && rc_map_find(&regions->sides[!side].values, operand->digest);
}

static void enter(rc_regions *regions, int side, rc_ref write, rc_map *entered)
{
    if (rc_map_find(&regions->sides[side].members, event_key(write)) && !other_holds(regions, side, write) &&
        rc_map_add(entered, event_key(write)))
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
            if (other_holds(regions, side, at))
                continue;
            rc_writers_of(run, at, NULL, &regions->writers);
            for (size_t i = 0; i < regions->writers.count; i++)
                enter(regions, side, regions->writers.items[i], &entered);
        }
    }
    rc_map_clear(&entered);
    RC_SORT(kernels, by_time);
}

const rc_region_pair *rc_regions_find(rc_regions *regions, rc_pair writes, const bool written[2],
                                      rc_pair readers)
{
    rc_region_pair *found = &regions->found;
    RC_EACH_SIDE (side) {
        ancestry *own = &regions->sides[side];
        clear_ancestry(own);
        const rc_event *reader = rc_differ_node(regions->differ, side, &readers.at[side]).event;
        own->reader = readers.at[side];
        own->step = reader->step;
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
        found->kernels[side].count = 0;
        found->uses_other[!side] = other_holds(regions, side, readers.at[side]) ||
                                   (written[side] && other_holds(regions, side, writes.at[side]));
        if (written[side] && !found->uses_other[!side])
            gather_region(regions, side, writes.at[side]);
    }
    return found;
}

static uint64_t twin_key(const rc_regions *regions, int side, rc_ref at)
{
    rc_node node = rc_differ_node(regions->differ, side, &at);
    uint64_t age = regions->sides[side].step - node.event->step;
    return rc_hash_mix(rc_hash_mix(rc_operator_form(node.site), rc_operator_sizes(node.site)), age);
}

static bool are_twins(const rc_regions *regions, rc_pair pair)
{
    rc_node a = rc_differ_node(regions->differ, 0, &pair.at[0]),
            b = rc_differ_node(regions->differ, 1, &pair.at[1]);
    if (a.site->read_count != b.site->read_count || a.site->read_count == a.site->slot_count ||
        b.site->read_count == b.site->slot_count)
        return false;
    for (uint32_t i = 0; i < a.site->read_count; i++)
        if (a.event->operands[i].sight == RC_SEEN && b.event->operands[i].sight == RC_SEEN &&
            a.event->operands[i].digest == b.event->operands[i].digest)
            return true;
    const rc_line *lines[2] = {rc_describe_line(a.site), rc_describe_line(b.site)};
    return a.site->line_key == b.site->line_key ||
           (lines[0] && lines[1] && *lines[0]->text && strcmp(lines[0]->text, lines[1]->text) == 0);
}

bool rc_regions_twins(rc_regions *regions, rc_pair *twins)
{
    const rc_ref_list *a = &regions->found.kernels[0], *b = &regions->found.kernels[1];
    rc_map first = {0}; /* by key, 1 + the index of B's first such kernel; `next` links the rest */
    size_t *next = rc_memory_new(b->count, sizeof *next);
    for (size_t j = b->count; j--;) {
        uint64_t *head = rc_map_at(&first, twin_key(regions, 1, b->items[j]));
        next[j] = *head;
        *head = j + 1;
    }
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < a->count; i++) {
        size_t j = rc_map_get(&first, twin_key(regions, 0, a->items[i]));
        for (int tries = 0; j && tries < TWIN_TRIES; j = next[j - 1], tries++) {
            rc_pair pair = {{a->items[i], b->items[j - 1]}};
            if (pair.at[0].event + pair.at[1].event >= earliest)
                break;
            if (are_twins(regions, pair)) {
                earliest = pair.at[0].event + pair.at[1].event;
                *twins = pair;
            }
        }
    }
    rc_map_clear(&first);
    free(next);
    return earliest != UINT64_MAX;
}

rc_ref rc_regions_name(rc_regions *regions, int side)
{
    const rc_ref_list *kernels = &regions->found.kernels[side];
    for (size_t i = kernels->count; i--;) {
        rc_ref at = kernels->items[i];
        if (rc_operator_is_reduction(rc_differ_node(regions->differ, side, &at).site))
            return at;
    }
    return kernels->items[kernels->count - 1];
}

bool rc_regions_is_split(rc_regions *regions, rc_pair kernels)
{
    uint64_t counts[2];
    RC_EACH_SIDE (side) {
        rc_node node = rc_differ_node(regions->differ, side, &kernels.at[side]);
        if (!rc_run_process(regions->differ->runs[side], node.process)->steps)
            return false;
        counts[side] = rc_map_get(&index_step(regions, side, node.process, node.event->step)->sites,
                                  rc_site_key(node.site));
    }
    return counts[0] >= 2 * counts[1] || counts[1] >= 2 * counts[0];
}
