#include "diff/causes/causes.h"

#include "diff/causes/history.h"
#include "diff/causes/sources.h"
#include "diff/frameworks/operators.h"
#include "diff/listing/text_diff.h"
#include "diff/walk/inputs.h"

enum {
    REGION_NAMES = 24 /* the last kernels of a region, which can have thousands, that a report lists */
};

/* The relations for which a rule is tried. */
enum {
    SAME = 1 << RC_SAME_OPERATOR,
    REGIONS = 1 << RC_REGIONS,
    EXTRA = 1 << RC_EXTRA_WORK,
    READ = 1 << RC_DIFFERENT_READ,
    NOT_SAME = REGIONS | EXTRA | READ
};

/* The first rule that holds decides. What the program did is judged before inputs, and those before kernels.
 */
static const struct {
    unsigned relations;
    rc_cause cause;
    rc_rule *holds;
} rules[] = {
    {REGIONS | EXTRA, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_mode},
    {SAME, RC_CAUSE_ARGUMENT, rc_rule_mode},
    {NOT_SAME, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_untied},
    {NOT_SAME, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_recomputed},
    {REGIONS | EXTRA, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_not_updated},

    {NOT_SAME, RC_CAUSE_INPUT_DATA, rc_rule_restarted_state},
    {NOT_SAME, RC_CAUSE_INPUT_DATA, rc_rule_left_out},
    {NOT_SAME, RC_CAUSE_INPUT_DATA, rc_rule_moved_state},
    {NOT_SAME, RC_CAUSE_INPUT_DATA, rc_rule_loss_scale},
    {NOT_SAME, RC_CAUSE_INPUT_DATA, rc_rule_lost_gradients},
    {NOT_SAME, RC_CAUSE_RNG_STATE, rc_rule_worker_seeds},
    {NOT_SAME, RC_CAUSE_PRECISION, rc_rule_narrow_checkpoint},
    {READ, RC_CAUSE_PRECISION, rc_rule_read_type},
    {READ, RC_CAUSE_INPUT_DATA, rc_rule_restores_other_values},
    {NOT_SAME, RC_CAUSE_INPUT_DATA, rc_rule_restored_alone},
    {READ, RC_CAUSE_INPUT_DATA, rc_rule_data_position},
    {NOT_SAME, RC_CAUSE_INPUT_DATA, rc_rule_made_afresh},

    {READ, RC_CAUSE_UNKNOWN, rc_rule_unseen_collective},
    {READ, RC_CAUSE_UNKNOWN, rc_rule_unseen_graph},
    {READ, RC_CAUSE_UNINITIALISED, rc_rule_uninitialised},
    {READ, RC_CAUSE_INPUT_DATA, rc_rule_values_in_other_order},
    {READ, RC_CAUSE_INPUT_DATA, rc_rule_input_data},
    {READ, RC_CAUSE_UNKNOWN, rc_rule_unknown_read},

    {EXTRA, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_extra_pass},
    {REGIONS | EXTRA, RC_CAUSE_PRECISION, rc_rule_region_types},
    {EXTRA, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_extra_work},

    {REGIONS, RC_CAUSE_INPUT_DATA, rc_rule_region_shapes},
    {REGIONS, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_region_generator},
    {REGIONS, RC_CAUSE_REDUCTION_ORDER, rc_rule_region_order},
    {REGIONS, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_region_kernels},

    {SAME, RC_CAUSE_RNG_STATE, rc_rule_generator},
    {SAME, RC_CAUSE_ARGUMENT, rc_rule_argument},
    {SAME, RC_CAUSE_INPUT_DATA, rc_rule_list_in_other_order},
    {SAME, RC_CAUSE_PRECISION, rc_rule_precision},
    {SAME, RC_CAUSE_FMA, rc_rule_fma},
    {SAME, RC_CAUSE_REDUCTION_ORDER, rc_rule_reduction_order},
    {SAME, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_other_code},
    {SAME, RC_CAUSE_ATOMIC_ORDER, rc_rule_atomic_order},
    {SAME, RC_CAUSE_DIFFERENT_KERNEL, rc_rule_other_arrangement},
    {SAME, RC_CAUSE_RACE, rc_rule_race},
    {SAME, RC_CAUSE_UNKNOWN, rc_rule_unknown},
};

/* The user's own line comes first, and the clue is never crowded out. A fused kernel has many lines, so an
 * eager operator's is the better one. */
static void choose_sources(const rc_case *facts)
{
    rc_origin *origin = facts->origin;
    int first = origin->relation == RC_EXTRA_WORK
                    ? origin->culprit
                    : (origin->sides[0].site->flags & RC_OPERATOR_GENERATED) &&
                          !(origin->sides[1].site->flags & RC_OPERATOR_GENERATED);
    const rc_site *sites[2] = {origin->sides[first].site, origin->sides[!first].site};
    rc_sources_add(origin, sites[0], true);
    for (size_t i = 0; i < RC_COUNT(facts->clues); i++)
        rc_origin_add_source(origin, facts->clues[i].line, facts->clues[i].role);
    if (sites[0]->line_key != sites[1]->line_key && !(sites[1]->flags & RC_OPERATOR_GENERATED))
        rc_sources_add(origin, sites[1], true);
    rc_sources_add(origin, sites[0], false);
    if (!origin->source_count)
        rc_sources_add(origin, sites[1], false);
    const struct rc_code_line *start = &facts->code[0].first_line;
    if (!facts->clues[0].line && start->number && !(sites[0]->flags & RC_OPERATOR_GRAPH))
        rc_origin_add_source(
            origin, &(rc_line){.number = start->number, .file = start->file, .function = "", .text = ""},
            "kernel");
}

static void list_regions(const rc_case *facts)
{
    RC_EACH_SIDE (side) {
        const rc_ref_list *kernels = &facts->regions->kernels[side];
        for (size_t i = kernels->count > REGION_NAMES ? kernels->count - REGION_NAMES : 0; i < kernels->count;
             i++) {
            rc_ref at = kernels->items[i];
            RC_PUSH(&facts->origin->sides[side].region,
                    rc_string_copy(rc_differ_node(facts->differ, side, &at).site->name));
        }
    }
}

/* At level `launch`, the first launch after which a buffer differs is the guilty one. */
static void name_guilty_launch(rc_case *facts)
{
    const rc_node *a = &facts->nodes[0], *b = &facts->nodes[1];
    for (uint32_t i = a->site->read_count; i < a->site->slot_count; i++) {
        const rc_slot *slot = &a->site->slots[i];
        for (uint32_t j = b->site->read_count; slot->flags & RC_TENSOR_TRACE && j < b->site->slot_count;
             j++) {
            const rc_operand *x = &a->event->operands[i], *y = &b->event->operands[j];
            if (strcmp(slot->name, b->site->slots[j].name) != 0 || x->sight != RC_SEEN ||
                y->sight != RC_SEEN || x->digest == y->digest)
                continue;
            facts->origin->sides[0].launch = rc_string_copy(slot->label);
            facts->origin->sides[1].launch = rc_string_copy(b->site->slots[j].label);
            return;
        }
    }
}

static bool run_the_same_code(const rc_site *a, const rc_site *b)
{
    bool same = a->code == b->code && a->launch_count == b->launch_count;
    for (uint32_t i = 0; same && i < a->launch_count; i++)
        same = a->launches[i].code == b->launches[i].code &&
               strcmp(a->launches[i].symbol, b->launches[i].symbol) == 0;
    return same;
}

static void read_code(rc_case *facts)
{
    rc_code_reader read = facts->differ->options->code;
    rc_bytes sources[2] = {0};
    const rc_site *sites[2] = {facts->nodes[0].site, facts->nodes[1].site};
    name_guilty_launch(facts);
    RC_EACH_SIDE (side) {
        if (side && facts->code[0].known && run_the_same_code(sites[0], sites[1]))
            facts->code[1] = facts->code[0];
        else if (read && (sites[side]->code || sites[side]->launch_count))
            read(facts->differ->runs[side], sites[side], &facts->code[side]);
        if (sites[side]->launch_count == 1 && !facts->origin->sides[side].launch)
            facts->origin->sides[side].launch = rc_string_copy(sites[side]->launches[0].name);
    }
    if (sites[0]->source != sites[1]->source &&
        rc_run_code(facts->differ->runs[0], sites[0]->source, &sources[0]) &&
        rc_run_code(facts->differ->runs[1], sites[1]->source, &sources[1]))
        rc_text_diff(&sources[0], &sources[1], &facts->origin->source_diff);
    rc_bytes_clear(&sources[0]);
    rc_bytes_clear(&sources[1]);
}

static void state_equal_inputs(rc_case *facts)
{
    uint64_t equal = 0, differing = 0;
    bool is_inherited = false;
    rc_pairs reads = {0};
    bool is_reordered = rc_inputs_pair(facts->differ, facts->candidate->named, &reads);
    for (size_t i = 0; i < reads.count; i++) {
        const rc_operand *a = &facts->nodes[0].event->operands[reads.items[i].at[0].operand],
                         *b = &facts->nodes[1].event->operands[reads.items[i].at[1].operand];
        if (a->sight == RC_SEEN && b->sight == RC_SEEN && !is_reordered) {
            ++*(a->digest == b->digest ? &equal : &differing);
            is_inherited |= a->digest == b->digest && (a->is_inherited || b->is_inherited);
        }
    }
    free(reads.items);
    facts->rests_on_inheritance = is_inherited && !differing;
    rc_phrase result = rc_describe_slot(rc_case_slot(facts, 0));
    const rc_operand *results[2] = {rc_case_operand(facts, 0), rc_case_operand(facts, 1)};
    if (results[0]->sight != RC_SEEN || results[1]->sight != RC_SEEN ||
        results[0]->digest == results[1]->digest) {
        RC_EVIDENCE(facts, "It is the last to write %s that differs when it is next read.",
                    rc_describe_a_slot(rc_case_slot(facts, 0)).text);
        return;
    }
    if (rc_operator_takes_lists(facts->nodes[0].site) && equal && !differing) {
        RC_EVIDENCE(facts,
                    "One of its results, %s, differs, and the tensors that it is computed from do not.",
                    result.text);
        return;
    }
    if (differing)
        RC_EVIDENCE(facts, "Its result, %s, differs. So do some of its inputs, through an earlier origin.",
                    result.text);
    else if (equal > 1)
        RC_EVIDENCE(facts, "%s input tensors are identical, and the result, %s, is not.",
                    equal == 2 ? "Both" : rc_words_format("All %" PRIu64, equal).text, result.text);
    else if (equal)
        RC_EVIDENCE(facts, "Its input tensor is identical, and the result, %s, is not.", result.text);
    else
        RC_EVIDENCE(facts, "Its result, %s, differs.", result.text);
}

/* A library that has restored no optimizer was not asked to resume at all, whatever shows first. */
static void fit_remedy_to_trainer(rc_case *facts)
{
    rc_actions step = rc_case_all_actions(facts, facts->resume.side, RC_ACTION_FIRST_STEP, NULL);
    const char *package = facts->resume.exists && rc_actions_previous(&step) ? step.site->arguments : "";
    const char *text = rc_remedy_text_for_trainer(facts->remedy, package);
    if (!text)
        return;
    if (!rc_case_last_action(facts, facts->resume.side, RC_ACTION_RESTORED, "optimizer").site) {
        RC_EVIDENCE(facts, "%s has not restored an optimizer.", facts->names[facts->resume.side]);
        text = rc_remedy_text_for_trainer(RC_REMEDY_RESTORE_OPTIMIZER, package);
    }
    free(facts->origin->remedy);
    facts->origin->remedy = rc_string_copy(text);
}

static void apply_rules(rc_case *facts)
{
    for (size_t i = 0; i < RC_COUNT(rules); i++) {
        facts->remedy = rc_cause_remedy(rules[i].cause);
        if (rules[i].relations >> facts->candidate->relation & 1 && rules[i].holds(facts)) {
            facts->origin->cause = rules[i].cause;
            break;
        }
    }
    rc_origin_set_remedy(facts->origin, facts->remedy);
    fit_remedy_to_trainer(facts);
}

static void state_graph_replays(rc_case *facts)
{
    uint64_t replays[2];
    RC_EACH_SIDE (side) {
        rc_actions launch = rc_actions_graph_launch(facts->differ->runs[side], facts->nodes[side]);
        replays[side] = facts->origin->sides[side].graph_replay = launch.site ? launch.action.value + 1 : 0;
    }
    if (replays[0] && replays[0] == replays[1])
        RC_EVIDENCE(facts, "It ran inside a CUDA graph, in replay %" PRIu64 " of that graph.", replays[0]);
    RC_EACH_SIDE (side)
        if (replays[side] && replays[0] != replays[1])
            RC_EVIDENCE(facts, "In %s it ran inside a CUDA graph, in replay %" PRIu64 " of that graph.",
                        facts->names[side], replays[side]);
}

void rc_causes_explain(rc_differ *differ, const rc_candidate *candidate, rc_origin *origin)
{
    *origin = (rc_origin){.step = candidate->step,
                          .rank = candidate->rank,
                          .count = candidate->count,
                          .relation = candidate->relation,
                          .culprit = candidate->culprit,
                          .in_pytorch = rc_differ_is_of_pytorch(differ),
                          .cause = RC_CAUSE_UNKNOWN};
    rc_case facts = {.differ = differ, .candidate = candidate, .origin = origin};
    rc_regions *regions = rc_regions_new(differ);
    RC_EACH_SIDE (side) {
        origin->sides[side].at = candidate->named.at[side];
        facts.nodes[side] = rc_differ_node(differ, side, &origin->sides[side].at);
        origin->sides[side].site = facts.nodes[side].site;
        facts.names[side] = rc_differ_name(differ, side);
    }
    facts.reads = candidate->relation == RC_DIFFERENT_READ ? candidate->named : candidate->readers;
    if (candidate->relation == RC_SAME_OPERATOR) {
        read_code(&facts);
        state_equal_inputs(&facts);
    } else if (candidate->relation != RC_DIFFERENT_READ) {
        facts.regions = rc_regions_find(regions, candidate->writes, candidate->written, candidate->readers);
        if (candidate->relation == RC_REGIONS)
            rc_regions_narrow(regions);
        list_regions(&facts);
    }
    rc_case_read_history(&facts);
    apply_rules(&facts);
    if (facts.rests_on_inheritance)
        RC_EVIDENCE(&facts, "An input's digest was inherited, so it would not show a write by native code. "
                            "`record --reread` would.");
    state_graph_replays(&facts);
    if (strcmp(rc_case_process_fact(&facts, 0, RC_FACT_ROLE), "helper") == 0 &&
        !rc_run_process(differ->runs[0], facts.nodes[0].process)->steps)
        RC_EVIDENCE(&facts,
                    "It runs in a child process that takes no steps, so its step says nothing of when.");
    choose_sources(&facts);
    rc_regions_free(regions);
    rc_differ_trim(differ);
}
