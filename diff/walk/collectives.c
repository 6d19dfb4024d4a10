#include "diff/walk/collectives.h"

#include "trace/hash.h"

#include "diff/frameworks/operators.h"
#include <fnmatch.h>

enum {
    CACHED_STEPS = 4 /* each holds all ranks' calls, and the walk stays near one step */
};

/* One collective of one rank, in both runs. */
typedef struct entry {
    rc_pair at;
    uint64_t name, ordinal; /* among those of that name in its step */
    bool differs;           /* in its inputs, as far as they were seen */
} entry;

typedef struct rank_calls {
    RC_ARRAY(entry) entries;
    rc_map counts; /* by name */
    bool uneven;   /* the runs made different calls */
} rank_calls;

typedef struct step_calls {
    uint64_t steps[2];
    rank_calls *process_pairs; /* NULL while unused */
} step_calls;

struct rc_collectives {
    const rc_differ *differ;
    step_calls cache[CACHED_STEPS];
    size_t next_evicted;
};

rc_collectives *rc_collectives_new(const rc_differ *differ)
{
    rc_collectives *collectives = rc_memory_new(1, sizeof *collectives);
    collectives->differ = differ;
    return collectives;
}

static void clear_step(const rc_differ *differ, step_calls *step)
{
    for (size_t i = 0; step->process_pairs && i < differ->process_pairs.count; i++) {
        free(step->process_pairs[i].entries.items);
        rc_map_clear(&step->process_pairs[i].counts);
    }
    free(step->process_pairs);
}

void rc_collectives_free(rc_collectives *collectives)
{
    for (size_t i = 0; i < CACHED_STEPS; i++)
        clear_step(collectives->differ, &collectives->cache[i]);
    free(collectives);
}

static bool next_call(rc_run *run, rc_ref *at, uint64_t end)
{
    while (at->event < end && !rc_run_is_damaged(run) &&
           !(rc_run_node(run, at->process, at->event).site->flags & RC_OPERATOR_COLLECTIVE))
        at->event++;
    return at->event < end && !rc_run_is_damaged(run);
}

static bool inputs_differ(rc_node a, rc_node b)
{
    for (uint32_t i = 0; i < a.site->read_count && i < b.site->read_count; i++) {
        const rc_operand *x = &a.event->operands[i], *y = &b.event->operands[i];
        if (x->sight != RC_IGNORED && y->sight != RC_IGNORED &&
            (x->sight != RC_SEEN || y->sight != RC_SEEN || x->digest != y->digest))
            return true;
    }
    return false;
}

static void list_calls(const rc_differ *differ, const rc_process_pair *process_pair, const uint64_t steps[2],
                       rank_calls *calls)
{
    rc_pair at = {{{.process = process_pair->process[0]}, {.process = process_pair->process[1]}}};
    uint64_t ends[2];
    RC_EACH_SIDE (side)
        rc_run_step_events(differ->runs[side], process_pair->process[side], steps[side], &at.at[side].event,
                           &ends[side]);
    for (;; at.at[0].event++, at.at[1].event++) {
        bool more[2] = {next_call(differ->runs[0], &at.at[0], ends[0]),
                        next_call(differ->runs[1], &at.at[1], ends[1])};
        calls->uneven |= more[0] != more[1];
        if (!more[0] || !more[1])
            return;
        rc_node a = rc_run_node(differ->runs[0], at.at[0].process, at.at[0].event),
                b = rc_run_node(differ->runs[1], at.at[1].process, at.at[1].event);
        if (strcmp(a.site->name, b.site->name) == 0) {
            uint64_t name = rc_hash_mix_string(0, a.site->name),
                     ordinal = (*rc_map_at(&calls->counts, name))++;
            RC_PUSH(&calls->entries, (entry){at, name, ordinal, inputs_differ(a, b)});
            continue;
        }
        /* The side with more events left is taken to have made an extra call. */
        calls->uneven = true;
        at.at[ends[0] - at.at[0].event > ends[1] - at.at[1].event].event--;
    }
}

static const rank_calls *calls_in(rc_collectives *collectives, const uint64_t steps[2])
{
    const rc_differ *differ = collectives->differ;
    for (size_t i = 0; i < CACHED_STEPS; i++)
        if (collectives->cache[i].process_pairs &&
            memcmp(collectives->cache[i].steps, steps, 2 * sizeof *steps) == 0)
            return collectives->cache[i].process_pairs;
    step_calls *step = &collectives->cache[collectives->next_evicted++ % CACHED_STEPS];
    clear_step(differ, step);
    *step = (step_calls){{steps[0], steps[1]},
                         rc_memory_new(differ->process_pairs.count, sizeof *step->process_pairs)};
    for (size_t i = 0; i < differ->process_pairs.count; i++)
        list_calls(differ, &differ->process_pairs.items[i], steps, &step->process_pairs[i]);
    return step->process_pairs;
}

/* The rank whose input a broadcast hands to all, counted within its group; or RC_RANK_UNKNOWN. */
static uint64_t broadcast_root(rc_node call)
{
    const rc_scalar *root = rc_operator_broadcast_root(call.site);
    return root ? call.event->scalars[root - call.site->scalars] : RC_RANK_UNKNOWN;
}

static bool is_point_to_point(const rc_site *site)
{
    return fnmatch("*recv*", site->name, 0) == 0 || fnmatch("*p2p*", site->name, 0) == 0;
}

/* Adds the calls whose inputs differ: all, or only the counterpart of `only`. */
static void add_differing(const rank_calls *calls, const entry *only, rc_pairs *sources)
{
    for (size_t i = 0; i < calls->entries.count; i++) {
        const entry *call = &calls->entries.items[i];
        if (call->differs && (!only || (call->name == only->name && call->ordinal == only->ordinal)))
            RC_PUSH(sources, call->at);
    }
}

/* A receiver may be a step ahead of its sender or behind it. */
static void add_neighbours(rc_collectives *collectives, const uint64_t steps[2], size_t own,
                           rc_pairs *sources)
{
    for (int shift = -1; shift <= 1; shift++) {
        const rank_calls *process_pairs =
            calls_in(collectives, (uint64_t[]){steps[0] + shift, steps[1] + shift});
        for (size_t i = 0; i < collectives->differ->process_pairs.count; i++)
            if (i != own)
                add_differing(&process_pairs[i], NULL, sources);
    }
}

static const entry *find_entry(const rank_calls *calls, rc_pair call)
{
    for (size_t i = 0; i < calls->entries.count; i++) {
        const entry *found = &calls->entries.items[i];
        if (found->at.at[0].event == call.at[0].event && found->at.at[1].event == call.at[1].event)
            return found;
    }
    return NULL;
}

/* Returns whether each rank's counterpart was certain. */
static bool add_counterparts(const rc_differ *differ, const rank_calls *process_pairs, size_t own,
                             const entry *call, uint64_t only_rank, rc_pairs *sources)
{
    bool exact = true;
    for (size_t i = 0; i < differ->process_pairs.count; i++) {
        if (i == own || (only_rank != RC_RANK_UNKNOWN && differ->process_pairs.items[i].rank != only_rank))
            continue;
        bool matched = call && !process_pairs[i].uneven && !process_pairs[own].uneven &&
                       rc_map_get(&process_pairs[i].counts, call->name) ==
                           rc_map_get(&process_pairs[own].counts, call->name);
        size_t before = sources->count;
        add_differing(&process_pairs[i], matched ? call : NULL, sources);
        exact &= matched || sources->count == before;
    }
    return exact;
}

bool rc_collectives_sources(rc_collectives *collectives, rc_pair call, rc_pairs *sources)
{
    const rc_differ *differ = collectives->differ;
    rc_node a = rc_run_node(differ->runs[0], call.at[0].process, call.at[0].event),
            b = rc_run_node(differ->runs[1], call.at[1].process, call.at[1].event);
    uint64_t steps[2] = {a.event->step, b.event->step}, root = broadcast_root(a);
    size_t own = rc_map_get(&differ->process_pair_of[0], a.process);
    bool own_differs = inputs_differ(a, b);
    sources->count = 0;
    if (!own--) {
        RC_PUSH(sources, call);
        return true;
    }
    if (is_point_to_point(a.site)) {
        add_neighbours(collectives, steps, own, sources);
        return !sources->count;
    }
    const rank_calls *process_pairs = calls_in(collectives, steps);
    const entry *found = find_entry(&process_pairs[own], call);
    if (own_differs && (root == RC_RANK_UNKNOWN || root == differ->process_pairs.items[own].rank))
        RC_PUSH(sources, call);
    bool exact = add_counterparts(differ, process_pairs, own, found, root, sources);
    if (sources->count || root == RC_RANK_UNKNOWN)
        return exact;
    /* In a subgroup, the root is another rank than its number says. */
    if (own_differs)
        RC_PUSH(sources, call);
    add_counterparts(differ, process_pairs, own, found, RC_RANK_UNKNOWN, sources);
    return !sources->count;
}

/* Moves `call` to its write of the buffer that the reader copies into. One that works in place needs no copy.
 */
static bool writes_same_buffer(rc_run *run, rc_ref read, rc_ref *call)
{
    rc_node reader = rc_run_follow(run, &read), node = rc_run_node(run, call->process, call->event);
    if (call->event >= read.event || reader.event->operands[read.operand].writer_count ||
        reader.site->read_count != 1 || reader.site->slot_count != 2 || !reader.event->operands[1].buffer)
        return false;
    for (call->operand = node.site->read_count; call->operand < node.site->slot_count; call->operand++)
        if (node.event->operands[call->operand].buffer == reader.event->operands[1].buffer)
            return !(node.site->read_count &&
                     node.event->operands[0].buffer == reader.event->operands[1].buffer);
    return false;
}

bool rc_collectives_delivered(rc_collectives *collectives, rc_pair reads, rc_pair *call)
{
    const rc_differ *differ = collectives->differ;
    size_t own = rc_map_get(&differ->process_pair_of[0], reads.at[0].process);
    if (!own-- || differ->process_pairs.items[own].process[1] != reads.at[1].process ||
        differ->finding->summaries[0].ranks < 2)
        return false;
    uint64_t steps[2];
    RC_EACH_SIDE (side)
        steps[side] = rc_differ_node(differ, side, &reads.at[side]).event->step;
    const rank_calls *calls = &calls_in(collectives, steps)[own];
    for (size_t i = calls->entries.count; i--;) {
        *call = calls->entries.items[i].at;
        if (writes_same_buffer(differ->runs[0], reads.at[0], &call->at[0]) &&
            writes_same_buffer(differ->runs[1], reads.at[1], &call->at[1]))
            return true;
    }
    return false;
}
