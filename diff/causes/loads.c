/* Rules for a load_state_dict that gave a tensor another value than the other run has. */
#include "diff/causes/history.h"

/* The load_state_dict inside which an event ran, or NULL. */
static const rc_site *restore_around(const rc_case *facts, int side, rc_node node)
{
    rc_run *run = facts->differ->runs[side];
    rc_actions start = rc_actions_last(run, node.process, node.index, RC_ACTION_RESTORING, NULL),
               end = rc_actions_last(run, node.process, node.index, RC_ACTION_RESTORED, NULL);
    return start.site && (!end.site || end.left < start.left) ? start.site : NULL;
}

/* Says where the run that went on has the value that the other has loaded, if that is near the resume. */
static void state_where_else(rc_case *facts, int side)
{
    enum {
        SEARCHED_EVENTS = 1 << 16
    };
    uint64_t digest = rc_case_read(facts, side)->digest, end = rc_case_reader(facts, !side).index;
    uint32_t process = facts->reads.at[!side].process;
    for (uint64_t i = end > SEARCHED_EVENTS ? end - SEARCHED_EVENTS : 0; i < end; i++, rc_case_trim(facts)) {
        rc_node node = rc_run_node(facts->differ->runs[!side], process, i);
        for (uint32_t j = node.site->read_count; node.site->kind == RC_KERNEL && j < node.site->slot_count;
             j++) {
            if (node.event->operands[j].sight != RC_SEEN || node.event->operands[j].digest != digest ||
                !node.site->slots[j].rank)
                continue;
            RC_EVIDENCE(facts, "The checkpoint's value is one that %s wrote in step %" PRIu64 "%s.",
                        facts->names[!side], node.event->step, rc_case_describe_call(node.site).text);
            return;
        }
    }
}

static void explain_other_value(rc_case *facts, int side, const rc_site *restore, uint64_t step)
{
    bool is_resume = facts->resume.exists && facts->resume.side == side;
    rc_case_set_clue(facts, restore, "restored");
    RC_EVIDENCE(facts,
                "In %s, load_state_dict%s restored this %s in step %" PRIu64
                ", to another value than %s has there.",
                facts->names[side], rc_describe_at(restore).text,
                rc_describe_slot(rc_case_read_slot(facts, side)).text, step, facts->names[!side]);
    state_where_else(facts, side);
    facts->remedy = is_resume ? RC_REMEDY_SAVE_AT_ONE_MOMENT : RC_REMEDY_RESTORE_SAME;
}

static bool copies_onto_itself(const rc_case *facts, int side)
{
    const rc_node *node = &facts->nodes[side];
    return node->site->slot_count > node->site->read_count &&
           node->event->operands[node->site->read_count].buffer == rc_case_read(facts, side)->buffer;
}

bool rc_rule_restores_other_values(rc_case *facts)
{
    const rc_site *restores[2] = {restore_around(facts, 0, facts->nodes[0]),
                                  restore_around(facts, 1, facts->nodes[1])};
    if (!restores[0] || !restores[1])
        return false;
    if (facts->resume.exists && restores[0]->line_key != restores[1]->line_key) {
        explain_other_value(facts, facts->resume.side, restores[facts->resume.side],
                            facts->nodes[facts->resume.side].event->step);
        return true;
    }
    RC_EVIDENCE(facts, "Both runs call load_state_dict%s, and restore different values for %s.",
                rc_describe_at(restores[0]).text, rc_describe_a_slot(rc_case_read_slot(facts, 0)).text);
    facts->remedy = RC_REMEDY_RESTORE_SAME;
    RC_EACH_SIDE (side) {
        rc_node writer = rc_case_writer(facts, side, RC_KERNEL);
        if (copies_onto_itself(facts, side)) {
            RC_EVIDENCE(facts,
                        "The snapshot of %s is the same memory as the model's own tensor, so it has followed "
                        "the training.",
                        facts->names[side]);
            facts->remedy = RC_REMEDY_CLONE_SNAPSHOT;
        } else if (writer.site) {
            RC_EVIDENCE(facts, "Those of %s were written in step %" PRIu64 "%s.", facts->names[side],
                        writer.event->step, rc_describe_at(writer.site).text);
            rc_case_set_clue(facts, writer.site, "written");
        }
    }
    return true;
}

bool rc_rule_restored_alone(rc_case *facts)
{
    rc_node writers[2] = {rc_case_writer(facts, 0, RC_KIND_COUNT), rc_case_writer(facts, 1, RC_KIND_COUNT)};
    const rc_site *restores[2];
    RC_EACH_SIDE (side)
        restores[side] = writers[side].site ? restore_around(facts, side, writers[side]) : NULL;
    if (!restores[0] == !restores[1])
        return false;
    int side = restores[1] != NULL;
    if (facts->resume.exists
            ? facts->resume.side != side
            : facts->origin->relation != RC_DIFFERENT_READ &&
                  !(facts->origin->relation == RC_EXTRA_WORK && facts->origin->culprit == side))
        return false;
    explain_other_value(facts, side, restores[side], writers[side].event->step);
    return true;
}
