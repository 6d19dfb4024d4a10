/* Pairs the outcomes of one step: its state, what it reads back or leaves at the end, and the scores from
 * which it chooses. Each kind is paired by a series of keys, from the surest to the least sure. */
#include "diff/describe.h"
#include "diff/distance/nearest.h"
#include "diff/distance/track.h"
#include "diff/frameworks/pytorch.h"
#include "diff/verdict/values.h"
#include "store/state_slot.h"

#include <stdlib.h>

typedef struct role {
    uint32_t vertex;
    uint64_t key;
} role;

typedef RC_ARRAY(role) roles;

typedef enum role_kind {
    WEIGHT,
    READ_BACK,
    LEFT, /* at the end. Runs that are built differently leave different things, which is no cause for doubt
           */
    SCORES,
    KINDS
} role_kind;

static int by_event(const void *left, const void *right)
{
    const rc_ref *a = left, *b = right;
    return a->event != b->event ? RC_ORDER(a->event, b->event) : RC_ORDER(a->operand, b->operand);
}

static bool trains(const rc_process *process)
{
    return process->steps || rc_facts_get(&process->facts, RC_FACT_BACKWARD);
}

/* Weights that nothing trains are inputs, and may well differ, as after folding a norm into them. */
static bool is_listed(rc_run *run, uint32_t process, const rc_outcome *outcome)
{
    const rc_site *site = rc_run_site(run, outcome->site);
    bool is_timing = outcome->flags & RC_OUTCOME_LOOSE &&
                     (rc_run_process(run, process)->steps || site->flags & RC_OPERATOR_TIMING);
    bool is_given = outcome->flags & RC_OUTCOME_WEIGHT && !trains(rc_run_process(run, process));
    bool only_steers = !(outcome->flags & RC_OUTCOME_FINAL) && rc_lines_is_internal(site);
    bool is_number =
        site->flags & RC_OPERATOR_VALUE && (site->kind == RC_INSPECT || site->flags & RC_OPERATOR_RETURNED);
    return !(outcome->flags &
             (RC_OUTCOME_INCIDENTAL | RC_OUTCOME_SUPERSEDED | RC_OUTCOME_UNUSED | RC_OUTCOME_BUNDLE)) &&
           !is_timing && !is_given && !only_steers && !is_number && !rc_pytorch_saves_numbers(site);
}

/* What is left at the end is compared in the step that wrote it. */
static rc_ref place_outcome(rc_run *run, rc_ref at, uint64_t flags)
{
    const rc_operand *read = &rc_run_follow(run, &at).event->operands[at.operand];
    if (!(flags & RC_OUTCOME_LAST) || flags & RC_OUTCOME_WEIGHT || read->writer_count != 1)
        return at;
    rc_ref write = read->writers[0];
    rc_node writer = rc_run_follow(run, &write);
    return writer.site->kind == RC_KERNEL && write.process == at.process &&
                   writer.event->operands[write.operand].digest == read->digest
               ? write
               : at;
}

void rc_roles_list_outcomes(rc_track *track)
{
    for (int side = 0; side < 2; side++) {
        rc_run *run = track->runs[side];
        uint32_t process = track->processes[side];
        for (uint64_t i = 0; i < rc_run_process(run, process)->outcomes && !rc_run_is_damaged(run); i++) {
            rc_outcome outcome = rc_run_outcome(run, process, i);
            rc_ref at = {outcome.event, process, (uint32_t)outcome.operand};
            if (!(outcome.flags & RC_OUTCOME_FINAL) && outcome.event >= rc_run_process(run, process)->events)
                rc_say(&track->distance->doubts,
                       "%s is scored after later trainings, where no distance is measured. Evaluate each "
                       "training before the next one begins.",
                       rc_track_name(track, side));
            if (is_listed(run, process, &outcome))
                RC_PUSH(&track->outcomes[side], (rc_listed_outcome){place_outcome(run, at, outcome.flags),
                                                                    outcome.key, outcome.flags});
            rc_run_trim(run);
        }
        RC_SORT(&track->outcomes[side], by_event);
    }
}

static void list_roles(rc_track *track, int side, roles lists[KINDS][2])
{
    const rc_step_graph *graph = &track->graphs[side];
    for (uint32_t i = graph->first_state; i - graph->first_state < graph->state_count; i++) {
        const rc_slot *slot = graph->vertices.items[i].slot;
        uint64_t key = rc_hash_mix_string(rc_hash_mix_string(0, rc_describe_label(slot)),
                                          rc_state_slot_read(slot).member);
        RC_PUSH(&lists[WEIGHT][side], (role){i, key});
    }

    for (size_t *next = &track->next_outcome[side];
         *next < track->outcomes[side].count &&
         track->outcomes[side].items[*next].at.event < track->ends[side];
         ++*next) {
        const rc_listed_outcome *outcome = &track->outcomes[side].items[*next];
        uint32_t vertex = rc_step_graph_find(graph, outcome->at);
        role_kind kind = outcome->flags & RC_OUTCOME_WEIGHT  ? WEIGHT
                         : outcome->flags & RC_OUTCOME_FINAL ? LEFT
                                                             : READ_BACK;
        if (vertex != RC_NO_VERTEX)
            RC_PUSH(&lists[kind][side], (role){vertex, outcome->key});
    }
    for (uint32_t i = 0;
         !rc_run_process(track->runs[side], track->processes[side])->steps && i < graph->vertices.count; i++)
        if (graph->vertices.items[i].slot->flags & RC_TENSOR_SCORES)
            RC_PUSH(&lists[SCORES][side],
                    (role){i, rc_hash_mix_string(0, graph->vertices.items[i].site->name)});
}

static void bind(const rc_track *track, uint32_t own, uint32_t other)
{
    rc_track_pair(track, own, other, RC_BOND_ROLE);
    rc_track_vertex(track, RC_OWN, own)->is_outcome = true;
}

static void drop_paired(const rc_track *track, roles lists[2])
{
    for (int side = 0; side < 2; side++) {
        size_t kept = 0;
        for (size_t i = 0; i < lists[side].count; i++)
            if (!rc_track_vertex(track, side, lists[side].items[i].vertex)->bond)
                lists[side].items[kept++] = lists[side].items[i];
        lists[side].count = kept;
    }
}

typedef uint64_t keyer(const rc_vertex *vertex, uint64_t key);

static uint64_t by_key(const rc_vertex *vertex, uint64_t key)
{
    return rc_hash_mix(key, vertex->count);
}

static uint64_t by_key_and_digest(const rc_vertex *vertex, uint64_t key)
{
    return rc_hash_mix(key, vertex->digest);
}

static uint64_t by_size(const rc_vertex *vertex, uint64_t key)
{
    (void)key;
    return rc_hash_mix(vertex->count, rc_dtype_is_float(vertex->slot->dtype));
}

static uint64_t by_size_and_kind(const rc_vertex *vertex, uint64_t key)
{
    return rc_hash_mix_string(by_size(vertex, key),
                              vertex->site->kind == RC_STATE ? rc_state_slot_read(vertex->slot).member : "");
}

/* Pairs the n-th with the n-th, under each key that both runs have equally often, and at most `most` times.
 */
static void pair_in_order(const rc_track *track, roles lists[2], keyer *key_of, uint64_t most)
{
    rc_map counts[2] = {0}, others = {0}, seen = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < lists[side].count; i++) {
            const role *one = &lists[side].items[i];
            uint64_t key = key_of(rc_track_vertex(track, side, one->vertex), one->key),
                     call = (*rc_map_at(&counts[side], key))++;
            if (side == RC_OTHER)
                *rc_map_at(&others, rc_hash_mix(key, call)) = one->vertex;
        }
    }
    for (size_t i = 0; i < lists[RC_OWN].count; i++) {
        const role *one = &lists[RC_OWN].items[i];
        const rc_vertex *own = rc_track_vertex(track, RC_OWN, one->vertex);
        uint64_t key = key_of(own, one->key), call = (*rc_map_at(&seen, key))++,
                 count = rc_map_get(&counts[0], key);
        if (count != rc_map_get(&counts[1], key) || count > most)
            continue;
        uint32_t partner = (uint32_t)rc_map_get(&others, rc_hash_mix(key, call));
        const rc_vertex *other = rc_track_vertex(track, RC_OTHER, partner);
        if (rc_vertices_fit(own, other) || (own->digest && own->digest == other->digest))
            bind(track, one->vertex, partner);
    }
    rc_map_clear(&counts[0]);
    rc_map_clear(&counts[1]);
    rc_map_clear(&others);
    rc_map_clear(&seen);
    drop_paired(track, lists);
}

static void pair_nearest(const rc_track *track, roles lists[2], double widest)
{
    for (int side = 0; side < 2; side++) {
        rc_neighbours neighbours = {0};
        for (size_t i = 0; i < lists[!side].count; i++)
            rc_neighbours_add(&neighbours, &track->graphs[!side], lists[!side].items[i].vertex);
        rc_neighbours_sort(&neighbours);
        for (size_t i = 0; i < lists[side].count; i++) {
            uint32_t index = lists[side].items[i].vertex;
            rc_vertex *vertex = rc_track_vertex(track, side, index);
            double gap;
            uint32_t found = vertex->has_sketch && !vertex->bond
                                 ? rc_neighbours_nearest(&neighbours, &track->graphs[!side], vertex, &gap)
                                 : RC_NO_VERTEX;
            if (found != RC_NO_VERTEX && gap <= widest && side == RC_OWN)
                bind(track, index, found);
            else if (found != RC_NO_VERTEX && !(gap > 0))
                vertex->bond = RC_BOND_ROLE; /* it repeats one that has a partner */
        }
        rc_neighbours_clear(&neighbours);
    }
    drop_paired(track, lists);
}

static rc_phrase describe(const rc_vertex *vertex, role_kind kind)
{
    return kind == WEIGHT ? rc_words_format("%s", rc_describe_label(vertex->slot))
                          : rc_words_format("%s%s", rc_describe_a_slot(vertex->slot).text,
                                            rc_describe_at(vertex->site).text);
}

/* NULL if there is none. Two optimizers may keep their books differently, and the weights show the result. */
static const rc_vertex *first_left(const rc_track *track, int side, const roles *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const rc_vertex *vertex = rc_track_vertex(track, side, list->items[i].vertex);
        if (vertex->site->kind != RC_STATE || rc_state_slot_read(vertex->slot).role != RC_STATE_OF_OPTIMIZER)
            return vertex;
        if (!i)
            rc_say(&track->distance->notes, "Not compared: optimizer state that only %s has.",
                   rc_track_name(track, side));
    }
    return NULL;
}

static void enter_leftovers(const rc_track *track, const roles lists[2], role_kind kind)
{
    enum {
        SENTENCE_LIMIT = 12
    };
    rc_distance *distance = track->distance;
    const rc_vertex *left[2] = {first_left(track, 0, &lists[0]), first_left(track, 1, &lists[1])};
    int side = !left[0];
    if (!left[side])
        return;
    if (kind == READ_BACK && track->is_split && !rc_track_has_no_steps(track))
        rc_say(&distance->notes, "Not compared: values read back%s, which belong to a part of the batch.",
               rc_describe_at(left[side]->site).text);
    else if (left[0] && left[1] && distance->doubts.count < SENTENCE_LIMIT)
        rc_say(&distance->doubts,
               "Each run has an outcome that could not be compared with the other's: %s in %s, and %s in %s. "
               "Have both read as many, of one shape.",
               describe(left[0], kind).text, rc_track_name(track, 0), describe(left[1], kind).text,
               rc_track_name(track, 1));
    else if (!(left[0] && left[1]) && distance->notes.count < SENTENCE_LIMIT)
        rc_say(&distance->notes, "Not compared: outcomes that only %s has, such as %s.",
               rc_track_name(track, side), describe(left[side], kind).text);
}

/* The writes of which two outcomes are copies are that outcome too, unless one run wrote it once more. */
static void pair_originals(const rc_track *track)
{
    const rc_step_graph *graphs = track->graphs;
    rc_map others = {0};
    for (size_t i = 0; i < graphs[RC_OTHER].vertices.count; i++)
        rc_map_add(&others, rc_hash_mix(graphs[RC_OTHER].vertices.items[i].digest,
                                        graphs[RC_OTHER].vertices.items[i].buffer));
    for (uint32_t i = 0; i < graphs[RC_OWN].vertices.count; i++) {
        const rc_vertex *outcome = &graphs[RC_OWN].vertices.items[i];
        uint32_t own = outcome->is_outcome ? rc_step_graph_original(&graphs[RC_OWN], i) : RC_NO_VERTEX;
        uint32_t other =
            own != RC_NO_VERTEX ? rc_step_graph_original(&graphs[RC_OTHER], outcome->partner) : RC_NO_VERTEX;
        if (other == RC_NO_VERTEX || graphs[RC_OWN].vertices.items[own].bond)
            continue;
        uint64_t buffer = graphs[RC_OTHER].vertices.items[other].buffer;
        if (!(outcome->gap > 0) || !rc_map_find(&others, rc_hash_mix(outcome->digest, buffer)))
            bind(track, own, other);
    }
    rc_map_clear(&others);
}

void rc_roles_pair(rc_track *track)
{
    roles lists[KINDS][2] = {0};
    for (int side = 0; side < 2; side++)
        list_roles(track, side, lists);
    /* The last values of layers that are numbered share a key, and come in any order. */
    pair_in_order(track, lists[WEIGHT], by_key, 1);
    pair_in_order(track, lists[WEIGHT], by_key_and_digest, UINT64_MAX);
    pair_nearest(track, lists[WEIGHT], 0.02);
    pair_in_order(track, lists[WEIGHT], by_key, UINT64_MAX);
    pair_in_order(track, lists[WEIGHT], by_size_and_kind, UINT64_MAX);
    enter_leftovers(track, lists[WEIGHT], WEIGHT);

    pair_in_order(track, lists[READ_BACK], by_key, UINT64_MAX);
    pair_nearest(track, lists[READ_BACK], 0.02);
    pair_in_order(track, lists[READ_BACK], by_size, UINT64_MAX);
    enter_leftovers(track, lists[READ_BACK], READ_BACK);

    pair_in_order(track, lists[LEFT], by_key, UINT64_MAX);
    pair_nearest(track, lists[LEFT], 1);
    pair_in_order(track, lists[LEFT], by_size, 1);
    if (track->is_split && rc_track_has_no_steps(track))
        enter_leftovers(track, lists[LEFT], LEFT); /* only the gradients can show that the pieces add up */
    pair_in_order(track, lists[SCORES], by_key, UINT64_MAX);
    pair_originals(track);
    for (role_kind kind = 0; kind < KINDS; kind++) {
        free(lists[kind][0].items);
        free(lists[kind][1].items);
    }
}
