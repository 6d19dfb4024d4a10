#include "diff/causes/choosers.h"

#include "diff/causes/history.h"
#include "diff/causes/seeding.h"
#include "store/trainings.h"

enum {
    LISTED_PLACES = 3
};

static const struct library {
    const char *subject, *name, *global;
    rc_remedy seed, restore;
} libraries[] = {
    {"numpy", "NumPy", "NumPy's global generator", RC_REMEDY_SEED_NUMPY, RC_REMEDY_RESTORE_NUMPY},
    {"python", "Python", "Python's random module", RC_REMEDY_SEED_PYTHON, RC_REMEDY_RESTORE_PYTHON}};

typedef struct search {
    rc_case *facts;
    bool found;
} search;

static void offer(search *state, rc_remedy remedy, const rc_site *site, const char *role)
{
    if (state->found)
        return;
    state->found = true;
    state->facts->remedy = remedy;
    if (site)
        rc_case_set_clue(state->facts, site, role);
}

static const char *state_of(const rc_case *facts, int side, const struct library *of, const char *moment)
{
    return rc_case_process_fact(facts, side,
                                rc_words_format(RC_FACT_PROCESS "generator.%s.%s", of->subject, moment).text);
}

static bool state_differs(const rc_case *facts, const struct library *of, const char *moment)
{
    const char *a = state_of(facts, 0, of, moment), *b = state_of(facts, 1, of, moment);
    return *a && *b && strcmp(a, b) != 0;
}

static bool follows_training(const rc_case *facts, int side)
{
    return rc_run_first_event(facts->differ->runs[side], facts->trainers[side]);
}

/* One that both runs seed alike may differ only because they have diverged, so that is asked for last. */
static void check_global(search *state, const struct library *of, bool seeded_alike)
{
    rc_case *facts = state->facts;
    /* The states are those of whole processes, in which other trainings have drawn too. */
    if (seeded_alike && (rc_run_training(facts->differ->runs[0]) || rc_run_training(facts->differ->runs[1])))
        return;
    if (facts->resume.exists || (!state_differs(facts, of, "first") && !state_differs(facts, of, "last")))
        return;
    /* A library may draw as it is imported. Trainings that rely on a generator go on drawing. */
    RC_EACH_SIDE (side)
        if (follows_training(facts, side) &&
            !strcmp(state_of(facts, side, of, "first"), state_of(facts, side, of, "last")))
            return;
    rc_actions seeds[2];
    RC_EACH_SIDE (side)
        seeds[side] = rc_actions_last(facts->differ->runs[side], facts->nodes[side].process,
                                      facts->nodes[side].index, RC_ACTION_SEEDED, of->subject);
    if (seeded_alike !=
        (seeds[0].site && seeds[1].site && seeds[0].site->line_key == seeds[1].site->line_key &&
         seeds[0].action.step == seeds[1].action.step && seeds[0].action.value == seeds[1].action.value))
        return;
    RC_EVIDENCE(facts, "%s was used, and its state differs between the runs.", of->global);
    rc_seeding seeding = rc_seeding_compare(facts, seeds, of->global, of->seed);
    offer(state, seeding.differs ? seeding.remedy : RC_REMEDY_ISOLATE_OUTSIDE_DRAWS, seeding.site, "seeded");
}

/* Those of the process that trains, and of a worker if the origin is in one. */
static size_t list_actions(const rc_case *facts, int side, const char *name, rc_actions found[LISTED_PLACES])
{
    size_t count = 0;
    const uint32_t processes[] = {facts->nodes[side].process, facts->trainers[side]};
    for (size_t i = 0; i < RC_COUNT(processes) && (!i || processes[i] != processes[0]); i++) {
        rc_actions at = rc_actions_before(facts->differ->runs[side], processes[i], RC_ANY_TIME, name, NULL);
        while (count < LISTED_PLACES && rc_actions_previous(&at))
            found[count++] = at;
    }
    return count;
}

static const char *library_name(const rc_site *action)
{
    return libraries[strcmp(action->variant, libraries[0].subject) != 0].name;
}

static void check_unseeded(search *state)
{
    rc_case *facts = state->facts;
    rc_actions found[2][LISTED_PLACES];
    size_t counts[2] = {list_actions(facts, 0, RC_ACTION_UNSEEDED, found[0]),
                        list_actions(facts, 1, RC_ACTION_UNSEEDED, found[1])};
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < counts[side]; i++) {
            const rc_actions *one = &found[side][i];
            if (i < counts[!side] && one->action.value == found[!side][i].action.value)
                continue; /* it was given a state afterwards */
            RC_EVIDENCE(facts,
                        "A private generator of %s's was made without a seed%s. No global seed reaches it.",
                        library_name(one->site), rc_case_describe_call(one->site).text);
            offer(state, rc_pytorch_seed_remedy_at(one->site), one->site, "unseeded");
        }
    }
}

/* The front end reports the first two generators that a line makes, so a single report means a single one. */
static void check_shared_by_trainings(search *state, int side)
{
    rc_case *facts = state->facts;
    rc_run *run = facts->differ->runs[side];
    uint32_t process = facts->trainers[side];
    if (state->found || !follows_training(facts, side))
        return;
    rc_map made = {0};
    for (rc_actions at = rc_actions_before(rc_run_whole(run), process, RC_ANY_TIME, RC_ACTION_PRIVATE, NULL);
         rc_actions_previous(&at);)
        ++*rc_map_at(&made, at.site->line_key);
    for (rc_actions at = rc_actions_before(rc_run_whole(run), process, rc_run_first_event(run, process),
                                           RC_ACTION_PRIVATE, NULL);
         rc_actions_previous(&at);) {
        /* A library's serves a sampler of settings or a single split, far more often than the training. */
        if (rc_map_get(&made, at.site->line_key) > 1 || rc_site_line(at.site, RC_LINE_LIBRARY))
            continue;
        RC_EVIDENCE(facts,
                    "A private generator of %s's was made once%s, before %s begins. The earlier trainings "
                    "may have drawn from it.",
                    library_name(at.site), rc_case_describe_call(at.site).text, facts->names[side]);
        offer(state, RC_REMEDY_GENERATOR_FOR_EACH_TRAINING, at.site, "seeded");
    }
    rc_map_clear(&made);
}

static void check_unordered(search *state, bool of_loaders)
{
    rc_case *facts = state->facts;
    RC_EACH_SIDE (side) {
        for (rc_actions at = rc_case_actions(facts, side, RC_ACTION_UNORDERED, NULL);
             rc_actions_previous(&at);) {
            if (of_loaders != (strcmp(at.site->variant, "in_order=False") == 0))
                continue;
            RC_EVIDENCE(facts, "%s%s%s hands results over in the order in which its workers finish.",
                        of_loaders ? "The DataLoader with " : "", at.site->variant,
                        rc_describe_at(at.site).text);
            offer(state, of_loaders ? RC_REMEDY_LOAD_IN_ORDER : RC_REMEDY_GATHER_IN_ORDER, at.site, "order");
        }
    }
}

static void check_workers(search *state)
{
    rc_case *facts = state->facts;
    rc_actions a = rc_case_last_action(facts, 0, RC_ACTION_WORKERS, NULL),
               b = rc_case_last_action(facts, 1, RC_ACTION_WORKERS, NULL);
    if (!rc_case_is_in_worker(facts) || !a.site || !b.site || a.action.value == b.action.value)
        return;
    RC_EVIDENCE(facts, "The loader%s has %s in %s and %" PRIu64 " in %s.", rc_describe_at(a.site).text,
                rc_words_count(a.action.value, "worker").text, facts->names[0], b.action.value,
                facts->names[1]);
    offer(state, RC_REMEDY_SAME_WORKERS, a.site, "order");
}

static bool is_sorted_at(const rc_site *site)
{
    bool is_sorted = false;
    for (uint32_t i = 0; i < site->line_count; i++)
        is_sorted |= strstr(site->lines[i].text, "sorted(") != NULL;
    return is_sorted;
}

static void check_listings(search *state)
{
    rc_case *facts = state->facts;
    for (rc_actions a = rc_case_actions(facts, 0, RC_ACTION_LISTED, NULL); rc_actions_previous(&a);) {
        for (rc_actions b = rc_case_actions(facts, 1, RC_ACTION_LISTED, NULL); rc_actions_previous(&b);) {
            if (a.site->line_key != b.site->line_key || a.action.other != b.action.other ||
                a.action.value == b.action.value || is_sorted_at(a.site))
                continue;
            RC_EVIDENCE(facts, "A directory listing%s gave the runs the same names in another order.",
                        rc_case_describe_call(a.site).text);
            offer(state, RC_REMEDY_SORT_LISTING, a.site, "listed");
            return;
        }
    }
}

static void check_threads(search *state)
{
    rc_case *facts = state->facts;
    const rc_node *reader = &facts->nodes[0];
    for (uint32_t i = 0; i < reader->site->read_count; i++) {
        const rc_operand *read = &reader->event->operands[i];
        rc_ref write = read->writer_count ? read->writers[0] : facts->origin->sides[0].at;
        rc_node writer = rc_differ_node(facts->differ, 0, &write);
        if (writer.process == reader->process && writer.event->thread != reader->event->thread &&
            writer.site->phase != RC_PHASE_BACKWARD && reader->site->phase != RC_PHASE_BACKWARD) {
            RC_EVIDENCE(facts, "Another thread made what it reads%s.", rc_describe_at(writer.site).text);
            offer(state, RC_REMEDY_GATHER_IN_ORDER, NULL, NULL);
            return;
        }
    }
}

/* Python draws a hash seed for each process, so that two differ says little without a set or another order.
 */
static void check_hash_seed(search *state, bool is_reordered)
{
    rc_case *facts = state->facts;
    rc_actions sets[LISTED_PLACES];
    size_t count = list_actions(facts, 0, RC_ACTION_SET, sets);
    if (state->found || !(count || is_reordered) ||
        strcmp(rc_case_process_fact(facts, 0, RC_FACT_PROCESS "hash"),
               rc_case_process_fact(facts, 1, RC_FACT_PROCESS "hash")) == 0)
        return;
    RC_EVIDENCE(facts, "The runs have different hash seeds, which puts a set of strings in another order.");
    for (size_t i = count; i--;)
        RC_EVIDENCE(facts, "The program builds a set or takes a hash%s.", rc_describe_at(sets[i].site).text);
    offer(state, count ? RC_REMEDY_SORT_SET : RC_REMEDY_FIX_HASH_SEED, count ? sets[count - 1].site : NULL,
          "set");
}

static void check_generators(search *state)
{
    for (size_t i = 0; i < RC_COUNT(libraries); i++)
        check_global(state, &libraries[i], false);
    check_unseeded(state);
    RC_EACH_SIDE (side)
        check_shared_by_trainings(state, side);
}

static void check_uneven_draws(search *state)
{
    for (size_t i = 0; i < RC_COUNT(libraries) && !state->found; i++)
        check_global(state, &libraries[i], true);
}

bool rc_choosers_of_numbers(rc_case *facts)
{
    search state = {facts, false};
    check_generators(&state);
    return state.found;
}

bool rc_choosers_of_data(rc_case *facts)
{
    search state = {facts, false};
    check_listings(&state);
    check_generators(&state);
    check_unordered(&state, true);
    check_unordered(&state, false);
    check_workers(&state);
    check_uneven_draws(&state);
    check_hash_seed(&state, false);
    return state.found;
}

bool rc_choosers_of_order(rc_case *facts)
{
    search state = {facts, false};
    check_unordered(&state, true);
    check_listings(&state);
    check_unordered(&state, false);
    check_workers(&state);
    check_generators(&state);
    check_threads(&state);
    check_uneven_draws(&state);
    check_hash_seed(&state, true);
    return state.found;
}

bool rc_choosers_lost_in_resume(rc_case *facts)
{
    search state = {facts, false};
    int side = facts->resume.side;
    for (size_t i = 0; i < RC_COUNT(libraries) && facts->trainers[side] == facts->nodes[side].process; i++) {
        const struct library *of = &libraries[i];
        rc_actions restore = rc_case_last_action(facts, side, RC_ACTION_GENERATOR_RESTORED, of->subject);
        if ((restore.site && restore.action.step >= facts->resume.step) ||
            !state_differs(facts, of, "last") ||
            strcmp(state_of(facts, !side, of, "first"), state_of(facts, !side, of, "last")) == 0)
            continue;
        RC_EVIDENCE(facts, "The training draws from %s, and %s has not restored its state.", of->global,
                    facts->names[side]);
        offer(&state, of->restore, NULL, NULL);
    }
    check_unseeded(&state);
    rc_actions own[LISTED_PLACES];
    for (size_t i = state.found ? 0 : list_actions(facts, side, RC_ACTION_PRIVATE, own); i--;) {
        RC_EVIDENCE(facts, "It seeds a private generator of %s's%s. No state_dict holds that.",
                    library_name(own[i].site), rc_case_describe_call(own[i].site).text);
        offer(&state, RC_REMEDY_RESTORE_PRIVATE_GENERATOR, own[i].site, "seeded");
    }
    return state.found;
}
