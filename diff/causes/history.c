#include "diff/causes/history.h"

enum {
    SEARCHED_RESTORES = 64 /* after the first step: a target network may be restored in every one */
};

/* A loader's worker takes no steps and restores nothing. Its rank's process does. */
static uint32_t find_trainer(const rc_case *facts, int side)
{
    rc_run *run = facts->differ->runs[side];
    const rc_process *own = rc_run_process(run, facts->nodes[side].process);
    for (size_t i = 0; rc_process_is_loader(own) && i < facts->differ->process_pairs.count; i++)
        if (facts->differ->process_pairs.items[i].rank == rc_process_rank(own))
            return facts->differ->process_pairs.items[i].process[side];
    return facts->nodes[side].process;
}

static bool has_in_step(rc_actions at, uint64_t step)
{
    while (rc_actions_previous(&at) && at.action.step > step)
        continue;
    return at.site && at.action.step == step;
}

/* Within one process, a resume gives an optimizer its state back, or a restored model a new optimizer. */
static bool find_resume(rc_case *facts, int side)
{
    uint64_t first[2];
    RC_EACH_SIDE (each)
        first[each] = rc_run_part_of(facts->differ->runs[each], facts->trainers[each])->first_step;
    rc_actions at = rc_case_actions(facts, side, RC_ACTION_RESTORED, NULL);
    for (int searched = 0; rc_actions_previous(&at); searched++) {
        if (searched >= SEARCHED_RESTORES && at.action.step != first[side])
            continue;
        uint64_t step = at.action.step;
        bool rebuilds = strcmp(at.site->variant, "optimizer") == 0 ||
                        has_in_step(rc_case_all_actions(facts, side, RC_ACTION_FIRST_STEP, NULL), step);
        if (step == first[side]
                ? step > first[!side]
                : rebuilds && !has_in_step(rc_case_actions(facts, !side, RC_ACTION_RESTORED, NULL), step))
            break;
    }
    if (at.site || first[side] > first[!side])
        facts->resume = (rc_resumption){true, side, at.site ? at.action.step : first[side], at.site};
    return facts->resume.exists;
}

void rc_case_read_history(rc_case *facts)
{
    RC_EACH_SIDE (side) {
        uint64_t first;
        facts->trainers[side] = find_trainer(facts, side);
        facts->moments[side] = facts->nodes[side].index;
        if (facts->regions && facts->reads.at[side].process == facts->nodes[side].process)
            facts->moments[side] = facts->reads.at[side].event;
        if (facts->trainers[side] != facts->nodes[side].process)
            rc_run_step_events(facts->differ->runs[side], facts->trainers[side], facts->origin->step, &first,
                               &facts->moments[side]);
    }
    if (!find_resume(facts, 0))
        find_resume(facts, 1);
}

rc_actions rc_case_actions(const rc_case *facts, int side, const char *name, const char *subject)
{
    return rc_actions_before(facts->differ->runs[side], facts->trainers[side], facts->moments[side], name,
                             subject);
}

rc_actions rc_case_all_actions(const rc_case *facts, int side, const char *name, const char *subject)
{
    return rc_actions_before(facts->differ->runs[side], facts->trainers[side], RC_ANY_TIME, name, subject);
}

rc_actions rc_case_last_action(const rc_case *facts, int side, const char *name, const char *subject)
{
    return rc_actions_last(facts->differ->runs[side], facts->trainers[side], facts->moments[side], name,
                           subject);
}

rc_phrase rc_case_describe_call(const rc_site *site)
{
    const rc_line *library = rc_site_line(site, RC_LINE_LIBRARY);
    if (!library || library == rc_describe_line(site) || rc_pytorch_owns_line(library))
        return rc_describe_at(site);
    return rc_words_format("%s, through %s (%s:%" PRIu32 ")", rc_describe_at(site).text, library->function,
                           rc_describe_file(library->file), library->number);
}

bool rc_case_is_in_worker(const rc_case *facts)
{
    return facts->trainers[0] != facts->nodes[0].process || facts->trainers[1] != facts->nodes[1].process;
}

void rc_case_state_resume(rc_case *facts)
{
    const rc_resumption *resume = &facts->resume;
    RC_EVIDENCE(facts, "%s was resumed from a checkpoint in step %" PRIu64 "%s.", facts->names[resume->side],
                resume->step, resume->site ? rc_describe_at(resume->site).text : "");
    if (resume->site && !facts->clues[0].line)
        rc_case_set_clue(facts, resume->site, "restored");
}

rc_node rc_case_reader(const rc_case *facts, int side)
{
    rc_ref at = facts->reads.at[side];
    return rc_differ_node(facts->differ, side, &at);
}

const rc_slot *rc_case_read_slot(const rc_case *facts, int side)
{
    rc_ref at = facts->reads.at[side];
    const rc_site *site = rc_differ_node(facts->differ, side, &at).site;
    return &site->slots[at.operand];
}

const rc_operand *rc_case_read(const rc_case *facts, int side)
{
    rc_ref at = facts->reads.at[side];
    const rc_event *event = rc_differ_node(facts->differ, side, &at).event;
    return &event->operands[at.operand];
}

rc_node rc_case_writer(const rc_case *facts, int side, rc_kind kind)
{
    rc_ref_list writers = {0};
    rc_node found = {0};
    rc_writers_of(facts->differ->runs[side], facts->reads.at[side], NULL, &writers);
    for (size_t i = 0; i < writers.count; i++) {
        rc_node node = rc_differ_node(facts->differ, side, &writers.items[i]);
        found = node.site->kind == kind || kind == RC_KIND_COUNT ? node : found;
    }
    free(writers.items);
    return found;
}

bool rc_case_state_after(const rc_case *facts, int side, uint64_t step, rc_node *state)
{
    rc_run *run = facts->differ->runs[side];
    uint32_t process = facts->trainers[side];
    uint64_t index = step - rc_run_part_of(run, process)->first_step;
    if (index >= rc_run_process(run, process)->steps)
        return false;
    *state = rc_run_node(run, process, rc_run_step(run, process, index).event);
    return true;
}

const char *rc_case_process_fact(const rc_case *facts, int side, const char *key)
{
    const char *value =
        rc_facts_get(&rc_run_process(facts->differ->runs[side], facts->nodes[side].process)->facts, key);
    return value ? value : "";
}

void rc_case_trim(rc_case *facts)
{
    rc_differ_trim(facts->differ);
    RC_EACH_SIDE (side)
        facts->nodes[side] = rc_differ_node(facts->differ, side, &facts->origin->sides[side].at);
}
