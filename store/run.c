/* Loads the sites and blocks of an open run as they are needed, and keeps the latest blocks. */
#include "base/files.h"
#include "base/limits.h"
#include "store/block.h"
#include "store/bundles.h"
#include "store/run_inside.h"

#include <malloc.h>

static rc_slot blank_slot = {.name = "", .label = ""};
static rc_operand blank_operand = {.sight = RC_IGNORED};
static const rc_event blank_event = {.operand_count = 1, .operands = &blank_operand};
static const rc_site blank_site = {RC_SITE_BLANK, .slots = &blank_slot, .slot_count = 1};

static void note_damage(rc_run *run, const char *what)
{
    if (!run->damaged)
        rc_error_set(&run->damage, "the run '%s' is damaged: %s", run->path, what);
    run->damaged = true;
}

bool rc_run_hold(rc_run *run, uint64_t bytes)
{
    run->held += bytes;
    if (!run->damaged && run->held > RC_LIMIT_HELD(run->stored).most)
        run->damaged =
            !rc_limit_check(RC_LIMIT_HELD(run->stored), run->held,
                            rc_path_format("the run '%s' is damaged or", run->path).text, &run->damage);
    return !run->damaged;
}

static bool fetch(rc_run *run, const rc_open_part *from, rc_key key)
{
    run->damaged =
        run->damaged || rc_database_get(from->database, key, &run->value, &run->damage) != RC_FOUND;
    return !run->damaged;
}

bool rc_run_check(const rc_run *run, rc_error *error)
{
    if (run->damaged)
        *error = run->damage;
    return !run->damaged && (!run->whole || rc_run_check(run->whole, error));
}

bool rc_run_is_damaged(const rc_run *run)
{
    return run->damaged;
}

void rc_run_rename(rc_run *run, const char *name)
{
    free(run->path);
    run->path = rc_string_copy(name);
}

const char *rc_run_path(const rc_run *run)
{
    return run->path;
}

uint32_t rc_run_part_count(const rc_run *run)
{
    return (uint32_t)run->parts.count;
}

const rc_part *rc_run_part(const rc_run *run, uint32_t index)
{
    return &run->parts.items[index].manifest;
}

uint32_t rc_run_process_count(const rc_run *run)
{
    return (uint32_t)run->processes.count;
}

const rc_process *rc_run_process(const rc_run *run, uint32_t index)
{
    return &run->processes.items[index].manifest;
}

static const rc_open_part *part_of(const rc_run *run, uint32_t index)
{
    return &run->parts.items[run->processes.items[index].part];
}

const rc_part *rc_run_part_of(const rc_run *run, uint32_t owner)
{
    return &part_of(run, owner)->manifest;
}

uint32_t rc_run_site_count(const rc_run *run)
{
    return run->damaged ? 0 : run->site_count;
}

static uint64_t items_in_block(uint64_t total, uint64_t index, uint64_t block_size)
{
    uint64_t left = total - index * block_size;
    return left < block_size ? left : block_size;
}

static void load_sites(rc_run *run, uint64_t site)
{
    const rc_open_part *from = &run->parts.items[run->parts.count - 1];
    while (from->first_site > site)
        from--;
    uint64_t index = (site - from->first_site) / RC_BLOCK_SITES;
    if (!fetch(run, from, (rc_key){RC_TABLE_SITES, 0, index}))
        return;
    rc_site **sites = run->sites + from->first_site + index * RC_BLOCK_SITES;
    rc_cursor in = {.at = run->value.data, .left = run->value.size};
    uint64_t count = items_in_block(from->manifest.sites, index, RC_BLOCK_SITES);
    for (uint64_t i = 0; i < count && !run->damaged; i++) {
        size_t size = rc_cursor_number(&in);
        const void *encoding = rc_cursor_take(&in, size);
        if (encoding && (sites[i] = rc_site_decode(encoding, size)))
            rc_run_hold(run, malloc_usable_size(sites[i]));
        else
            note_damage(run, "a site is malformed");
    }
}

const rc_site *rc_run_site(rc_run *run, uint64_t site)
{
    if (site >= run->site_count) {
        note_damage(run, "it refers to a site that it does not hold");
        return &blank_site;
    }
    if (!run->sites[site])
        load_sites(run, site);
    return run->sites[site] ? run->sites[site] : &blank_site;
}

uint64_t rc_run_count_step(const rc_run *run, uint32_t owner, uint64_t stored)
{
    const rc_open_process *process = &run->processes.items[owner];
    uint64_t step = stored > process->skipped_steps ? stored - process->skipped_steps : 0;
    step = process->holds_training && step > process->manifest.steps ? process->manifest.steps : step;
    return step + part_of(run, owner)->manifest.shift;
}

static void *decode_events(rc_run *run, const rc_open_part *from, rc_key local, uint64_t count)
{
    bool is_renumbered = from->first_process + from->first_site + from->manifest.shift || run->whole;
    rc_ref first = {.process = local.process, .event = local.index * RC_BLOCK_EVENTS};
    rc_event *events =
        rc_block_decode(run->value.data, run->value.size, first, count, from->manifest.measured);
    for (uint64_t i = 0; events && is_renumbered && i < count; i++) {
        events[i].site += from->first_site;
        events[i].step = rc_run_count_step(run, from->first_process + local.process, events[i].step);
        for (uint32_t j = 0; j < events[i].operand_count; j++)
            for (uint32_t k = 0; k < events[i].operands[j].writer_count; k++)
                ((rc_ref *)events[i].operands[j].writers)[k].process += from->first_process;
    }
    return events;
}

/* Each step ends at an event of its own, after that of the step before. */
static bool are_in_order(const rc_step *steps, uint64_t count)
{
    bool ordered = true;
    for (uint64_t i = 1; i < count; i++)
        ordered &= steps[i - 1].event < steps[i].event;
    return ordered;
}

/* The marks of format 1 are shorter. What they lack is zero. */
static size_t stored_size(const rc_open_part *from, rc_table table, size_t item_size)
{
    if (from->manifest.format > 1)
        return item_size;
    return table == RC_TABLE_STEPS      ? offsetof(rc_step, state_by_use)
           : table == RC_TABLE_OUTCOMES ? offsetof(rc_outcome, count)
                                        : item_size;
}

static void *copy_marks(const rc_run *run, const rc_open_part *from, rc_table table, uint64_t count,
                        size_t item_size)
{
    size_t stored = stored_size(from, table, item_size);
    if (run->value.size != count * stored)
        return NULL;
    void *marks = rc_memory_new(count, item_size);
    for (uint64_t i = 0; i < count; i++)
        memcpy((char *)marks + i * item_size, run->value.data + i * stored, stored);
    if (table != RC_TABLE_STEPS || are_in_order(marks, count))
        return marks;
    free(marks);
    return NULL;
}

static void *load_block(rc_run *run, rc_key key, uint64_t count, size_t item_size)
{
    const rc_open_part *from = part_of(run, key.process);
    key.process -= from->first_process;
    if (!fetch(run, from, key))
        return NULL;
    void *items = key.table == RC_TABLE_EVENTS ? decode_events(run, from, key, count)
                                               : copy_marks(run, from, key.table, count, item_size);
    if (items)
        rc_run_hold(run, malloc_usable_size(items));
    else
        note_damage(run, "a block is malformed");
    return items;
}

/* No two blocks share it: RC_LIMIT_PROCESSES takes 22 bits, and RC_LIMIT_ITEMS leaves the index 34. */
static uint64_t block_key(rc_key key)
{
    return (uint64_t)key.table << 56 | (uint64_t)key.process << 34 | key.index;
}

/* Item `index` of the `total` in one of a process's tables, or NULL. */
static const void *item(rc_run *run, rc_table table, uint32_t owner, uint64_t index, uint64_t total,
                        size_t size)
{
    uint64_t block_size = table == RC_TABLE_EVENTS ? RC_BLOCK_EVENTS : RC_BLOCK_MARKS;
    rc_key key = {table, owner, index / block_size};
    if (index >= total) {
        note_damage(run, "it refers to an event that it does not hold");
        return NULL;
    }
    if (!run->recent || run->blocks.items[run->recent - 1].key != block_key(key))
        run->recent = rc_map_get(&run->block_index, block_key(key));
    if (!run->recent || !run->blocks.items) {
        void *items = load_block(run, key, items_in_block(total, key.index, block_size), size);
        if (!items)
            return NULL;
        RC_PUSH(&run->blocks, (rc_open_block){.key = block_key(key), .items = items});
        run->recent = *rc_map_at(&run->block_index, block_key(key)) = run->blocks.count;
    }
    rc_open_block *found = &run->blocks.items[run->recent - 1];
    found->used = ++run->clock;
    return (const char *)found->items + index % block_size * size;
}

static rc_node blank_node(uint32_t owner)
{
    return (rc_node){.event = &blank_event, .site = &blank_site, .process = owner};
}

rc_node rc_run_node(rc_run *run, uint32_t owner, uint64_t index)
{
    const rc_event *event =
        item(run, RC_TABLE_EVENTS, owner, index, run->processes.items[owner].stored.events, sizeof *event);
    if (!event)
        return blank_node(owner);
    const rc_site *site = rc_run_site(run, event->site);
    if (site->slot_count == event->operand_count && site->scalar_count == event->scalar_count)
        return (rc_node){event, site, owner, index};
    note_damage(run, "an event does not fit its site");
    return blank_node(owner);
}

rc_node rc_run_follow(rc_run *run, rc_ref *ref)
{
    rc_node node = rc_run_node(run, ref->process, ref->event);
    if (ref->operand < node.event->operand_count)
        return node;
    note_damage(run, "it refers to an operand that it does not hold");
    ref->operand = 0;
    return blank_node(ref->process);
}

rc_step rc_run_step(rc_run *run, uint32_t owner, uint64_t index)
{
    const rc_open_process *process = &run->processes.items[owner];
    const rc_step *stored =
        item(run, RC_TABLE_STEPS, owner, process->start.steps + index, process->stored.steps, sizeof *stored);
    rc_step step = stored ? *stored : (rc_step){0};
    step.kernels -= index ? 0 : process->start.step_kernels;
    step.results -= index ? 0 : process->start.step_results;
    step.site += part_of(run, owner)->first_site;
    return step;
}

rc_outcome rc_run_outcome(rc_run *run, uint32_t owner, uint64_t index)
{
    const rc_open_process *process = &run->processes.items[owner];
    index = index < process->outcomes.count ? process->outcomes.items[index] : index;
    const rc_outcome *stored =
        item(run, RC_TABLE_OUTCOMES, owner, index, process->stored.outcomes, sizeof *stored);
    rc_outcome outcome = stored ? *stored : (rc_outcome){0};
    outcome.site += part_of(run, owner)->first_site;
    outcome.step = rc_run_count_step(run, owner, outcome.step);
    if (!outcome.count)
        outcome.count = outcome.flags & RC_OUTCOME_BUNDLE ? outcome.digest & RC_BUNDLE_SIZE_MASK : 1;
    return outcome;
}

rc_action rc_run_action(rc_run *run, uint32_t owner, uint64_t index)
{
    const rc_open_process *process = &run->processes.items[owner];
    const rc_action *stored = item(run, RC_TABLE_ACTIONS, owner, process->skipped_actions + index,
                                   process->stored.actions, sizeof *stored);
    rc_action action = stored ? *stored : (rc_action){0};
    action.site += part_of(run, owner)->first_site;
    action.step = rc_run_count_step(run, owner, action.step);
    return action;
}

const rc_site *rc_run_file_site(rc_run *run, uint32_t part, const rc_file *file)
{
    return rc_run_site(run, run->parts.items[part].first_site + file->site);
}

const rc_site *rc_run_non_finite_site(rc_run *run, uint32_t owner)
{
    const rc_non_finite_outcome *outcome = &rc_run_process(run, owner)->non_finite;
    const rc_site *site = rc_run_site(run, part_of(run, owner)->first_site + outcome->site);
    if (outcome->operand >= site->read_count)
        note_damage(run, "it refers to an operand that it does not hold");
    return site;
}

uint64_t rc_run_format(const rc_run *run)
{
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < run->parts.count; i++)
        oldest = run->parts.items[i].manifest.format < oldest ? run->parts.items[i].manifest.format : oldest;
    return oldest;
}

bool rc_run_prefix_hash(rc_run *run, uint32_t owner, rc_marks kind, uint64_t count,
                        rc_prefix_hash *prefix_hash)
{
    const rc_process *manifest = rc_run_process(run, owner);
    uint64_t marks = kind == RC_STEPS ? manifest->steps : manifest->outcomes;
    if (!manifest->has_prefix_hashes || !count || count % RC_BLOCK_MARKS || count > marks)
        return false;
    const rc_prefix_hash *stored =
        item(run, kind == RC_STEPS ? RC_TABLE_STEP_PREFIX_HASHES : RC_TABLE_OUTCOME_PREFIX_HASHES, owner,
             count / RC_BLOCK_MARKS - 1, marks / RC_BLOCK_MARKS, sizeof *stored);
    if (stored)
        *prefix_hash = *stored;
    return stored;
}

uint64_t rc_run_first_event(const rc_run *run, uint32_t owner)
{
    return run->processes.items[owner].start.events;
}

void rc_run_step_events(rc_run *run, uint32_t owner, uint64_t step, uint64_t *first, uint64_t *end)
{
    const rc_process *manifest = rc_run_process(run, owner);
    uint64_t index = step - rc_run_part_of(run, owner)->first_step;
    *first = *end = 0;
    if (index > manifest->steps)
        return;
    *first = index ? rc_run_step(run, owner, index - 1).event + 1 : rc_run_first_event(run, owner);
    *end = index < manifest->steps ? rc_run_step(run, owner, index).event + 1 : manifest->events;
    if (*first > *end || *end > manifest->events) {
        note_damage(run, "its steps are out of order");
        *first = *end = 0;
    }
}

bool rc_run_step_times(rc_run *run, uint32_t owner, uint64_t index, rc_bytes *step_times,
                       uint32_t *first_site)
{
    const rc_open_part *from = part_of(run, owner);
    rc_key key = {RC_TABLE_STEP_TIMES, owner - from->first_process, index};
    *first_site = from->first_site;
    run->damaged = run->damaged || rc_database_get(from->database, key, step_times, &run->damage) != RC_FOUND;
    return !run->damaged;
}

bool rc_run_code(rc_run *run, uint64_t identity, rc_bytes *code)
{
    rc_error why;
    for (size_t i = 0; identity && !run->damaged && i < run->parts.count; i++) {
        rc_lookup result =
            rc_database_get(run->parts.items[i].database, (rc_key){RC_TABLE_CODE, 0, identity}, code, &why);
        if (result == RC_FOUND)
            return true;
        if (result == RC_UNREADABLE) {
            run->damaged = true;
            run->damage = why;
        }
    }
    return false;
}

static int most_recent_first(const void *a, const void *b)
{
    return RC_ORDER(((const rc_open_block *)b)->used, ((const rc_open_block *)a)->used);
}

static void keep_blocks(rc_run *run, size_t kept)
{
    RC_SORT(&run->blocks, most_recent_first);
    while (run->blocks.count > kept) {
        void *items = run->blocks.items[--run->blocks.count].items;
        run->held -= malloc_usable_size(items);
        free(items);
    }
    rc_map_clear(&run->block_index);
    for (size_t i = 0; i < run->blocks.count; i++)
        *rc_map_at(&run->block_index, run->blocks.items[i].key) = i + 1;
    run->recent = 0;
}

void rc_run_trim(rc_run *run)
{
    if (run->blocks.count >= 2 * run->kept_blocks)
        keep_blocks(run, run->kept_blocks);
}

void rc_run_drop_blocks(rc_run *run)
{
    keep_blocks(run, 0);
}

void rc_run_shift_steps(rc_run *run, uint64_t by)
{
    rc_run_drop_blocks(run);
    for (size_t i = 0; i < run->parts.count; i++) {
        rc_part *part = &run->parts.items[i].manifest;
        part->shift += by;
        part->first_step += by;
        if (part->window_from < part->window_to) {
            part->window_from += by;
            part->window_to += by;
        }
        for (size_t j = 0; j < part->files.count; j++)
            part->files.items[j].step += by;
    }
    for (size_t i = 0; i < run->processes.count; i++)
        run->processes.items[i].manifest.non_finite.step += by;
}
