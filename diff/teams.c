/* Pairs the processes of two runs, and their optimizers. */
#include "diff/differ.h"
#include "store/database.h"

enum {
    OPTIMIZER_LIMIT = 256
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
    rc_milestone before, after;
    for (step++; rc_run_milestone(run, process, RC_STEPS, step, &before) &&
                 rc_run_milestone(run, process, RC_STEPS, step + RC_BLOCK_MARKS, &after) &&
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
            rc_say(&differ->finding->doubts, "Only the first %d kinds of optimizer were compared.",
                   OPTIMIZER_LIMIT);
            break;
        }
        rc_map_add(&found.set, signature);
        RC_PUSH(&found.list, signature);
    }
    return found;
}

static void pair_signatures(rc_team *team, signatures found[2], uint64_t a, uint64_t b)
{
    RC_PUSH(&team->optimizers[0], a);
    RC_PUSH(&team->optimizers[1], b);
    rc_map_add(&found[0].paired, a);
    rc_map_add(&found[1].paired, b);
}

/* By the shapes of their parameters. Those left over on both sides pair in order: a model that changed its
 * size has diverged, and must not pass for lack of a counterpart. */
static void pair_optimizers(rc_differ *differ, rc_team *team)
{
    signatures found[2];
    RC_EACH_SIDE (side)
        found[side] = list_optimizers(differ, differ->runs[side], team->process[side]);
    for (size_t i = 0; i < found[0].list.count; i++)
        if (rc_map_find(&found[1].set, found[0].list.items[i]))
            pair_signatures(team, found, found[0].list.items[i], found[0].list.items[i]);
    for (size_t i = 0, j = 0; i < found[0].list.count && j < found[1].list.count;) {
        if (rc_map_find(&found[0].paired, found[0].list.items[i]))
            i++;
        else if (rc_map_find(&found[1].paired, found[1].list.items[j]))
            j++;
        else
            pair_signatures(team, found, found[0].list.items[i], found[1].list.items[j]);
    }
    RC_EACH_SIDE (side) {
        rc_run *run = differ->runs[side];
        uint32_t process = team->process[side];
        bool has_lone = found[side].paired.count < found[side].list.count;
        for (uint64_t i = 0; has_lone && i < rc_run_process(run, process)->steps && !rc_run_is_damaged(run);
             i++) {
            if (!rc_map_find(&found[side].paired, rc_run_step(run, process, i).signature))
                RC_PUSH(&team->lone_steps[side], rc_run_part_of(run, process)->first_step + i);
            rc_run_trim(run);
        }
        if (has_lone)
            rc_say(&differ->finding->notes,
                   "Only %s has a further optimizer, whose %s could not be compared.",
                   rc_differ_name(differ, side), rc_words_count(team->lone_steps[side].count, "step").text);
        free(found[side].list.items);
        rc_map_clear(&found[side].set);
        rc_map_clear(&found[side].paired);
    }
}

static void add_team(rc_differ *differ, const member *a, const member *b)
{
    rc_team team = {.process = {a->process, b->process}, .rank = a->rank};
    pair_optimizers(differ, &team);
    RC_PUSH(&differ->teams, team);
    RC_EACH_SIDE (side)
        *rc_map_at(&differ->team_of[side], team.process[side]) = differ->teams.count;
}

static void note_alone(rc_differ *differ, int side, const member *alone, const members *others)
{
    bool has_rank = false;
    for (size_t i = 0; i < others->count; i++)
        has_rank |= others->items[i].rank == alone->rank;
    if (!has_rank && others->count)
        rc_say(&differ->finding->doubts, "Rank %" PRIu64 " is missing from %s.", alone->rank,
               rc_differ_name(differ, !side));
    else if (alone->trains && others->count)
        rc_say(&differ->finding->doubts,
               "A process of %s took optimizer steps, and has no counterpart in %s.",
               rc_differ_name(differ, side), rc_differ_name(differ, !side));
}

void rc_teams_form(rc_differ *differ)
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
            add_team(differ, &all[0].items[i++], &all[1].items[j++]);
    }
    free(all[0].items);
    free(all[1].items);
}

void rc_teams_clear(rc_differ *differ)
{
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < differ->teams.count; i++) {
            free(differ->teams.items[i].optimizers[side].items);
            free(differ->teams.items[i].lone_steps[side].items);
        }
        rc_map_clear(&differ->team_of[side]);
    }
    free(differ->teams.items);
}

uint64_t rc_teams_step(const rc_differ *differ, int side, uint32_t process, uint64_t own_step)
{
    uint64_t index = rc_map_get(&differ->team_of[side], process);
    if (!index)
        return own_step;
    const rc_team *team = &differ->teams.items[index - 1];
    size_t low = 0, high = team->lone_steps[side].count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (team->lone_steps[side].items[middle] < own_step)
            low = middle + 1;
        else
            high = middle;
    }
    return own_step - low;
}
