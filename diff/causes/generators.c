/* The rule for a random draw from generators in different states. Each run has a chain of draws that led to
 * its state. The rule names where the two part: a seed, a resume, an extra draw, or another order. */
#include "diff/causes/choosers.h"
#include "diff/causes/history.h"
#include "diff/causes/seeding.h"
#include "diff/frameworks/operators.h"

enum {
    SEARCHED_EVENTS = 1 << 18 /* to each side of the origin, so that a long run is not searched to its ends */
};

typedef struct draw {
    const rc_site *site;
    uint64_t event, step, before;
} draw;

/* The origin's draw, then each one that left the state in which the one before it in the list began. */
typedef struct chain {
    RC_ARRAY(draw) draws;
    bool is_whole; /* the search reached the start of the process */
    bool has_jump; /* there are earlier draws with this seed, which do not lead here */
    size_t shared; /* the latest that began in a state of the other chain's */
} chain;

static chain read_chain(rc_case *facts, int side)
{
    rc_node origin = facts->nodes[side];
    rc_draw last = origin.event->draw;
    chain found = {.is_whole = origin.index <= SEARCHED_EVENTS};
    RC_PUSH(&found.draws, (draw){origin.site, origin.index, origin.event->step, last.before});
    for (uint64_t i = origin.index; i-- > (found.is_whole ? 0 : origin.index - SEARCHED_EVENTS);
         rc_case_trim(facts)) {
        rc_node node = rc_run_node(facts->differ->runs[side], origin.process, i);
        if (!node.event->drew || node.event->draw.seed != last.seed)
            continue;
        found.has_jump = node.event->draw.after != last.before && node.event->draw.after != RC_DRAW_UNKNOWN;
        if (!found.has_jump) {
            last = node.event->draw;
            RC_PUSH(&found.draws, (draw){node.site, i, node.event->step, last.before});
        }
    }
    return found;
}

static const draw *root_of(const chain *of)
{
    return &of->draws.items[of->draws.count - 1];
}

static bool find_shared(chain chains[2])
{
    rc_map states = {0};
    uint64_t found = 0;
    for (size_t i = chains[1].draws.count; i--;)
        *rc_map_at(&states, chains[1].draws.items[i].before) = i + 1;
    for (size_t i = 0; i < chains[0].draws.count && !found; i++) {
        found = rc_map_get(&states, chains[0].draws.items[i].before);
        chains[0].shared = i;
        chains[1].shared = found - 1;
    }
    rc_map_clear(&states);
    return found;
}

static bool is_private(const rc_case *facts)
{
    const rc_site *site = facts->nodes[0].site;
    return site->flags & RC_OPERATOR_OWN_GENERATOR;
}

/* The last call that gave the global generator the seed that it has now. */
static rc_actions find_seeding(const rc_case *facts, int side, uint64_t before)
{
    rc_actions at = rc_actions_before(facts->differ->runs[side], facts->nodes[side].process, before,
                                      RC_ACTION_SEEDED, "torch");
    while (rc_actions_previous(&at) && at.action.value != facts->nodes[side].event->draw.seed)
        continue;
    return at;
}

static bool explain_seeding(rc_case *facts, const chain chains[2])
{
    rc_actions seeds[2];
    RC_EACH_SIDE (side)
        seeds[side] = find_seeding(facts, side, root_of(&chains[side])->event);
    /* A run from before actions were recorded has none at all. */
    RC_EACH_SIDE (side)
        if (is_private(facts) || !rc_run_process(facts->differ->runs[side], facts->trainers[side])->actions)
            return false;
    rc_seeding seeding = rc_seeding_compare(facts, seeds, "PyTorch's generator", RC_REMEDY_SEED);
    facts->remedy = seeding.differs ? seeding.remedy : facts->remedy;
    if (seeding.site)
        rc_case_set_clue(facts, seeding.site, "seeded");
    return seeding.differs;
}

static bool explain_lost_state(rc_case *facts, const chain chains[2], bool have_shared)
{
    int side = facts->resume.side;
    if (!facts->resume.exists || facts->trainers[side] != facts->nodes[side].process)
        return false;
    const draw *met = have_shared ? &chains[!side].draws.items[chains[!side].shared] : NULL;
    if (met && met->step >= facts->resume.step)
        return false;
    rc_case_state_resume(facts);
    RC_EVIDENCE(facts, "It does not carry on the state of %s.",
                is_private(facts) ? "the private torch.Generator that this draw has"
                                  : "PyTorch's global generator");
    if (met && !chains[side].shared && met->step < facts->resume.step)
        RC_EVIDENCE(facts, "It starts again from the state that %s had in step %" PRIu64 ".",
                    facts->names[!side], met->step);
    facts->remedy = is_private(facts) ? RC_REMEDY_RESTORE_PRIVATE_GENERATOR : RC_REMEDY_RESTORE_GENERATOR;
    rc_actions restore =
        rc_case_last_action(facts, side, RC_ACTION_GENERATOR_RESTORED,
                            rc_operator_is_on_device(facts->nodes[side].site) ? "cuda" : "torch");
    if (restore.site && restore.action.step >= facts->resume.step && !is_private(facts)) {
        RC_EVIDENCE(facts, "It does restore a state%s, but another one.",
                    rc_case_describe_call(restore.site).text);
        facts->remedy = !met && facts->origin->rank ? RC_REMEDY_RESTORE_EACH_RANKS_GENERATOR
                                                    : RC_REMEDY_SAVE_AT_ONE_MOMENT;
    }
    return true;
}

/* By site, from the shared draw to the end of the origin's step: the origin may be one that only came early.
 */
static void count_draws(rc_case *facts, int side, const chain *of, rc_map *counts)
{
    uint64_t first, end, origin = facts->nodes[side].index;
    uint32_t process = facts->nodes[side].process;
    for (size_t i = 1; i <= of->shared; i++)
        rc_map_add(counts, rc_site_key(of->draws.items[i].site));
    rc_run_step_events(facts->differ->runs[side], process, facts->nodes[side].event->step, &first, &end);
    for (uint64_t i = origin; i < end && i < origin + SEARCHED_EVENTS; i++, rc_case_trim(facts)) {
        rc_node node = rc_run_node(facts->differ->runs[side], process, i);
        if (node.event->drew && node.event->draw.seed == facts->nodes[side].event->draw.seed)
            rc_map_add(counts, rc_site_key(node.site));
    }
}

static bool explain_extra_draws(rc_case *facts, int side, const chain *of, const rc_map counts[2])
{
    rc_map taken = {0};
    const draw *first = NULL;
    uint64_t extra = 0;
    for (size_t i = of->shared; i > 0; i--) {
        uint64_t key = rc_site_key(of->draws.items[i].site);
        if (rc_map_get(&counts[side], key) <= rc_map_get(&counts[!side], key) + rc_map_get(&taken, key))
            continue;
        rc_map_add(&taken, key);
        first = extra++ ? first : &of->draws.items[i];
    }
    rc_map_clear(&taken);
    if (!first)
        return false;
    bool follows_resume =
        facts->resume.exists && facts->resume.side == side && first->step == facts->resume.step;
    rc_case_set_clue(facts, first->site, "draw");
    if (first->event < rc_run_first_event(facts->differ->runs[side], facts->nodes[side].process)) {
        RC_EVIDENCE(facts, "Before %s begins, the earlier trainings have drawn from it, starting with %s%s.",
                    facts->names[side], first->site->name, rc_describe_at(first->site).text);
        facts->remedy = facts->nodes[side].site->flags & RC_OPERATOR_OWN_GENERATOR
                            ? RC_REMEDY_GENERATOR_FOR_EACH_TRAINING
                            : RC_REMEDY_SEED_EACH_TRAINING;
        return true;
    }
    if (follows_resume)
        rc_case_state_resume(facts);
    RC_EVIDENCE(facts, "%s made %s that %s did not, starting with %s%s.", facts->names[side],
                rc_words_count(extra, "random draw").text, facts->names[!side], first->site->name,
                rc_describe_at(first->site).text);
    const rc_line *library = rc_site_line(first->site, RC_LINE_LIBRARY);
    if (library)
        RC_EVIDENCE(facts, "That draw is made in %s, at %s:%" PRIu32 ".", library->function,
                    rc_describe_file(library->file), library->number);
    facts->remedy = !follows_resume                        ? RC_REMEDY_ISOLATE_EXTRA_DRAW
                    : rc_pytorch_samples_data(first->site) ? RC_REMEDY_ISOLATE_LOADER
                                                           : RC_REMEDY_RESTORE_GENERATOR_LAST;
    return true;
}

static rc_phrase describe_drawn(const rc_site *site)
{
    return site->slot_count ? rc_describe_a_slot(&site->slots[site->slot_count - 1])
                            : rc_describe_name(site->name);
}

static void explain_parting(rc_case *facts, const chain chains[2])
{
    rc_map counts[2] = {0};
    RC_EACH_SIDE (side)
        count_draws(facts, side, &chains[side], &counts[side]);
    int more = chains[1].shared > chains[0].shared;
    bool has_extra = explain_extra_draws(facts, more, &chains[more], counts) ||
                     explain_extra_draws(facts, !more, &chains[!more], counts);
    rc_map_clear(&counts[0]);
    rc_map_clear(&counts[1]);
    const rc_site *a = chains[0].draws.items[chains[0].shared].site,
                  *b = chains[1].draws.items[chains[1].shared].site;
    if (has_extra)
        return;
    rc_case_set_clue(facts, a, "draw");
    if (rc_site_key(a) == rc_site_key(b) && chains[0].shared == chains[1].shared) {
        RC_EVIDENCE(facts, "The generators part at %s%s, which draws another amount in each run.", a->name,
                    rc_describe_at(a).text);
        facts->remedy = RC_REMEDY_ISOLATE_UNEVEN_DRAW;
        return;
    }
    RC_EVIDENCE(
        facts,
        "The runs make their draws in another order. From one state, %s goes on with %s%s, and %s with %s%s.",
        facts->names[0], describe_drawn(a).text, rc_describe_at(a).text, facts->names[1],
        describe_drawn(b).text, rc_describe_at(b).text);
    facts->remedy = RC_REMEDY_DRAW_IN_SAME_ORDER;
    if (rc_site_key(a) == rc_site_key(b))
        rc_choosers_of_order(facts);
}

/* A chain that begins with a jump began later than the other, unless both jump at one place. */
static bool explain_jump(rc_case *facts, const chain chains[2], bool have_shared)
{
    const draw *roots[2] = {root_of(&chains[0]), root_of(&chains[1])};
    RC_EACH_SIDE (side) {
        const draw *met = &chains[!side].draws.items[have_shared ? chains[!side].shared : 0];
        bool meets_in_time = have_shared && met->step == chains[side].draws.items[chains[side].shared].step &&
                             (met != roots[!side] || chains[!side].has_jump);
        if (!chains[side].has_jump || meets_in_time || roots[side]->step < roots[!side]->step)
            continue;
        rc_actions restore = rc_actions_last(facts->differ->runs[side], facts->nodes[side].process,
                                             roots[side]->event, RC_ACTION_GENERATOR_RESTORED, "torch");
        RC_EVIDENCE(facts,
                    "In %s the generator was seeded or restored before %s%s, to another state than %s had.",
                    facts->names[side], roots[side]->site->name, rc_describe_at(roots[side]->site).text,
                    facts->names[!side]);
        if (restore.site && !is_private(facts))
            RC_EVIDENCE(facts, "It was last restored in step %" PRIu64 "%s.", restore.action.step,
                        rc_case_describe_call(restore.site).text);
        rc_case_set_clue(facts, roots[side]->site, "draw");
        facts->remedy = RC_REMEDY_SEED_AT_SAME_POINTS;
        return true;
    }
    return false;
}

static bool has_persistent_workers(const rc_case *facts)
{
    rc_actions loader = rc_case_actions(facts, facts->resume.side, RC_ACTION_WORKERS, NULL);
    while (rc_actions_previous(&loader) && !loader.action.other)
        continue;
    return loader.site;
}

static void explain_workers(rc_case *facts)
{
    facts->remedy = RC_REMEDY_SEED_WORKERS;
    if (!facts->resume.exists)
        return;
    rc_case_state_resume(facts);
    if (has_persistent_workers(facts))
        RC_EVIDENCE(facts, "Persistent workers keep their generators from one epoch to the next, and no "
                           "checkpoint holds those.");
    facts->remedy = has_persistent_workers(facts) ? RC_REMEDY_RENEW_WORKERS : RC_REMEDY_ISOLATE_LOADER;
}

/* The seed of the last draw that a side's process made just before its kernel. */
static bool find_recent_seed(const rc_case *facts, int side, uint64_t *seed)
{
    enum {
        RECENT_EVENTS = 64
    };
    rc_node from = facts->nodes[side];
    for (uint64_t i = from.index; i-- && from.index - i < RECENT_EVENTS;) {
        const rc_event *event = rc_run_node(facts->differ->runs[side], from.process, i).event;
        *seed = event->draw.seed;
        if (event->drew)
            return true;
    }
    return false;
}

/* A transform reads its draws back, and then runs other kernels by them. */
bool rc_rule_worker_seeds(rc_case *facts)
{
    uint64_t seeds[2];
    if (!rc_case_is_in_worker(facts) || !facts->resume.exists || !has_persistent_workers(facts) ||
        !find_recent_seed(facts, 0, &seeds[0]) || !find_recent_seed(facts, 1, &seeds[1]) ||
        seeds[0] == seeds[1])
        return false;
    RC_EVIDENCE(facts,
                "The worker has just drawn random numbers, from the seed %" PRIu64 " in %s and %" PRIu64
                " in %s.",
                seeds[0], facts->names[0], seeds[1], facts->names[1]);
    explain_workers(facts);
    return true;
}

static void explain_seeds(rc_case *facts, const chain chains[2])
{
    const rc_site *site = facts->nodes[0].site;
    RC_EVIDENCE(facts, "Its generator has the seed %" PRIu64 " in %s and %" PRIu64 " in %s.",
                facts->nodes[0].event->draw.seed, facts->names[0], facts->nodes[1].event->draw.seed,
                facts->names[1]);
    if (rc_pytorch_shuffles_by_epoch(site)) {
        if (facts->resume.exists)
            rc_case_state_resume(facts);
        RC_EVIDENCE(facts, "That is a DistributedSampler's own seed plus the epoch that set_epoch gave it.");
        facts->remedy = RC_REMEDY_SET_EPOCH;
    } else if (rc_case_is_in_worker(facts)) {
        explain_workers(facts);
    } else if (!explain_lost_state(facts, chains, false) && !explain_seeding(facts, chains) &&
               is_private(facts)) {
        RC_EVIDENCE(facts, "It is a private torch.Generator, which torch.manual_seed does not reach.");
        facts->remedy = RC_REMEDY_SEED_PRIVATE_TORCH;
    }
}

static const draw *first_own_draw(const rc_case *facts, int side, const chain *of)
{
    const draw *first = of->draws.items;
    while (first < root_of(of) &&
           first[1].event >= rc_run_first_event(facts->differ->runs[side], facts->nodes[side].process))
        first++;
    return first;
}

/* For a side that begins in the middle of a process, in a state that the other has not been in. */
static bool explain_inherited_state(rc_case *facts, const chain chains[2])
{
    bool inherits = false;
    RC_EACH_SIDE (side) {
        const draw *first = first_own_draw(facts, side, &chains[side]),
                   *others = first_own_draw(facts, !side, &chains[!side]);
        bool is_shared = false;
        for (const draw *at = chains[!side].draws.items; at <= others; at++)
            is_shared |= at->before == first->before;
        rc_run *run = facts->differ->runs[side];
        uint32_t process = facts->nodes[side].process;
        if (!is_shared && !is_private(facts) &&
            !rc_actions_last(run, process, facts->nodes[side].index, RC_ACTION_SEEDED, "torch").site &&
            !rc_actions_last(run, process, facts->nodes[side].index, RC_ACTION_GENERATOR_RESTORED, NULL).site)
            inherits |= rc_seeding_is_inherited(facts, side, "PyTorch's generator");
    }
    facts->remedy = inherits ? RC_REMEDY_SEED_EACH_TRAINING : facts->remedy;
    return inherits;
}

static void explain_states(rc_case *facts, chain chains[2])
{
    RC_EVIDENCE(facts, "Its generator has the same seed in both runs, but is in another state.");
    bool have_shared = find_shared(chains);
    facts->remedy = RC_REMEDY_DRAW_ALIKE;
    if (explain_lost_state(facts, chains, have_shared) || explain_inherited_state(facts, chains) ||
        (!facts->resume.exists && chains[0].is_whole && chains[1].is_whole &&
         (chains[0].has_jump || chains[1].has_jump) && explain_seeding(facts, chains)))
        return;
    if (!explain_jump(facts, chains, have_shared) && have_shared)
        explain_parting(facts, chains);
}

/* Inside a graph only the first draw has the generator's own state, so that one is compared. */
static bool began_alike(const rc_case *facts, const chain chains[2])
{
    size_t back = 0;
    RC_EACH_SIDE (side) {
        rc_actions launch = rc_actions_graph_launch(facts->differ->runs[side], facts->nodes[side]);
        while (launch.site && back + 1 < chains[side].draws.count &&
               chains[side].draws.items[back + 1].event >= launch.action.event)
            back++;
    }
    return back < chains[0].draws.count && back < chains[1].draws.count &&
           chains[0].draws.items[back].before == chains[1].draws.items[back].before;
}

bool rc_rule_generator(rc_case *facts)
{
    const rc_event *a = facts->nodes[0].event, *b = facts->nodes[1].event;
    if (!a->drew || !b->drew || a->draw.before == b->draw.before)
        return false;
    bool share_seed = a->draw.seed == b->draw.seed;
    chain chains[2] = {read_chain(facts, 0), read_chain(facts, 1)};
    bool holds = !share_seed || !began_alike(facts, chains);
    if (!share_seed)
        explain_seeds(facts, chains);
    else if (holds)
        explain_states(facts, chains);
    free(chains[0].draws.items);
    free(chains[1].draws.items);
    return holds;
}
