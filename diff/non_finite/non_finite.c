#include "diff/non_finite/non_finite.h"

#include "diff/causes/sources.h"
#include "diff/describe.h"
#include "diff/frameworks/pytorch.h"
#include "diff/non_finite/maker.h"

#include <inttypes.h>

/* The process whose outcome held one earliest, the lowest rank among equals. False if there is none. */
static bool find_first(const rc_run *run, uint32_t *first)
{
    const rc_process *best = NULL;
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        int order = !best ? -1 : RC_ORDER(process->non_finite.step, best->non_finite.step);
        order = order ? order : RC_ORDER(rc_process_rank(process), rc_process_rank(best));
        if (rc_non_finite_outcome_exists(&process->non_finite) && order < 0) {
            best = process;
            *first = i;
        }
    }
    return best;
}

static rc_phrase name_outcome(const rc_site *site, const rc_slot *slot)
{
    if (site->kind == RC_STATE)
        return rc_words_format("%s after a step", rc_describe_label(slot));
    if (site->flags & RC_INSPECT_WEIGHT)
        return rc_words_format("the last value of %s", rc_describe_label(slot));
    if (site->flags & (RC_INSPECT_LIVE | RC_INSPECT_LENT))
        return rc_words_format("a tensor that is left at the end");
    return rc_words_format("the %s that is %s%s", site->flags & RC_OPERATOR_VALUE ? "number" : "tensor",
                           site->flags & RC_OPERATOR_SAVED ? "saved"
                           : site->kind == RC_READBACK     ? "read back"
                                                           : "shared with other code",
                           rc_describe_at(site).text);
}

static rc_phrase count_them(uint64_t nans, uint64_t infinities)
{
    rc_phrase infinite = rc_words_format("%s %s", rc_words_number(infinities).text,
                                         infinities == 1 ? "infinity" : "infinities");
    return rc_words_format("%s%s%s", nans ? rc_words_count(nans, "NaN").text : "",
                           nans && infinities ? " and " : "", infinities ? infinite.text : "");
}

static void say_outcome(rc_non_finite *found, const rc_site *site, const rc_non_finite_outcome *outcome)
{
    rc_strings *evidence = &found->origin.evidence;
    if (site->flags & RC_OPERATOR_VALUE)
        rc_say(evidence, "It reached %s.", found->outcome.text);
    else
        rc_say(evidence, "It reached %s: %s in %s.", found->outcome.text,
               count_them(outcome->nans, outcome->infinities).text,
               rc_describe_slot(&site->slots[outcome->operand]).text);
}

static void say_making(rc_origin *origin, rc_node node, const rc_maker *maker)
{
    const rc_sketch *sketch = node.event->operands[maker->at.operand].sketch;
    rc_phrase result = rc_words_format("Its result, %s, holds %s",
                                       rc_describe_slot(&node.site->slots[maker->at.operand]).text,
                                       sketch          ? count_them(sketch->nans, sketch->infinities).text
                                       : maker->is_nan ? "a NaN"
                                                       : "an infinity");
    const char *input = rc_describe_label(&node.site->slots[maker->input]);
    rc_remedy remedy = RC_REMEDY_KEEP_IN_RANGE;
    origin->cause = RC_CAUSE_NON_FINITE;
    if (maker->making == RC_MADE_FROM_FINITE) {
        rc_say(&origin->evidence, "%s, and no input holds %s.", result.text,
               maker->is_nan ? "a NaN or an infinity" : "an infinity");
    } else if (maker->making == RC_MADE_FROM_INFINITY) {
        rc_say(&origin->evidence, "%s. Its input '%s' holds an infinity that the program put there.",
               result.text, input);
        remedy = RC_REMEDY_LEAVE_ONE_UNMASKED;
    } else if (maker->making == RC_MADE_FROM_UNMEASURED) {
        rc_say(&origin->evidence, "%s. Its input '%s' has no sketch, so it may only have passed that on.",
               result.text, input);
    } else if (maker->making == RC_MADE_FROM_LEFTOVERS) {
        rc_say(&origin->evidence, "%s. So does its input '%s', in memory that nothing had filled.",
               result.text, input);
        origin->cause = RC_CAUSE_UNINITIALISED;
        remedy = RC_REMEDY_INITIALISE;
    } else {
        rc_say(&origin->evidence, "%s. Its input '%s' held %s already, which no kernel wrote.", result.text,
               input, maker->is_nan ? "a NaN" : "an infinity");
        origin->cause = RC_CAUSE_INPUT_DATA;
        remedy = RC_REMEDY_CLEAN_DATA;
    }
    if (maker->turned_nan)
        rc_say(&origin->evidence, "%s%s turns that into a NaN.",
               rc_describe_name(maker->turned_nan->name).text, rc_describe_at(maker->turned_nan).text);
    rc_origin_set_remedy(origin, remedy);
}

static void name_maker(rc_origin *origin, rc_run *run, rc_maker maker)
{
    rc_node node = rc_run_follow(run, &maker.at);
    origin->relation = RC_EXTRA_WORK;
    origin->step = maker.step;
    origin->rank = rc_process_rank(rc_run_process(run, node.process));
    origin->sides[origin->culprit] = (rc_side){.site = node.site, .at = maker.at};
    rc_sources_add(origin, node.site, true);
    rc_sources_add(origin, node.site, false);
    say_making(origin, node, &maker);
}

/* `maker` is NULL if the search found none. */
static void say_what_is_unknown(rc_origin *origin, const rc_part *part, const rc_maker *maker,
                                bool is_one_training)
{
    if (maker && maker->making != RC_MADE_UNRECORDED) {
        rc_say(&origin->evidence, "No kernel wrote it: it came from outside.");
        origin->cause = RC_CAUSE_INPUT_DATA;
        rc_origin_set_remedy(origin, RC_REMEDY_CLEAN_DATA);
        return;
    }
    origin->step = maker && maker->step < origin->step ? maker->step : origin->step;
    rc_say(&origin->evidence, "It was there in step %" PRIu64 "%s.", origin->step,
           origin->step > part->first_step ? ", and the run does not show whether it arose then or earlier"
                                           : "");
    if (!part->measured)
        rc_origin_set_remedy(origin, RC_REMEDY_RECORD_SKETCHES);
    else if (part->windowed && is_one_training)
        origin->remedy =
            rc_string_copy("To name the kernel, record again with --measure, and without --steps.");
    else if (part->windowed)
        origin->remedy = rc_string_format("To name the kernel, record again with --measure --steps %" PRIu64
                                          ":%" PRIu64 ".",
                                          part->first_step, origin->step + 2);
    else
        rc_origin_set_remedy(origin, RC_REMEDY_FIND_UNSKETCHED);
}

static bool find(rc_non_finite *found, int side, rc_run *run, const rc_summary *summary)
{
    uint32_t process = 0;
    if (!find_first(run, &process))
        return false;
    const rc_non_finite_outcome *outcome = &rc_run_process(run, process)->non_finite;
    const rc_site *site = rc_run_non_finite_site(run, process);
    if (rc_run_is_damaged(run))
        return false;
    *found = (rc_non_finite){.is_nan = outcome->nans > 0,
                             .has_ranks = summary->ranks > 1,
                             .outcome = name_outcome(site, &site->slots[outcome->operand])};
    rc_origin *origin = &found->origin;
    rc_origin_init_unrecorded(origin, outcome->step, rc_process_rank(rc_run_process(run, process)));
    origin->culprit = side;
    origin->in_pytorch = rc_pytorch_is_in(summary);
    const rc_part *part = rc_run_part_of(run, process);
    rc_ref at = {outcome->event, process, (uint32_t)outcome->operand};
    rc_maker maker;
    bool has_maker = part->measured &&
                     rc_window_holds(rc_part_window(part), rc_run_node(run, process, at.event).event->step) &&
                     rc_maker_find(run, at, found->is_nan, &maker);
    if (has_maker && maker.making != RC_MADE_UNRECORDED &&
        rc_run_follow(run, &maker.at).site->kind == RC_KERNEL) {
        name_maker(origin, run, maker);
        say_outcome(found, site, outcome);
    } else {
        rc_origin_add_source(origin, rc_describe_line(site), "outcome");
        say_outcome(found, site, outcome);
        say_what_is_unknown(origin, part, has_maker ? &maker : NULL, summary->training);
    }
    return true;
}

/* A bound on the step yields to the kernel itself. */
static bool comes_first(const rc_origin *a, const rc_origin *b)
{
    return a->step != b->step ? a->step < b->step
                              : a->relation != RC_UNRECORDED && b->relation == RC_UNRECORDED;
}

void rc_non_finite_add(rc_non_finite *found, int side, rc_run *run, const rc_summary *summary)
{
    rc_non_finite own;
    if (!find(&own, side, run, summary))
        return;
    bool had_one = rc_non_finite_exists(found), other_has = found->in_run[!side];
    if (!had_one || comes_first(&own.origin, &found->origin)) {
        rc_non_finite later = *found;
        *found = own;
        own = later;
    }
    /* Where both runs made it in one step, each has a kernel to name. */
    if (had_one && own.origin.culprit != found->origin.culprit && own.origin.step == found->origin.step &&
        own.origin.rank == found->origin.rank)
        found->origin.sides[own.origin.culprit] = own.origin.sides[own.origin.culprit];
    found->in_run[side] = true;
    found->in_run[!side] = other_has;
    rc_origin_clear(&own.origin);
}

const char *rc_non_finite_name(const rc_non_finite *found)
{
    return found->is_nan ? "a NaN" : "an infinity";
}

rc_phrase rc_non_finite_when(const rc_non_finite *found)
{
    const rc_origin *origin = &found->origin;
    return rc_words_format("%s step %" PRIu64 "%s", origin->relation == RC_UNRECORDED ? "by" : "from",
                           origin->step,
                           found->has_ranks ? rc_words_format(" on rank %" PRIu64, origin->rank).text : "");
}
