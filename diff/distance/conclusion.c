/* Reads the judgement from the jumps and from what their replay showed. */
#include "diff/describe.h"
#include "diff/distance/explain.h"
#include "diff/frameworks/pytorch.h"

#include <inttypes.h>
#include <math.h>

enum {
    AMPLIFIER_LIMIT = 8,
    UNDECIDED_LIMIT = 3,
    COLLECTIVE_FACTOR = 100 /* a sum of a few ranks' values hardly cancels this much */
};

typedef enum ruling {
    UNDECIDED,
    DISMISSED, /* the pair was a false one, or its sketches overstated the gap */
    AMPLIFIED,
    FAULTY
} ruling;

const char *rc_distance_judgement_name(rc_distance_judgement judgement)
{
    static const char *const names[] = {"unknown", "identical", "rounding", "beyond-rounding"};
    return names[judgement];
}

/* Some inputs that were grafted may be false pairs, whose gaps are about `calm`. */
static ruling rule_on_target(const rc_distance *distance, const rc_jump *jump, uint32_t index, double calm)
{
    const rc_graft_value *target = index == RC_NOT_PLANNED ? NULL : &distance->plan.values.items[index];
    if (!target || !target->is_replayed)
        return UNDECIDED;
    double least = fmax(jump->floor, 2 * calm);
    if (target->actual <= fmax(least, RC_JUMP_FACTOR * calm / 2))
        return DISMISSED;
    if (jump->is_exact && index == jump->target)
        return FAULTY;
    if (fmin(target->actual, target->residual) <= fmax(least, 2 * target->movement))
        return AMPLIFIED;
    /* A replay that gives neither run's result speaks for neither. */
    bool is_astray = !jump->is_audit && target->drift > target->actual / 2 + 2 * target->movement;
    return is_astray ? UNDECIDED : FAULTY;
}

static ruling rule_on(const rc_distance *distance, const rc_jump *jump)
{
    ruling own = jump->kind == RC_JUMP_COMPUTED ? rule_on_target(distance, jump, jump->target, jump->gap_in)
                 : jump->kind == RC_JUMP_EXCHANGED && jump->gap_out < COLLECTIVE_FACTOR * jump->gap_in
                     ? UNDECIDED
                     : FAULTY;
    if (jump->is_audit)
        return own == FAULTY && jump->kind == RC_JUMP_COMPUTED ? FAULTY : DISMISSED;
    /* No witness can be replayed across a collective. One value that is a multiple of the other is its pair.
     */
    bool is_true_pair = !jump->needs_witness || (jump->kind == RC_JUMP_EXCHANGED && jump->factor != 0);
    if (is_true_pair || own != FAULTY)
        return own;
    ruling witness = rule_on_target(distance, jump, jump->witness, jump->witness_gap_in);
    return witness == AMPLIFIED ? DISMISSED : witness;
}

static uint64_t place_of(const rc_distance *distance, const rc_gap_origin *amplifier)
{
    return rc_site_key(amplifier->origin.sides[distance->reference].site);
}

static int by_factor(const void *left, const void *right)
{
    const rc_gap_origin *a = left, *b = right;
    return RC_ORDER(b->gap_out / b->gap_in, a->gap_out / a->gap_in);
}

/* One for each operator and line: its steepest, with the count of all. */
static void add_amplifier(rc_distance *distance, rc_gap_origin found)
{
    for (size_t i = 0; i < distance->amplifiers.count; i++) {
        rc_gap_origin *known = &distance->amplifiers.items[i];
        if (place_of(distance, known) != place_of(distance, &found))
            continue;
        known->origin.count = found.origin.count += known->origin.count;
        bool is_steeper = by_factor(&found, known) < 0;
        rc_origin_clear(is_steeper ? &known->origin : &found.origin);
        if (is_steeper)
            *known = found;
        return;
    }
    RC_PUSH(&distance->amplifiers, found);
}

static void doubt_jump(rc_distance *distance, const rc_jump *jump)
{
    const rc_site *site = rc_distance_site(distance, false, jump->at[0]);
    const char *why = jump->kind == RC_JUMP_EXCHANGED ? "a collective cannot be run again"
                      : distance->plan.failure        ? distance->plan.failure
                      : jump->target == RC_NOT_PLANNED && jump->kind == RC_JUMP_COMPUTED
                          ? "the runs have too many such places"
                          : "it gave the result of neither run";
    rc_say(
        &distance->doubts,
        "In step %" PRIu64
        " the gap jumps from %.1g to %.2g in %s%s. Only a replay can tell whether that is a fault, and %s.",
        jump->step, jump->gap_in, jump->gap_out, rc_describe_name(site->name).text, rc_describe_at(site).text,
        why);
}

void rc_distance_conclude(rc_distance *distance, const rc_finding *finding)
{
    bool in_pytorch = rc_pytorch_is_in(&finding->summaries[0]) || rc_pytorch_is_in(&finding->summaries[1]);
    size_t undecided = 0;
    for (size_t i = 0; i < distance->jumps.count && !distance->fault_jump; i++) {
        const rc_jump *jump = &distance->jumps.items[i];
        ruling found = rule_on(distance, jump);
        if (found == FAULTY)
            distance->fault_jump = jump;
        else if (found == AMPLIFIED)
            add_amplifier(distance, rc_explain_amplifier(distance, jump, in_pytorch));
        else if (found == UNDECIDED && undecided++ < UNDECIDED_LIMIT)
            doubt_jump(distance, jump);
    }
    RC_SORT(&distance->amplifiers, by_factor);
    while (distance->amplifiers.count > AMPLIFIER_LIMIT)
        rc_origin_clear(&distance->amplifiers.items[--distance->amplifiers.count].origin);
    if (distance->fault_jump) {
        distance->fault = rc_explain_fault(distance, distance->fault_jump, in_pytorch);
        distance->judgement = RC_DISTANCE_BEYOND;
        return;
    }
    if (finding->verdict == RC_IDENTICAL && !distance->outcomes_differ) {
        rc_strings_clear(&distance->doubts);
        distance->judgement = RC_DISTANCE_IDENTICAL;
        return;
    }
    if (distance->resolution[0] >= 1)
        rc_say(&distance->doubts,
               "From the first step on, a typical result differs so much that any fault could hide. "
               "Compute the amplifiers and their inputs in a wider type, and compare again.");
    if (!distance->doubts.count && !distance->weights_compared && !distance->values_compared)
        rc_say(
            &distance->doubts,
            "The runs have no outcome in common whose distance can be told. Have both read a result back.");
    else if (!distance->doubts.count && !distance->outcomes_differ && finding->metrics == RC_DIVERGED)
        rc_say(&distance->doubts, "The outcomes that differ are not tensors, so their distance cannot be "
                                  "told. `reprocheck diff` names them.");
    else if (!distance->doubts.count && !distance->outcomes_differ && finding->verdict == RC_INCONCLUSIVE)
        rc_say(&distance->doubts, "The outcomes that were paired are equal, and others could not be "
                                  "compared. `reprocheck diff` names them.");
    distance->judgement = distance->doubts.count ? RC_DISTANCE_UNKNOWN : RC_DISTANCE_ROUNDING;
}
