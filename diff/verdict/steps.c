/* Compares the state that each step left: parameters, module buffers and optimizer state. */
#include "diff/verdict/equal_prefix.h"
#include "diff/verdict/state.h"
#include "diff/verdict/state_fingerprints.h"
#include "diff/walk/window.h"

#include "base/words.h"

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
    bool has_step;
} cursor;

static void advance(cursor *at, uint64_t first_shared)
{
    at->since = rc_run_part_of(at->run, at->process)->first_step + at->next;
    at->has_step = false;
    while (!at->has_step && at->next < rc_run_process(at->run, at->process)->steps &&
           !rc_run_is_damaged(at->run)) {
        at->number = rc_run_part_of(at->run, at->process)->first_step + at->next;
        at->step = rc_run_step(at->run, at->process, at->next++);
        at->has_step = at->step.signature == at->signature && at->number >= first_shared;
    }
}

static bool roll_ups_agree(const cursor *a, const cursor *b)
{
    return a->has_step && b->has_step &&
           (a->step.state == b->step.state ||
            (a->step.state_by_use && a->step.state_by_use == b->step.state_by_use));
}

/* After an overflow, one optimizer is not called and another does nothing. Such steps are passed over only if
 * the runs then agree again, or both end: a learning rate of zero in one run has to show where it begins. */
static void pass_idle_steps(rc_differ *differ, rc_process_pair *process_pair, cursor at[2])
{
    RC_EACH_SIDE (side) {
        cursor ahead = at[side];
        rc_step_list *lone = &process_pair->lone_steps[side];
        size_t before = lone->count;
        while (ahead.has_step && ahead.step.flags & RC_STEP_IDLE && !roll_ups_agree(&ahead, &at[!side])) {
            RC_PUSH(lone, ahead.number);
            advance(&ahead, differ->finding->first_step);
            rc_run_trim(ahead.run);
        }
        if (lone->count > before &&
            (roll_ups_agree(&ahead, &at[!side]) || (!ahead.has_step && !at[!side].has_step))) {
            rc_ledger_extra(rc_differ_ledger(differ),
                            "Only %s marks steps that changed nothing, as after an overflow.",
                            rc_differ_name(differ, side));
            at[side] = ahead;
            if (before && lone->items[before - 1] > lone->items[before])
                RC_SORT(lone, rc_order_uint64);
        } else {
            lone->count = before;
        }
    }
}

/* Outside the window there are only the roll-ups. */
static rc_verdict add_outside_mismatch(rc_differ *differ, const cursor at[2], uint64_t step)
{
    const rc_site *a = rc_run_site(at[0].run, at[0].step.site), *b = rc_run_site(at[1].run, at[1].step.site);
    bool is_reordered = rc_state_is_reordered(a, b);
    if (is_reordered ? differ->as_format_1 : !rc_state_fingerprints_are_comparable(a, b)) {
        rc_ledger_open(rc_differ_ledger(differ), RC_WEIGHTS, "Record both at level kernel.",
                       "The runs' steps leave different kinds of state, which can be compared only in steps "
                       "whose kernels both have.");
        return RC_INCONCLUSIVE;
    }
    rc_outside_mismatch outside_mismatch = {
        .step = step,
        .rank = rc_process_rank(rc_run_process(at[0].run, at[0].process)),
        .is_state = true,
        .zoom = {at[at[1].since < at[0].since].since, at[at[1].number > at[0].number].number + 1}};
    RC_PUSH(&outside_mismatch.evidence,
            rc_state_fingerprints_describe(a, &at[0].step, &at[!is_reordered].step));
    rc_window_add_outside_mismatch(differ, outside_mismatch);
    return RC_DIVERGED;
}

static rc_verdict compare_step(rc_differ *differ, const cursor at[2])
{
    bool is_whole = !at[0].step.unseen && !at[1].step.unseen;
    if (!is_whole)
        rc_ledger_open(rc_differ_ledger(differ), RC_WEIGHTS,
                       "Keep them in plain tensors, on the CPU or CUDA.",
                       "Some of the weights or optimizer state could not be digested.");
    rc_verdict verdict = RC_IDENTICAL;
    uint64_t step = rc_process_pairs_step(differ, 0, at[0].process, at[0].number);
    if (roll_ups_agree(&at[0], &at[1]))
        verdict = RC_IDENTICAL;
    else if (rc_window_holds(differ->window, at[0].number) && rc_window_holds(differ->window, at[1].number))
        verdict = rc_state_compare(
            differ, (rc_pair){{{at[0].step.event, at[0].process, 0}, {at[1].step.event, at[1].process, 0}}},
            step);
    else if (is_whole) /* a tensor that has no digest on one side is left out of that roll-up */
        verdict = add_outside_mismatch(differ, at, step);
    if (verdict == RC_DIVERGED) {
        rc_ledger_conflict(rc_differ_ledger(differ), RC_WEIGHTS);
        differ->finding->weights_step =
            step < differ->finding->weights_step ? step : differ->finding->weights_step;
    }
    return verdict == RC_IDENTICAL && !is_whole ? RC_INCONCLUSIVE : verdict;
}

/* `shared` is a number of the run's steps only if it has one optimizer. */
static void note_length(rc_differ *differ, const rc_process_pair *process_pair, int longer, uint64_t shared)
{
    const char *stopped = rc_differ_name(differ, !longer), *other = rc_differ_name(differ, longer);
    const char *settle = "Run both for as many steps.";
    if (process_pair->optimizers[0].count == 1)
        rc_ledger_open(rc_differ_ledger(differ), RC_RUNS, settle, "%s stops after %s, and %s goes on.",
                       stopped, rc_words_count(shared, "step").text, other);
    else
        rc_ledger_open(rc_differ_ledger(differ), RC_RUNS, settle,
                       "%s stops stepping one of its optimizers, and %s goes on.", stopped, other);
    differ->end_apart = true;
}

/* Returns how many steps matched, after the `agreed` ones of all optimizers. */
static uint64_t compare_optimizer(rc_differ *differ, rc_process_pair *process_pair, size_t optimizer,
                                  uint64_t agreed)
{
    cursor at[2];
    RC_EACH_SIDE (side)
        at[side] = (cursor){.run = differ->runs[side],
                            .process = process_pair->process[side],
                            .signature = process_pair->optimizers[side].items[optimizer],
                            .next = agreed};
    uint64_t shared = 0, matched = 0, differing = 0;
    while (differing < (differ->exhaustive ? EXHAUSTIVE_STEPS : 1)) {
        RC_EACH_SIDE (side)
            advance(&at[side], differ->finding->first_step);
        if (!differing && !roll_ups_agree(&at[0], &at[1]))
            pass_idle_steps(differ, process_pair, at);
        if (at[0].has_step != at[1].has_step)
            note_length(differ, process_pair, at[1].has_step, agreed + shared);
        if (!at[0].has_step || !at[1].has_step)
            return matched;
        rc_verdict verdict = compare_step(differ, at);
        shared++;
        matched += verdict == RC_IDENTICAL;
        differing += verdict == RC_DIVERGED;
        rc_differ_trim(differ);
    }
    if (differ->exhaustive)
        rc_say(&differ->finding->notes, "Further origins were sought in the first %d steps that differ.",
               EXHAUSTIVE_STEPS);
    return matched;
}

void rc_steps_compare(rc_differ *differ)
{
    uint64_t most = 0;
    for (size_t i = 0; i < differ->process_pairs.count; i++) {
        rc_process_pair *process_pair = &differ->process_pairs.items[i];
        /* Where one run stops early, the steps of each optimizer have to be counted. */
        bool countable = process_pair->optimizers[0].count == 1 ||
                         rc_run_process(differ->runs[0], process_pair->process[0])->steps ==
                             rc_run_process(differ->runs[1], process_pair->process[1])->steps;
        uint64_t agreed = countable ? rc_equal_prefix_find(differ, process_pair, RC_STEPS).count : 0,
                 matched = agreed;
        for (size_t j = 0; j < process_pair->optimizers[0].count; j++)
            matched += compare_optimizer(differ, process_pair, j, agreed);
        most = matched > most ? matched : most;
    }
    rc_ledger_match(rc_differ_ledger(differ), RC_COMPARED_STEP, most);
}
