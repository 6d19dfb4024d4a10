/* Compares the state that each step left: parameters, module buffers and optimizer state. */
#include "diff/agreed.h"
#include "diff/sketches.h"
#include "diff/window.h"
#include "trace/hash.h"

enum {
    EXHAUSTIVE_STEPS = 64 /* differing steps to search for further origins */
};

/* Visits the steps of one optimizer of one process. */
typedef struct cursor {
    rc_run *run;
    uint32_t process;
    uint64_t signature, next;
    uint64_t number; /* of the current step, as its process counts */
    uint64_t since;  /* the first step after this optimizer's last */
    rc_step step;
} cursor;

static bool advance(cursor *at, uint64_t first_shared)
{
    at->since = rc_run_part_of(at->run, at->process)->first_step + at->next;
    while (at->next < rc_run_process(at->run, at->process)->steps && !rc_run_is_damaged(at->run)) {
        at->number = rc_run_part_of(at->run, at->process)->first_step + at->next;
        at->step = rc_run_step(at->run, at->process, at->next++);
        if (at->step.signature == at->signature && at->number >= first_shared)
            return true;
    }
    return false;
}

/* The parts of a sparse tensor share a name, and are told apart by their order. */
static uint64_t slot_key(const rc_site *site, uint32_t slot)
{
    uint32_t first = slot;
    while (first && strcmp(site->slots[first - 1].name, site->slots[slot].name) == 0)
        first--;
    return rc_hash_mix_string(slot - first, site->slots[slot].name);
}

static void note_lone_state(rc_differ *differ, int side, const rc_slot *slot, bool *noted)
{
    if (!*noted)
        rc_say(&differ->finding->notes, "Only %s has state such as %s, which could not be compared.",
               rc_differ_name(differ, side), rc_describe_label(slot));
    *noted = true;
}

/* For steps whose roll-ups differ, which may only mean that one has more slots. */
static bool seed_differing_slots(rc_differ *differ, const cursor at[2], uint64_t step, bool noted[2])
{
    rc_node nodes[2] = {rc_run_node(at[0].run, at[0].process, at[0].step.event),
                        rc_run_node(at[1].run, at[1].process, at[1].step.event)};
    rc_map unpaired = {0};
    for (uint32_t j = 0; j < nodes[1].site->read_count; j++)
        *rc_map_at(&unpaired, slot_key(nodes[1].site, j)) = j;
    size_t before = differ->seeds.count, paired = 0;
    for (uint32_t i = 0; i < nodes[0].site->read_count; i++) {
        uint64_t key = slot_key(nodes[0].site, i);
        if (!rc_map_find(&unpaired, key)) {
            note_lone_state(differ, 0, &nodes[0].site->slots[i], &noted[0]);
            continue;
        }
        uint32_t j = (uint32_t)rc_map_get(&unpaired, key);
        const rc_operand *a = &nodes[0].event->operands[i], *b = &nodes[1].event->operands[j];
        rc_map_remove(&unpaired, key);
        paired++;
        if (a->sight == RC_SEEN && b->sight == RC_SEEN && a->digest != b->digest)
            RC_PUSH(&differ->seeds,
                    (rc_seed){{{{nodes[0].index, at[0].process, i}, {nodes[1].index, at[1].process, j}}},
                              step,
                              false});
    }
    for (uint32_t j = 0; j < nodes[1].site->read_count; j++)
        if (rc_map_find(&unpaired, slot_key(nodes[1].site, j)))
            note_lone_state(differ, 1, &nodes[1].site->slots[j], &noted[1]);
    if (!paired) {
        rc_say(&differ->finding->doubts, "The states that the two runs' steps leave have no part in common.");
        rc_verdict_raise(&differ->finding->weights, RC_INCONCLUSIVE);
    }
    rc_map_clear(&unpaired);
    return differ->seeds.count > before;
}

/* The same, outside the window. */
static bool add_parting(rc_differ *differ, const cursor at[2], uint64_t step)
{
    const rc_site *a = rc_run_site(at[0].run, at[0].step.site), *b = rc_run_site(at[1].run, at[1].step.site);
    if (!rc_sketches_are_comparable(a, b)) {
        rc_say(&differ->finding->doubts,
               "The runs' steps leave different kinds of state, which can be compared "
               "only in steps whose kernels both have. Record both at level kernel.");
        rc_verdict_raise(&differ->finding->weights, RC_INCONCLUSIVE);
        return false;
    }
    rc_parting parting = {
        .step = step,
        .rank = rc_process_rank(rc_run_process(at[0].run, at[0].process)),
        .is_state = true,
        .zoom = {at[at[1].since < at[0].since].since, at[at[1].number > at[0].number].number + 1}};
    RC_PUSH(&parting.evidence, rc_sketches_describe(a, &at[0].step, &at[1].step));
    rc_window_add_parting(differ, parting);
    return true;
}

/* `shared` is a number of the run's steps only if it has one optimizer. */
static void note_length(rc_differ *differ, const rc_team *team, int longer, uint64_t shared)
{
    const char *stopped = rc_differ_name(differ, !longer), *other = rc_differ_name(differ, longer);
    if (team->optimizers[0].count == 1)
        rc_say(&differ->finding->doubts, "%s stops after %s, and %s goes on.", stopped,
               rc_words_count(shared, "step").text, other);
    else
        rc_say(&differ->finding->doubts, "%s stops stepping one of its optimizers, and %s goes on.", stopped,
               other);
    rc_verdict_raise(&differ->finding->weights, RC_INCONCLUSIVE);
}

/* Returns how many steps it compared, after the `agreed` ones of all optimizers. */
static uint64_t compare_optimizer(rc_differ *differ, const rc_team *team, size_t optimizer, uint64_t agreed)
{
    rc_finding *finding = differ->finding;
    cursor at[2];
    RC_EACH_SIDE (side)
        at[side] = (cursor){.run = differ->runs[side],
                            .process = team->process[side],
                            .signature = team->optimizers[side].items[optimizer],
                            .next = agreed};
    bool noted[2] = {false, false};
    uint64_t compared = 0, differing = 0;
    while (differing < (differ->exhaustive ? EXHAUSTIVE_STEPS : 1)) {
        bool more[2] = {advance(&at[0], finding->first_step), advance(&at[1], finding->first_step)};
        if (more[0] != more[1])
            note_length(differ, team, more[1], agreed + compared);
        if (!more[0] || !more[1])
            return compared;
        compared++;
        rc_verdict_raise(&finding->weights, RC_IDENTICAL);
        if (at[0].step.unseen || at[1].step.unseen) {
            rc_say(&finding->doubts, "Some of the weights or optimizer state could not be digested.");
            rc_verdict_raise(&finding->weights, RC_INCONCLUSIVE);
        }
        rc_differ_trim(differ);
        if (at[0].step.state == at[1].step.state)
            continue;
        uint64_t step = rc_teams_step(differ, 0, at[0].process, at[0].number);
        bool detailed =
            rc_window_holds(differ->window, at[0].number) && rc_window_holds(differ->window, at[1].number);
        /* A part that has no digest on one side is left out of that roll-up. */
        if (detailed ? seed_differing_slots(differ, at, step, noted)
                     : !at[0].step.unseen && !at[1].step.unseen && add_parting(differ, at, step)) {
            if (finding->weights != RC_DIVERGED || step < finding->weights_step)
                finding->weights_step = step;
            finding->weights = RC_DIVERGED;
            differing++;
        }
    }
    if (differ->exhaustive)
        rc_say(&finding->notes, "Further origins were sought in the first %d steps that differ.",
               EXHAUSTIVE_STEPS);
    return compared;
}

void rc_steps_compare(rc_differ *differ)
{
    for (size_t i = 0; i < differ->teams.count; i++) {
        const rc_team *team = &differ->teams.items[i];
        /* Where one run stops early, the steps of each optimizer have to be counted. */
        bool countable =
            team->optimizers[0].count == 1 || rc_run_process(differ->runs[0], team->process[0])->steps ==
                                                  rc_run_process(differ->runs[1], team->process[1])->steps;
        uint64_t agreed = countable ? rc_agreed_marks(differ, team, RC_STEPS).count : 0, compared = agreed;
        for (size_t j = 0; j < team->optimizers[0].count; j++)
            compared += compare_optimizer(differ, team, j, agreed);
        if (compared > differ->finding->steps_compared)
            differ->finding->steps_compared = compared;
    }
}
