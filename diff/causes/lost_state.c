/* Rules for a tensor that a checkpoint lacked, narrowed or gave to another parameter. */
#include "diff/causes/history.h"
#include "diff/frameworks/operators.h"
#include "store/state_slot.h"
#include "trace/view.h"

/* Whether the optimizer first wrote this tensor of its state in this step, with nothing loaded into it. */
static bool is_made_in_step(const rc_case *facts, int side, rc_node state, uint32_t slot)
{
    rc_run *run = facts->differ->runs[side];
    uint64_t buffer = state.event->operands[slot].buffer;
    const rc_operand *read = &state.event->operands[slot];
    while (read->writer_count) {
        rc_ref write = read->writers[0];
        rc_node node = rc_run_follow(run, &write);
        if (node.process != state.process || node.event->step != state.event->step ||
            node.site->phase != RC_PHASE_OPTIMIZER)
            return false;
        read = NULL;
        for (uint32_t i = 0; i < node.site->read_count && !read; i++)
            read = node.event->operands[i].buffer == buffer ? &node.event->operands[i] : NULL;
        if (!read)
            return true;
    }
    return false;
}

/* Lists the kinds of state, such as "exp_avg", that one side starts afresh while the other carries them on.
 */
static char *restarted_state(const rc_case *facts, int side)
{
    rc_node states[2];
    RC_EACH_SIDE (each)
        if (!rc_case_state_after(facts, each, facts->nodes[each].event->step, &states[each]))
            return NULL;
    rc_strings kinds = {0};
    for (uint32_t i = 0; i < states[side].site->read_count && i < states[!side].site->read_count; i++) {
        const rc_slot *slot = &states[side].site->slots[i];
        rc_state_slot held = rc_state_slot_read(slot);
        if (held.role != RC_STATE_BUFFER && *held.member &&
            strcmp(slot->name, states[!side].site->slots[i].name) == 0 &&
            is_made_in_step(facts, side, states[side], i) && !is_made_in_step(facts, !side, states[!side], i))
            rc_say(&kinds, "%s", held.member + 1);
    }
    char *list = NULL;
    for (size_t i = 0; i < kinds.count; i++)
        rc_string_append(&list, "%s%s", i ? ", " : "", kinds.items[i]);
    rc_strings_clear(&kinds);
    return list;
}

bool rc_rule_restarted_state(rc_case *facts)
{
    if (!facts->origin->step || facts->nodes[0].site->phase != RC_PHASE_OPTIMIZER ||
        facts->nodes[1].site->phase != RC_PHASE_OPTIMIZER)
        return false;
    RC_EACH_SIDE (side) {
        char *kinds = restarted_state(facts, side);
        if (!kinds)
            continue;
        RC_EVIDENCE(
            facts,
            "In %s the optimizer starts its state afresh in this step (%s), while in %s it carries on.",
            facts->names[side], kinds, facts->names[!side]);
        facts->remedy = RC_REMEDY_RESTORE_OPTIMIZER;
        free(kinds);
        return true;
    }
    return false;
}

/* The run that went on has done nothing wrong, although it has kernels that the resumed one lacks. */
static void name_readers(rc_case *facts)
{
    rc_origin *origin = facts->origin;
    if (origin->relation == RC_DIFFERENT_READ)
        return;
    RC_EACH_SIDE (side) {
        origin->sides[side].at = facts->reads.at[side];
        facts->nodes[side] = rc_case_reader(facts, side);
        origin->sides[side].site = facts->nodes[side].site;
        rc_strings_clear(&origin->sides[side].region);
    }
    origin->step =
        rc_process_pairs_step(facts->differ, 0, facts->nodes[0].process, facts->nodes[0].event->step);
    origin->relation = RC_DIFFERENT_READ;
    origin->culprit = 0;
}

static rc_actions find_left_out(const rc_case *facts, int side)
{
    rc_actions at = rc_case_actions(facts, side, RC_ACTION_LEFT_OUT, NULL);
    while (rc_actions_previous(&at) && at.action.value != rc_case_read(facts, side)->buffer)
        continue;
    rc_node writer = rc_case_writer(facts, side, RC_KERNEL);
    if (at.site && (!at.site->slot_count || (writer.site && writer.index >= at.action.event)))
        at.site = NULL;
    return at;
}

bool rc_rule_left_out(rc_case *facts)
{
    rc_actions found[2] = {find_left_out(facts, 0), find_left_out(facts, 1)};
    if (!found[0].site == !found[1].site)
        return false;
    int side = found[1].site != NULL;
    const rc_site *restore = found[side].site, *writer = rc_case_writer(facts, side, RC_KIND_COUNT).site;
    bool is_missing = strcmp(restore->arguments, "missing") == 0;
    RC_EVIDENCE(facts, "It reads %s, which load_state_dict%s did not restore in %s: %s.", restore->variant,
                rc_describe_at(restore).text, facts->names[side],
                is_missing                                     ? "the checkpoint has no such key"
                : strcmp(restore->arguments, "transient") == 0 ? "it is a buffer with persistent=False"
                                                               : "it is a plain attribute, and no buffer");
    if (writer) {
        RC_EVIDENCE(facts, "So it still holds what it was given%s.", rc_describe_at(writer).text);
        rc_case_set_clue(facts, writer, "written");
    }
    name_readers(facts);
    facts->remedy = is_missing ? RC_REMEDY_LOAD_ALL_KEYS : RC_REMEDY_REGISTER_BUFFER;
    return true;
}

static const rc_slot *slot_holding(rc_node state, const rc_operand *value)
{
    for (uint32_t i = 0; value->sight == RC_SEEN && i < state.site->read_count; i++)
        if (state.event->operands[i].sight == RC_SEEN && state.event->operands[i].digest == value->digest &&
            state.site->slots[i].rank)
            return &state.site->slots[i];
    return NULL;
}

bool rc_rule_moved_state(rc_case *facts)
{
    enum {
        SEARCHED_STEPS = 8 /* each of several optimizers has its own */
    };
    int side = facts->resume.side;
    const rc_slot *meant = NULL, *given = NULL;
    rc_node state;
    for (uint64_t back = 1; facts->resume.exists && back <= SEARCHED_STEPS &&
                            rc_case_state_after(facts, !side, facts->resume.step - back, &state);
         back++) {
        meant = meant ? meant : slot_holding(state, rc_case_read(facts, !side));
        given = given ? given : slot_holding(state, rc_case_read(facts, side));
    }
    if (!meant || !given || strcmp(rc_describe_label(meant), rc_describe_label(given)) == 0)
        return false;
    rc_case_state_resume(facts);
    RC_EVIDENCE(
        facts,
        "Where %s reads %s, %s reads the value that %s has as %s. So the state went to other parameters.",
        facts->names[!side], rc_describe_label(meant), facts->names[side], facts->names[!side],
        rc_describe_label(given));
    name_readers(facts);
    facts->remedy = RC_REMEDY_SAME_PARAMETER_ORDER;
    return true;
}

bool rc_rule_loss_scale(rc_case *facts)
{
    rc_node writers[2] = {rc_case_writer(facts, 0, RC_KERNEL), rc_case_writer(facts, 1, RC_KERNEL)};
    if (!writers[0].site || !writers[1].site ||
        rc_pytorch_updates_loss_scale(writers[0].site) == rc_pytorch_updates_loss_scale(writers[1].site))
        return false;
    int side = rc_pytorch_updates_loss_scale(writers[0].site);
    rc_node maker = writers[side];
    if (facts->resume.exists)
        rc_case_state_resume(facts);
    RC_EVIDENCE(
        facts,
        "It reads the state of the loss scale, which the GradScaler of %s has carried on. That of %s is new, "
        "and sets it%s%s%s.",
        facts->names[!side], facts->names[side], maker.site->scalar_count ? " to " : "",
        maker.site->scalar_count ? rc_describe_scalar(maker.site->scalars, maker.event->scalars[0]).text : "",
        rc_describe_at(maker.site).text);
    name_readers(facts);
    facts->remedy = RC_REMEDY_RESTORE_SCALER;
    return true;
}

static bool widens(const rc_site *site)
{
    return site && rc_operator_is_cast(site) && site->slots[0].dtype < site->slots[1].dtype;
}

bool rc_rule_narrow_checkpoint(rc_case *facts)
{
    int side = facts->resume.side;
    rc_node writer = rc_case_writer(facts, side, RC_KERNEL);
    if (!facts->resume.exists || !widens(writer.site) || writer.site->phase != RC_PHASE_OTHER ||
        writer.event->step != facts->resume.step || widens(rc_case_writer(facts, !side, RC_KERNEL).site) ||
        rc_case_read_slot(facts, 0)->dtype != rc_case_read_slot(facts, 1)->dtype)
        return false;
    rc_case_set_clue(facts, writer.site, "written");
    rc_case_state_resume(facts);
    RC_EVIDENCE(facts, "There it rebuilt this %s from a %s copy%s. %s has kept all its digits.",
                rc_describe_slot(rc_case_read_slot(facts, side)).text,
                rc_dtype_name(writer.site->slots[0].dtype), rc_describe_at(writer.site).text,
                facts->names[!side]);
    name_readers(facts);
    facts->remedy = RC_REMEDY_SAVE_FULL_PRECISION;
    return true;
}

/* Of the step in which one run was resumed: the kernels of its backward passes, and its checks for overflow.
 */
static void count_passes(rc_case *facts, int side, uint64_t *backward, uint64_t *checks)
{
    uint64_t first, end;
    rc_run_step_events(facts->differ->runs[side], facts->trainers[side], facts->resume.step, &first, &end);
    for (uint64_t i = first; i < end; i++, rc_case_trim(facts)) {
        const rc_site *site = rc_run_node(facts->differ->runs[side], facts->trainers[side], i).site;
        *backward +=
            site->kind == RC_KERNEL && site->phase == RC_PHASE_BACKWARD && rc_operator_is_product(site);
        *checks += (site->flags & RC_OPERATOR_UNSCALES) != 0;
    }
}

bool rc_rule_lost_gradients(rc_case *facts)
{
    int side = facts->resume.side;
    uint64_t backward[2] = {0, 0}, checks[2] = {0, 0};
    if (!facts->resume.exists || facts->origin->step != facts->resume.step)
        return false;
    RC_EACH_SIDE (each)
        count_passes(facts, each, &backward[each], &checks[each]);
    if (!backward[side] || backward[side] >= backward[!side] || checks[0] != checks[1])
        return false;
    rc_case_state_resume(facts);
    RC_EVIDENCE(facts,
                "Its backward passes in that step run %s, where those of %s run %" PRIu64
                ", as if accumulated gradients were lost.",
                rc_words_count(backward[side], "product").text, facts->names[!side], backward[!side]);
    facts->remedy = RC_REMEDY_SAVE_AFTER_STEP;
    return true;
}

bool rc_rule_made_afresh(rc_case *facts)
{
    int side = facts->resume.side;
    rc_node own = rc_case_writer(facts, side, RC_KIND_COUNT),
            other = rc_case_writer(facts, !side, RC_KIND_COUNT);
    if (!facts->resume.exists || !own.site || !other.site || own.event->step != facts->resume.step ||
        own.site->phase != RC_PHASE_OTHER || own.site->kind == RC_ALLOCATE)
        return false;
    bool is_same_line = rc_site_key(own.site) == rc_site_key(other.site);
    if (other.event->step > facts->resume.step || (is_same_line && other.event->step == facts->resume.step))
        return false;
    const rc_slot *slot = rc_case_read_slot(facts, side);
    rc_case_set_clue(facts, own.site, "written");
    rc_case_state_resume(facts);
    const rc_line *library = rc_site_line(other.site, RC_LINE_LIBRARY);
    RC_EVIDENCE(facts,
                "There it got this %s anew%s, outside load_state_dict, as if the checkpoint lacked it.",
                rc_describe_slot(slot).text, rc_case_describe_call(own.site).text);
    RC_EVIDENCE(facts, "%s carries on the one that it wrote in step %" PRIu64 "%s%s%s.", facts->names[!side],
                other.event->step, rc_describe_at(other.site).text, library ? ", in " : "",
                library ? library->function : "");
    bool is_total = !slot->rank && !is_same_line && !rc_differ_ledger(facts->differ)->conflicts[RC_WEIGHTS];
    if (is_total)
        RC_EVIDENCE(facts, "It is one number, and the weights agree, as when a running loss starts again.");
    name_readers(facts);
    facts->remedy = is_total ? RC_REMEDY_RESTORE_RUNNING_TOTAL : RC_REMEDY_RESTORE_TENSOR;
    return true;
}
