/* Rules for a model that is in another state: its mode, its ties, its gradients, or a recomputation. */
#include "diff/causes/history.h"
#include "store/state_slot.h"

static bool depends_on_mode(const rc_case *facts)
{
    bool depends = false, draws[2] = {false, false};
    RC_EACH_SIDE (side) {
        depends |= rc_pytorch_depends_on_mode(facts->nodes[side].site);
        for (size_t i = 0; facts->regions && i < facts->regions->kernels[side].count; i++) {
            rc_ref at = facts->regions->kernels[side].items[i];
            rc_node node = rc_differ_node(facts->differ, side, &at);
            depends |= rc_pytorch_depends_on_mode(node.site);
            draws[side] |= node.event->drew && node.site->phase == RC_PHASE_FORWARD;
        }
    }
    return depends || draws[0] != draws[1];
}

/* Counts the modules of a class that are in eval mode at the origin, and finds the last to be put in it. */
static uint64_t count_evaluating(const rc_case *facts, int side, const char *kind, rc_actions *latest)
{
    rc_map seen = {0};
    uint64_t count = 0;
    for (rc_actions at = rc_case_actions(facts, side, RC_ACTION_MODE, kind); rc_actions_previous(&at);)
        if (rc_map_add(&seen, at.action.other) && !at.action.value && !count++)
            *latest = at;
    rc_map_clear(&seen);
    return count;
}

static bool find_evaluating(const rc_case *facts, int side, rc_actions *found)
{
    enum {
        SEARCHED_SWITCHES = 64
    };
    rc_actions at = rc_case_actions(facts, side, RC_ACTION_MODE, NULL), unused;
    for (int i = 0; i < SEARCHED_SWITCHES && rc_actions_previous(&at); i++)
        if (count_evaluating(facts, side, at.site->variant, found) >
            count_evaluating(facts, !side, at.site->variant, &unused))
            return true;
    return false;
}

bool rc_rule_mode(rc_case *facts)
{
    const rc_site *a = facts->nodes[0].site, *b = facts->nodes[1].site;
    bool has_other_arguments = strcmp(a->arguments, b->arguments) != 0 || a->scalar_count != b->scalar_count;
    for (uint32_t i = 0; !has_other_arguments && i < a->scalar_count; i++)
        has_other_arguments = facts->nodes[0].event->scalars[i] != facts->nodes[1].event->scalars[i];
    if (!depends_on_mode(facts) || (facts->origin->relation == RC_SAME_OPERATOR && !has_other_arguments))
        return false;
    RC_EACH_SIDE (side) {
        rc_actions found;
        if (!find_evaluating(facts, side, &found))
            continue;
        RC_EVIDENCE(facts,
                    "In %s, %s was put in eval mode in step %" PRIu64
                    "%s, and is still in it. In %s it is in training mode.",
                    facts->names[side], found.site->variant, found.action.step,
                    rc_case_describe_call(found.site).text, facts->names[!side]);
        rc_case_set_clue(facts, found.site, "eval");
        facts->remedy = RC_REMEDY_SAME_MODE;
        return true;
    }
    return false;
}

static bool has_since(rc_actions at, uint64_t step)
{
    return rc_actions_previous(&at) && at.action.step >= step;
}

/* Ties are noted at an optimizer's first step, and one that is lacking shows in that very step. */
bool rc_rule_untied(rc_case *facts)
{
    uint64_t step = facts->origin->step;
    RC_EACH_SIDE (side) {
        rc_actions first = rc_case_all_actions(facts, !side, RC_ACTION_FIRST_STEP, NULL);
        while (rc_actions_previous(&first) && first.action.step > step)
            continue;
        if (!first.site || first.action.step != step || facts->nodes[side].site->phase == RC_PHASE_DATA)
            continue;
        for (rc_actions tie = rc_case_all_actions(facts, side, RC_ACTION_TIED, NULL);
             rc_actions_previous(&tie);) {
            if (tie.action.step > step ||
                has_since(rc_case_all_actions(facts, !side, RC_ACTION_TIED, tie.site->variant), step))
                continue;
            RC_EVIDENCE(facts, "In %s, %s are tied: they are one parameter. In %s they are not.",
                        facts->names[side], tie.site->variant, facts->names[!side]);
            rc_actions restore = rc_case_last_action(facts, !side, RC_ACTION_RESTORED, "model");
            if (restore.site)
                rc_case_set_clue(facts, restore.site, "restored");
            facts->remedy = restore.site ? RC_REMEDY_TIE_AFTER_LOADING : RC_REMEDY_TIE_ALIKE;
            return true;
        }
    }
    return false;
}

/* The parameter that a side's kernel updates, or NULL. */
static const char *updated_parameter(const rc_case *facts, int side)
{
    const rc_operand *written = rc_case_operand(facts, side);
    rc_node state;
    if (!rc_case_state_after(facts, side, facts->nodes[side].event->step, &state))
        return NULL;
    for (uint32_t i = 0; i < state.site->read_count; i++)
        if (state.event->operands[i].buffer == written->buffer &&
            state.event->operands[i].offset == written->offset &&
            rc_state_slot_read(&state.site->slots[i]).role != RC_STATE_BUFFER)
            return rc_state_slot_read(&state.site->slots[i]).weight;
    return NULL;
}

static bool holds_parameter(rc_node state, const char *name)
{
    for (uint32_t i = 0; i < state.site->read_count; i++)
        if (strcmp(rc_describe_label(&state.site->slots[i]), name) == 0)
            return true;
    return false;
}

static void explain_lack_of_gradient(rc_case *facts, int side, const char *name)
{
    rc_actions idle = rc_case_all_actions(facts, side, RC_ACTION_NO_GRADIENT, name),
               reentrant = rc_case_last_action(facts, side, RC_ACTION_REENTRANT, NULL);
    facts->remedy = RC_REMEDY_GIVE_GRADIENT;
    if (!rc_actions_previous(&idle))
        return;
    RC_EVIDENCE(facts, "It had no gradient in step %" PRIu64 " of %s%s.", idle.action.step,
                facts->names[side], idle.action.value ? "" : ", where its requires_grad is False");
    if (!idle.action.value) {
        facts->remedy = RC_REMEDY_UNFREEZE;
    } else if (reentrant.site) {
        RC_EVIDENCE(
            facts,
            "No input of the reentrant checkpoint%s requires a gradient, so nothing inside it gets one.",
            rc_case_describe_call(reentrant.site).text);
        rc_case_set_clue(facts, reentrant.site, "checkpoint");
        facts->remedy = RC_REMEDY_CHECKPOINT_WITHOUT_REENTRY;
    }
}

/* Whether the optimizer is given a gradient that was cleared, and that nothing has added to since. */
static bool steps_on_zeros(rc_case *facts, int side)
{
    enum {
        SEARCHED_EVENTS = 64 /* of one parameter's update, around the origin */
    };
    rc_run *run = facts->differ->runs[side];
    rc_node origin = facts->nodes[side];
    uint64_t first = origin.index > SEARCHED_EVENTS ? origin.index - SEARCHED_EVENTS : 0;
    for (uint64_t i = first;
         i < origin.index + SEARCHED_EVENTS && i < rc_run_process(run, origin.process)->events; i++) {
        rc_node node = rc_run_node(run, origin.process, i);
        for (uint32_t j = 0; node.site->phase == RC_PHASE_OPTIMIZER && j < node.site->read_count; j++) {
            const rc_operand *read = &node.event->operands[j];
            rc_ref write =
                read->writer_count ? read->writers[read->writer_count - 1] : facts->origin->sides[side].at;
            if (rc_pytorch_clears_gradients(rc_run_follow(run, &write).site))
                return true;
        }
    }
    return false;
}

bool rc_rule_not_updated(rc_case *facts)
{
    int side = facts->origin->relation == RC_EXTRA_WORK ? facts->origin->culprit
                                                        : facts->nodes[1].site->phase == RC_PHASE_OPTIMIZER;
    uint64_t step = facts->nodes[side].event->step;
    const char *name =
        facts->nodes[side].site->phase == RC_PHASE_OPTIMIZER ? updated_parameter(facts, side) : NULL;
    rc_node state, writer = rc_case_writer(facts, !side, RC_KERNEL);
    if (!name || !rc_case_state_after(facts, !side, step, &state) ||
        rc_case_reader(facts, !side).index < state.index ||
        (writer.site && writer.site->phase == RC_PHASE_OPTIMIZER && writer.event->step >= step))
        return false;
    RC_EVIDENCE(facts, "%s is updated in %s, and not updated in %s.", name, facts->names[side],
                facts->names[!side]);
    rc_actions restore = rc_case_last_action(facts, !side, RC_ACTION_RESTORED, "model");
    if (!holds_parameter(state, name)) {
        RC_EVIDENCE(facts, "The optimizer of %s has no parameter of that name.", facts->names[!side]);
        if (restore.site)
            rc_case_set_clue(facts, restore.site, "restored");
        facts->remedy = restore.site ? RC_REMEDY_MAKE_OPTIMIZER_AFTER_LOADING : RC_REMEDY_SAME_PARAMETERS;
    } else if (steps_on_zeros(facts, side)) {
        RC_EVIDENCE(
            facts,
            "zero_grad leaves a gradient of zeros in %s, and an optimizer passes over only one that is None.",
            facts->names[side]);
        facts->remedy = RC_REMEDY_CLEAR_GRADIENTS_ALIKE;
    } else {
        explain_lack_of_gradient(facts, !side, name);
    }
    return true;
}

bool rc_rule_extra_pass(rc_case *facts)
{
    int side = facts->origin->culprit;
    const rc_site *site = facts->nodes[side].site;
    if (site->phase != RC_PHASE_FORWARD || !rc_pytorch_tracks_batches(site, "") ||
        rc_site_key(site) == rc_site_key(facts->nodes[!side].site) || !site->read_count)
        return false;
    bool is_in_place = false;
    for (uint32_t i = 0; i < site->read_count; i++)
        is_in_place |= facts->nodes[side].event->operands[i].buffer == rc_case_operand(facts, side)->buffer;
    if (!is_in_place)
        return false;
    RC_EVIDENCE(facts,
                "Only %s makes this forward pass%s in training mode, which moves the running statistics of "
                "the batch norm %s.",
                facts->names[side], rc_describe_at(site).text, site->module);
    facts->remedy = RC_REMEDY_PASS_IN_EVAL_MODE;
    return true;
}

/* A kernel of the origin's step that is run again in the backward pass, and writes what was read. */
static const rc_site *find_rewrite(rc_case *facts, int side)
{
    enum {
        SEARCHED_EVENTS = 1 << 18
    };
    uint64_t buffer = rc_case_read(facts, side)->buffer, first, end;
    rc_node from = facts->nodes[side];
    rc_run_step_events(facts->differ->runs[side], from.process, from.event->step, &first, &end);
    for (uint64_t i = from.index; i < end && i < from.index + SEARCHED_EVENTS; i++) {
        rc_node node = rc_run_node(facts->differ->runs[side], from.process, i);
        bool reads = false;
        for (uint32_t j = 0; j < node.site->slot_count && rc_pytorch_recomputes(node.site); j++) {
            const rc_operand *operand = &node.event->operands[j];
            if (operand->buffer == buffer && operand->sight != RC_IGNORED && reads &&
                node.site->slots[j].written)
                return node.site;
            reads |= operand->buffer == buffer;
        }
        rc_case_trim(facts);
    }
    return NULL;
}

bool rc_rule_recomputed(rc_case *facts)
{
    const rc_site *rewrites[2] = {find_rewrite(facts, 0), find_rewrite(facts, 1)};
    if (!rewrites[0] == !rewrites[1])
        return false;
    int side = rewrites[1] != NULL;
    const rc_slot *slot = rc_case_read_slot(facts, side);
    RC_EVIDENCE(facts, "%s runs module %s again in the backward pass, as activation checkpointing does.",
                facts->names[side], rewrites[side]->module);
    RC_EVIDENCE(facts, "So it updates %s twice in a step, and %s once.%s",
                *slot->label ? slot->label : rc_describe_a_slot(slot).text, facts->names[!side],
                rc_pytorch_tracks_batches(rewrites[side], slot->label)
                    ? " That belongs to the running statistics of a batch norm."
                    : "");
    facts->remedy = RC_REMEDY_KEEP_BUFFERS_OUT_OF_RECOMPUTATION;
    return true;
}
