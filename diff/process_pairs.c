/* Pairs the processes of two runs, and their optimizers. */
#include "diff/differ.h"
#include "store/database.h"

enum {
    OPTIMIZER_LIMIT = 256 /* kinds: a program may make ever new ones, and each has to be paired */
};

typedef struct member {
    uint64_t rank;
    bool trains;
    const char *name;
    uint32_t process;
} member;

typedef RC_ARRAY(member) members;

static int by_job(const member *a, const member *b)
{
    return a->rank != b->rank ? RC_ORDER(a->rank, b->rank) : RC_ORDER(b->trains, a->trains);
}

static int by_job_and_birth(const void *left, const void *right)
{
    const member *a = left, *b = right;
    int order = by_job(a, b);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : RC_ORDER(a->process, b->process);
}

static members list_members(const rc_run *run)
{
    members found = {0};
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        const char *name = rc_facts_get(&process->facts, RC_FACT_NAME);
        if ((process->events || process->outlined) && !rc_process_is_loader(process))
            RC_PUSH(&found, (member){rc_process_rank(process), process->steps > 0, name ? name : "", i});
    }
    RC_SORT(&found, by_job_and_birth);
    return found;
}

typedef struct signatures {
    RC_ARRAY(uint64_t) list; /* in the order of their first steps */
    rc_map set, paired;
} signatures;

/* Passes over the blocks of steps that bring no new optimizer. */
static uint64_t next_step(rc_run *run, uint32_t process, uint64_t step)
{
    rc_prefix_hash before, after;
    for (step++; rc_run_prefix_hash(run, process, RC_STEPS, step, &before) &&
                 rc_run_prefix_hash(run, process, RC_STEPS, step + RC_BLOCK_MARKS, &after) &&
                 before.tally == after.tally;)
        step += RC_BLOCK_MARKS;
    return step;
}

static signatures list_optimizers(rc_differ *differ, rc_run *run, uint32_t process)
{
    signatures found = {0};
    for (uint64_t i = 0; i < rc_run_process(run, process)->steps && !rc_run_is_damaged(run);
         i = next_step(run, process, i)) {
        uint64_t signature = rc_run_step(run, process, i).signature;
        rc_run_trim(run);
        if (rc_map_find(&found.set, signature))
            continue;
        if (found.list.count == OPTIMIZER_LIMIT) {
            rc_ledger_open(rc_differ_ledger(differ), RC_WEIGHTS, "Record the models in several runs.",
                           "Only the first %d kinds of optimizer were compared.", OPTIMIZER_LIMIT);
            break;
        }
        rc_map_add(&found.set, signature);
        RC_PUSH(&found.list, signature);
    }
    return found;
}

static void pair_signatures(rc_process_pair *process_pair, signatures found[2], uint64_t a, uint64_t b)
{
    RC_PUSH(&process_pair->optimizers[0], a);
    RC_PUSH(&process_pair->optimizers[1], b);
    rc_map_add(&found[0].paired, a);
    rc_map_add(&found[1].paired, b);
}

/* A further optimizer is extra, unless it changes weights that both runs have after their last shared step.
 */
static void add_lone_steps(rc_differ *differ, rc_process_pair *process_pair, int side, const rc_map *paired)
{
    rc_run *run = differ->runs[side];
    uint32_t process = process_pair->process[side];
    bool has_last_word = false;
    for (uint64_t i = 0; i < rc_run_process(run, process)->steps && !rc_run_is_damaged(run); i++) {
        rc_step step = rc_run_step(run, process, i);
        bool is_lone = !rc_map_find(paired, step.signature);
        if (is_lone)
            RC_PUSH(&process_pair->lone_steps[side], rc_run_part_of(run, process)->first_step + i);
        /* Format 1 does not say whose weights they are. */
        has_last_word = is_lone && (has_last_word || step.flags & RC_STEP_BORROWS || rc_run_format(run) == 1);
        rc_run_trim(run);
    }
    rc_phrase steps = rc_words_count(process_pair->lone_steps[side].count, "step");
    if (has_last_word)
        rc_ledger_open(rc_differ_ledger(differ), RC_WEIGHTS, "Give both runs the same phases of training.",
                       "Only %s has a further optimizer, whose %s may change weights that both have.",
                       rc_differ_name(differ, side), steps.text);
    else
        rc_ledger_extra(rc_differ_ledger(differ),
                        "Only %s has a further optimizer, whose %s could not be compared.",
                        rc_differ_name(differ, side), steps.text);
}

/* By the shapes of their parameters. Those left over on both sides pair in order: a model that changed its
 * size has diverged, and must not pass for lack of a counterpart. */
static void pair_optimizers(rc_differ *differ, rc_process_pair *process_pair)
{
    signatures found[2];
    RC_EACH_SIDE (side)
        found[side] = list_optimizers(differ, differ->runs[side], process_pair->process[side]);
    for (size_t i = 0; i < found[0].list.count; i++)
        if (rc_map_find(&found[1].set, found[0].list.items[i]))
            pair_signatures(process_pair, found, found[0].list.items[i], found[0].list.items[i]);
    for (size_t i = 0, j = 0; i < found[0].list.count && j < found[1].list.count;) {
        if (rc_map_find(&found[0].paired, found[0].list.items[i]))
            i++;
        else if (rc_map_find(&found[1].paired, found[1].list.items[j]))
            j++;
        else
            pair_signatures(process_pair, found, found[0].list.items[i], found[1].list.items[j]);
    }
    RC_EACH_SIDE (side) {
        if (found[side].paired.count < found[side].list.count)
            add_lone_steps(differ, process_pair, side, &found[side].paired);
        free(found[side].list.items);
        rc_map_clear(&found[side].set);
        rc_map_clear(&found[side].paired);
    }
}

static void add_process_pair(rc_differ *differ, const member *a, const member *b)
{
    rc_process_pair process_pair = {.process = {a->process, b->process}, .rank = a->rank};
    pair_optimizers(differ, &process_pair);
    RC_PUSH(&differ->process_pairs, process_pair);
    RC_EACH_SIDE (side)
        *rc_map_at(&differ->process_pair_of[side], process_pair.process[side]) = differ->process_pairs.count;
}

static void note_alone(rc_differ *differ, int side, const member *alone, const members *others)
{
    bool has_rank = false;
    for (size_t i = 0; i < others->count; i++)
        has_rank |= others->items[i].rank == alone->rank;
    if (!has_rank && others->count)
        rc_ledger_open(rc_differ_ledger(differ), RC_RUNS,
                       "Record both with the same ranks, and gather all their parts.",
                       "Rank %" PRIu64 " is missing from %s.", alone->rank, rc_differ_name(differ, !side));
    else if (alone->trains && others->count)
        rc_ledger_open(rc_differ_ledger(differ), RC_RUNS, "Have both commands start the same trainings.",
                       "A process of %s took optimizer steps, and has no counterpart in %s.",
                       rc_differ_name(differ, side), rc_differ_name(differ, !side));
}

void rc_process_pairs_form(rc_differ *differ)
{
    members all[2] = {list_members(differ->runs[0]), list_members(differ->runs[1])};
    for (size_t i = 0, j = 0; i < all[0].count || j < all[1].count;) {
        int order = i == all[0].count   ? 1
                    : j == all[1].count ? -1
                                        : by_job(&all[0].items[i], &all[1].items[j]);
        if (order < 0)
            note_alone(differ, 0, &all[0].items[i++], &all[1]);
        else if (order > 0)
            note_alone(differ, 1, &all[1].items[j++], &all[0]);
        else
            add_process_pair(differ, &all[0].items[i++], &all[1].items[j++]);
    }
    free(all[0].items);
    free(all[1].items);
}

void rc_process_pairs_clear(rc_differ *differ)
{
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < differ->process_pairs.count; i++) {
            free(differ->process_pairs.items[i].optimizers[side].items);
            free(differ->process_pairs.items[i].lone_steps[side].items);
        }
        rc_map_clear(&differ->process_pair_of[side]);
    }
    free(differ->process_pairs.items);
}

const rc_step_list *rc_process_pairs_lone_steps(const rc_differ *differ, int side, uint32_t process)
{
    uint64_t index = rc_map_get(&differ->process_pair_of[side], process);
    return index ? &differ->process_pairs.items[index - 1].lone_steps[side] : NULL;
}

uint64_t rc_process_pairs_step(const rc_differ *differ, int side, uint32_t process, uint64_t own_step)
{
    return rc_step_list_count(rc_process_pairs_lone_steps(differ, side, process), own_step);
}
