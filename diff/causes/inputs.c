/* Rules for kernels that read different values, which no kernel's write explains. */
#include "diff/causes/choosers.h"
#include "diff/causes/history.h"
#include "trace/view.h"

bool rc_rule_read_type(rc_case *facts)
{
    const rc_slot *a = rc_case_slot(facts, 0), *b = rc_case_slot(facts, 1);
    if (a->dtype == b->dtype || !rc_dtype_is_float(a->dtype) || !rc_dtype_is_float(b->dtype))
        return false;
    RC_EVIDENCE(facts, "Its input '%s' is %s in %s and %s in %s.", rc_describe_label(a),
                rc_describe_slot(a).text, facts->names[0], rc_describe_slot(b).text, facts->names[1]);
    return true;
}

static bool reads_other_part(const rc_case *facts)
{
    return rc_case_operand(facts, 0)->offset != rc_case_operand(facts, 1)->offset ||
           rc_case_slot(facts, 0)->layout != rc_case_slot(facts, 1)->layout;
}

static bool was_exported(const rc_case *facts, int side)
{
    return rc_case_operand(facts, side)->exported != 0;
}

/* Whether work on a device that went unseen for this reason may have written the input. */
static bool may_be_written_unseen(const rc_case *facts, int side, const char *reason)
{
    const rc_counts *unseen = &rc_run_process(facts->differ->runs[side], facts->nodes[side].process)->unseen;
    bool has_run = false;
    for (size_t i = 0; i < unseen->count; i++)
        has_run |= strncmp(unseen->items[i].reason, reason, strlen(reason)) == 0;
    /* A blocking copy's source is digested where it arrives. */
    bool is_on_device =
        rc_case_slot(facts, side)->device != RC_HOST || facts->nodes[side].site->flags & RC_OPERATOR_LAUNCH;
    return has_run && is_on_device && !rc_case_writer(facts, side, RC_IMPORT).site;
}

bool rc_rule_unseen_graph(rc_case *facts)
{
    const rc_operand *a = rc_case_operand(facts, 0), *b = rc_case_operand(facts, 1);
    if (a->sight != RC_SEEN || b->sight != RC_SEEN || a->digest == b->digest || reads_other_part(facts) ||
        !(may_be_written_unseen(facts, 0, RC_UNSEEN_GRAPH_BUFFERS) ||
          may_be_written_unseen(facts, 1, RC_UNSEEN_GRAPH_BUFFERS)))
        return false;
    const rc_slot *slot = rc_case_slot(facts, 0);
    RC_EVIDENCE(facts, "Its input '%s', %s, differs.", rc_describe_label(slot), rc_describe_slot(slot).text);
    RC_EVIDENCE(facts, "A CUDA graph ran whose buffers are not all known, and may have written it.");
    facts->remedy = RC_REMEDY_RECORD_WITHOUT_GRAPH;
    return true;
}

/* As under nn.DataParallel. */
bool rc_rule_unseen_collective(rc_case *facts)
{
    RC_EACH_SIDE (side)
        if (!may_be_written_unseen(facts, side, RC_UNSEEN_COLLECTIVE) ||
            rc_case_writer(facts, side, RC_KERNEL).site)
            return false;
    const rc_slot *slot = rc_case_slot(facts, 0);
    RC_EVIDENCE(facts, "Its input '%s', %s, differs, and no recorded kernel wrote it.",
                rc_describe_label(slot), rc_describe_slot(slot).text);
    RC_EVIDENCE(facts, "NCCL ran outside any operator, where its results are not seen, and may have.");
    facts->remedy = RC_REMEDY_COLLECTIVES_AS_OPERATORS;
    return true;
}

bool rc_rule_uninitialised(rc_case *facts)
{
    RC_EACH_SIDE (side) {
        const rc_site *allocation = rc_case_writer(facts, side, RC_ALLOCATE).site;
        bool partly = rc_case_writer(facts, side, RC_KERNEL).site;
        /* What is left of an allocation is known only roughly, so other explanations come first. */
        if (!allocation || was_exported(facts, side) || (partly && reads_other_part(facts)))
            continue;
        const rc_slot *slot = rc_case_slot(facts, side);
        RC_EVIDENCE(facts, "Its input '%s', %s, differs. It was allocated by %s%s, and %s.",
                    rc_describe_label(slot), rc_describe_slot(slot).text, allocation->name,
                    rc_describe_at(allocation).text,
                    partly ? "only partly written since" : "nothing has written it since");
        rc_case_set_clue(facts, allocation, "allocated");
        return true;
    }
    return false;
}

static const rc_site *export_of(const rc_case *facts, int side)
{
    return rc_run_node(facts->differ->runs[side], facts->nodes[side].process,
                       rc_case_operand(facts, side)->exported - 1)
        .site;
}

static bool explain_export(rc_case *facts)
{
    /* A side that exported the buffer more recently is the one that changed it. */
    uint64_t ages[2];
    RC_EACH_SIDE (side)
        ages[side] = was_exported(facts, side)
                         ? facts->nodes[side].index - rc_case_operand(facts, side)->exported
                         : UINT64_MAX;
    int side = ages[1] < ages[0];
    if (!was_exported(facts, side))
        return false;
    const rc_site *export = export_of(facts, side);
    RC_EVIDENCE(
        facts,
        "Kernels wrote the same values to it, so it changed between kernels. In %s it was last exported%s.",
        facts->names[side], rc_describe_at(export).text);
    facts->remedy = RC_REMEDY_COPY_SHARED_ARRAY;
    rc_case_set_clue(facts, export, "exported");
    return true;
}

static void explain_origin_of_data(rc_case *facts)
{
    const rc_site *imports[2] = {rc_case_writer(facts, 0, RC_IMPORT).site,
                                 rc_case_writer(facts, 1, RC_IMPORT).site};
    const rc_site *kernels[2] = {rc_case_writer(facts, 0, RC_KERNEL).site,
                                 rc_case_writer(facts, 1, RC_KERNEL).site};
    uint64_t steps[2];
    RC_EACH_SIDE (side)
        steps[side] = kernels[side] ? rc_case_writer(facts, side, RC_KERNEL).event->step : 0;
    bool computed = kernels[0] && kernels[1],
         unmatched = facts->candidate->written[0] || facts->candidate->written[1];
    if (computed && !reads_other_part(facts) && !unmatched && explain_export(facts))
        return;
    bool is_sliced = rc_case_operand(facts, 0)->offset != rc_case_operand(facts, 1)->offset;
    if (is_sliced)
        RC_EVIDENCE(facts,
                    "The runs read different slices: from byte %" PRIu64 " in %s, and from byte %" PRIu64
                    " in %s.",
                    rc_case_operand(facts, 0)->offset, facts->names[0], rc_case_operand(facts, 1)->offset,
                    facts->names[1]);
    else if (computed && !reads_other_part(facts) && !imports[0] && !imports[1] && !unmatched)
        RC_EVIDENCE(facts,
                    "Kernels wrote the same values to it, so something else changed it between kernels.");
    RC_EACH_SIDE (side) {
        const rc_site *source = imports[side] ? imports[side] : kernels[side];
        const rc_site *other = imports[!side] ? imports[!side] : kernels[!side];
        rc_phrase run = other && source && rc_site_key(other) == rc_site_key(source) &&
                                (imports[side] || steps[0] == steps[1])
                            ? rc_words_format("It")
                            : rc_words_format("In %s it", facts->names[side]);
        if (!source)
            RC_EVIDENCE(facts, "%s was not written by a recorded kernel.", other ? run.text : "It");
        else if (imports[side])
            RC_EVIDENCE(facts, "%s came from outside%s%s.", run.text,
                        facts->origin->in_pytorch ? " PyTorch" : "", rc_describe_at(source).text);
        else
            RC_EVIDENCE(facts, "%s was written by %s%s, in step %" PRIu64 ".", run.text,
                        rc_describe_name(source->name).text, rc_describe_at(source).text, steps[side]);
        if (source && (!facts->clues[0].line || imports[side]))
            rc_case_set_clue(facts, source, imports[side] ? "imported" : "written");
    }
    RC_EACH_SIDE (side)
        if (!kernels[side] && was_exported(facts, side))
            RC_EVIDENCE(facts, "It was given to other code%s, which can fill it.",
                        rc_describe_at(export_of(facts, side)).text);
    if (facts->origin->in_pytorch)
        facts->remedy = is_sliced                 ? RC_REMEDY_SAME_SLICE
                        : computed && !imports[0] ? RC_REMEDY_READ_SAME_TENSOR
                                                  : RC_REMEDY_FIND_DATA_SOURCE;
    if (!rc_case_explain_shapes(facts))
        rc_choosers_of_data(facts);
}

bool rc_rule_input_data(rc_case *facts)
{
    const rc_slot *a = rc_case_slot(facts, 0), *b = rc_case_slot(facts, 1);
    if (rc_pytorch_saves_numbers(facts->nodes[0].site)) {
        RC_EVIDENCE(facts, "The Python numbers that are saved%s differ.",
                    rc_pytorch_describe_key(facts->nodes[0].site).text);
        facts->remedy = RC_REMEDY_FIND_SAVED_NUMBER;
        return true;
    }
    rc_phrase shapes[2] = {rc_describe_slot(a), rc_describe_slot(b)};
    const rc_operand *x = rc_case_operand(facts, 0), *y = rc_case_operand(facts, 1);
    if (strcmp(shapes[0].text, shapes[1].text) == 0 && x->sight == RC_SEEN && y->sight == RC_SEEN &&
        x->digest == y->digest)
        return false;
    if (strcmp(shapes[0].text, shapes[1].text) == 0)
        RC_EVIDENCE(facts, "Its input '%s', %s, differs.", rc_describe_label(a), shapes[0].text);
    else
        RC_EVIDENCE(facts, "Its input '%s' is %s in %s and %s in %s.", rc_describe_label(a), shapes[0].text,
                    facts->names[0], shapes[1].text, facts->names[1]);
    explain_origin_of_data(facts);
    return true;
}

bool rc_rule_unknown_read(rc_case *facts)
{
    RC_EVIDENCE(
        facts,
        "The search from the outcome that differs ended here, and this input is the same in both runs.");
    facts->remedy = RC_REMEDY_COMPARE_STRICTLY;
    return true;
}
