/* Rules for kernels that read different values, which no kernel's write explains. */
#include "diff/causes/causes.h"
#include "diff/frameworks/pytorch.h"
#include "store/state_slot.h"
#include "trace/view.h"

/* The latest writer of this kind behind a side's read. */
static const rc_site *writer_of_kind(const rc_case *facts, int side, rc_kind kind)
{
    rc_ref_list writers = {0};
    const rc_site *found = NULL;
    rc_writers_of(facts->differ->runs[side], facts->origin->sides[side].at, NULL, &writers);
    for (size_t i = 0; i < writers.count; i++) {
        const rc_site *site = rc_differ_node(facts->differ, side, &writers.items[i]).site;
        found = site->kind == kind ? site : found;
    }
    free(writers.items);
    return found;
}

static bool state_after(const rc_case *facts, int side, uint64_t step, rc_node *state)
{
    rc_run *run = facts->differ->runs[side];
    uint32_t process = facts->nodes[side].process;
    uint64_t index = step - rc_run_part_of(run, process)->first_step;
    if (index >= rc_run_process(run, process)->steps)
        return false;
    *state = rc_run_node(run, process, rc_run_step(run, process, index).event);
    return true;
}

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
        if (!state_after(facts, each, facts->nodes[each].event->step, &states[each]))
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

bool rc_rule_uninitialised(rc_case *facts)
{
    RC_EACH_SIDE (side) {
        const rc_site *allocation = writer_of_kind(facts, side, RC_ALLOCATE);
        bool partly = writer_of_kind(facts, side, RC_KERNEL);
        /* What is left of an allocation is known only roughly, so other explanations come first. */
        if (!allocation || (partly && (reads_other_part(facts) || was_exported(facts, side))))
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

static const char *process_fact(const rc_case *facts, int side, const char *key)
{
    const char *value =
        rc_facts_get(&rc_run_process(facts->differ->runs[side], facts->nodes[side].process)->facts, key);
    return value ? value : "";
}

static bool generator_differs(const rc_case *facts, const char *name)
{
    static const char *const moments[] = {"first", "last"};
    for (size_t i = 0; i < RC_COUNT(moments); i++) {
        rc_phrase key = rc_words_format(RC_FACT_PROCESS "generator.%s.%s", name, moments[i]);
        const char *a = process_fact(facts, 0, key.text), *b = process_fact(facts, 1, key.text);
        if (*a && *b && strcmp(a, b) != 0)
            return true;
    }
    return false;
}

/* Says which of the generators outside PyTorch could have chosen the data. */
static void suggest_seed(rc_case *facts)
{
    bool numpy = generator_differs(facts, "numpy"), python = generator_differs(facts, "python");
    bool hash = strcmp(process_fact(facts, 0, RC_FACT_PROCESS "hash"),
                       process_fact(facts, 1, RC_FACT_PROCESS "hash")) != 0;
    if (numpy)
        RC_EVIDENCE(facts, "NumPy's global generator was used, and its state differs between the runs.");
    if (python)
        RC_EVIDENCE(facts, "Python's random module was used, and its state differs between the runs.");
    if (numpy || python)
        facts->remedy = !python  ? RC_REMEDY_SEED_NUMPY
                        : !numpy ? RC_REMEDY_SEED_PYTHON
                                 : RC_REMEDY_SEED_NUMPY_AND_PYTHON;
    else if (*process_fact(facts, 0, RC_FACT_PROCESS "hash"))
        facts->remedy =
            hash ? RC_REMEDY_FIND_PRIVATE_GENERATOR_OR_HASH_SEED : RC_REMEDY_FIND_PRIVATE_GENERATOR;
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
    const rc_site *export = rc_run_node(facts->differ->runs[side], facts->nodes[side].process,
                                        rc_case_operand(facts, side)->exported - 1)
                                .site;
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
    const rc_site *imports[2] = {writer_of_kind(facts, 0, RC_IMPORT), writer_of_kind(facts, 1, RC_IMPORT)};
    const rc_site *kernels[2] = {writer_of_kind(facts, 0, RC_KERNEL), writer_of_kind(facts, 1, RC_KERNEL)};
    bool computed = kernels[0] && kernels[1],
         unmatched = facts->candidate->written[0] || facts->candidate->written[1];
    if (computed && !reads_other_part(facts) && !unmatched && explain_export(facts))
        return;
    if (rc_case_operand(facts, 0)->offset != rc_case_operand(facts, 1)->offset)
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
        rc_phrase run = other && source && rc_site_key(other) == rc_site_key(source)
                            ? rc_words_format("It")
                            : rc_words_format("In %s it", facts->names[side]);
        if (!source)
            RC_EVIDENCE(facts, "No recorded kernel wrote it: it came from outside.");
        else if (imports[side])
            RC_EVIDENCE(facts, "%s came from outside%s%s.", run.text,
                        facts->origin->in_pytorch ? " PyTorch" : "", rc_describe_at(source).text);
        else
            RC_EVIDENCE(facts, "%s was written by %s%s.", run.text, rc_describe_name(source->name).text,
                        rc_describe_at(source).text);
        if (source && (!facts->clue || imports[side]))
            rc_case_set_clue(facts, source, imports[side] ? "imported" : "written");
    }
    suggest_seed(facts);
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
    if (strcmp(shapes[0].text, shapes[1].text) == 0)
        RC_EVIDENCE(facts, "Its input '%s', %s, differs.", rc_describe_label(a), shapes[0].text);
    else
        RC_EVIDENCE(facts, "Its input '%s' is %s in %s and %s in %s.", rc_describe_label(a), shapes[0].text,
                    facts->names[0], shapes[1].text, facts->names[1]);
    explain_origin_of_data(facts);
    return true;
}
