/* Rules for one operator that did its work in another order, and the last resort. */
#include "diff/causes/comparisons.h"
#include "diff/frameworks/operators.h"

static bool compare_threads(rc_case *facts)
{
    RC_SITES(facts);
    if (a->threads == b->threads || !a->threads || !b->threads)
        return false;
    RC_EVIDENCE(facts, "It ran on %s in %s and on %" PRIu32 " in %s, which divides its work differently.",
                rc_words_count(a->threads, "thread").text, facts->names[0], b->threads, facts->names[1]);
    facts->remedy = RC_REMEDY_SAME_THREADS;
    return true;
}

static bool compare_layouts(rc_case *facts)
{
    RC_SITES(facts);
    for (uint32_t i = 0; i < a->read_count && i < b->read_count; i++) {
        if (a->slots[i].layout == b->slots[i].layout)
            continue;
        rc_case_state_both(facts,
                           rc_words_format("The layout of '%s', by its strides,", a->slots[i].name).text,
                           rc_describe_strides(&a->slots[i]).text, rc_describe_strides(&b->slots[i]).text);
        bool is_other_code = a->line_key != b->line_key;
        facts->remedy = is_other_code && rc_operator_is_product(a) && a->slots[i].rank == 4
                            ? RC_REMEDY_SAME_IMAGE_LAYOUT
                            : RC_REMEDY_SAME_LAYOUT;
        return true;
    }
    return false;
}

static rc_phrase geometry(const rc_launch *launch)
{
    return rc_words_format("%" PRIu32 "x%" PRIu32 "x%" PRIu32 " blocks of %" PRIu32 "x%" PRIu32 "x%" PRIu32
                           " threads",
                           launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0],
                           launch->block[1], launch->block[2]);
}

static bool compare_geometry(rc_case *facts)
{
    RC_SITES(facts);
    for (uint32_t i = 0;
         a->launches && i < a->launch_count && i < b->launch_count && !rc_sites_other_launch(a, b); i++) {
        rc_phrase x = geometry(&a->launches[i]), y = geometry(&b->launches[i]);
        if (strcmp(x.text, y.text) == 0)
            continue;
        rc_case_state_both(facts, "Its launch", x.text, y.text);
        facts->remedy = RC_REMEDY_SAME_GRID;
        return true;
    }
    return false;
}

bool rc_rule_reduction_order(rc_case *facts)
{
    RC_SITES(facts);
    /* A bare launch that changes its result with its geometry can only be adding in another order. */
    if (a->flags & RC_OPERATOR_LAUNCH)
        return rc_sites_share_binaries(a, b) && compare_geometry(facts);
    return rc_operator_is_reduction(a) && rc_operator_is_reduction(b) &&
           (compare_threads(facts) || rc_case_compare_tuning(facts) || compare_geometry(facts) ||
            compare_layouts(facts));
}

bool rc_rule_atomic_order(rc_case *facts)
{
    RC_SITES(facts);
    const rc_code_facts *code = &facts->code[0];
    const rc_site *racing = rc_operator_is_atomic(a) ? a : b;
    bool on_device = rc_operator_is_on_device(racing);
    /* On a device, machine code that was read outranks the table. */
    if (on_device && code->known ? !code->float_atomics : !rc_operator_is_atomic(racing))
        return false;
    if (on_device && code->known) {
        RC_EVIDENCE(facts, "Its machine code adds floats atomically, in no fixed order: %s.",
                    code->atomic_example);
        rc_case_add_code_line(facts, &code->atomic_line);
        RC_EACH_SIDE (side)
            if (!facts->origin->sides[side].launch && *facts->code[side].launch)
                facts->origin->sides[side].launch = rc_string_copy(facts->code[side].launch);
    } else if (on_device) {
        RC_EVIDENCE(facts, "It is known to add floats atomically on a GPU, in no fixed order.");
    } else {
        RC_EVIDENCE(facts, "It adds floats atomically from %s, in no fixed order.",
                    rc_words_count(racing->threads, "thread").text);
    }
    return true;
}

bool rc_rule_other_arrangement(rc_case *facts)
{
    return compare_layouts(facts) || compare_threads(facts) || compare_geometry(facts);
}

static bool has_unseen_input(const rc_case *facts)
{
    RC_EACH_SIDE (side)
        for (uint32_t i = 0; i < facts->nodes[side].site->read_count; i++)
            if (facts->nodes[side].event->operands[i].sight == RC_UNSEEN)
                return true;
    return false;
}

/* No library hands so few elements to several of the host's threads. */
static bool is_too_small_to_share(const rc_site *site)
{
    enum {
        LEAST_SHARED_BYTES = 256
    };
    bool is_small = !rc_operator_is_on_device(site) && !site->code;
    for (uint32_t i = 0; i < site->slot_count; i++)
        is_small &= site->slots[i].span < LEAST_SHARED_BYTES;
    return is_small && strncmp(site->name, "aten::", strlen("aten::")) == 0;
}

bool rc_rule_race(rc_case *facts)
{
    const rc_site *site = facts->nodes[0].site;
    bool unread = rc_operator_is_on_device(site) && !facts->code[0].known;
    if (!rc_operator_is_parallel(site) || is_too_small_to_share(site) || has_unseen_input(facts) || unread ||
        rc_operator_is_foreign(site) || facts->candidate->weak ||
        site->flags & (RC_OPERATOR_GRAPH | RC_OPERATOR_COLLECTIVE))
        return false;
    RC_EVIDENCE(facts, "Its code and settings are the same, it has no known float atomics, and it could use "
                       "several threads.");
    return true;
}

bool rc_rule_unknown(rc_case *facts)
{
    const rc_site *site = facts->nodes[0].site;
    if (has_unseen_input(facts)) {
        RC_EVIDENCE(facts, "Another of its inputs could not be digested, and may differ.");
    } else if (site->flags & RC_OPERATOR_COLLECTIVE) {
        RC_EVIDENCE(facts,
                    "No rank gave this collective a different input, and its result differs all the same.");
        facts->remedy = RC_REMEDY_SAME_COLLECTIVE;
    } else if (site->flags & RC_OPERATOR_GRAPH) {
        RC_EVIDENCE(facts, "It is a whole graph, whose kernels were not seen one by one.");
        facts->remedy = RC_REMEDY_RECORD_WITHOUT_GRAPH;
    } else if (*facts->code[0].missing) {
        RC_EVIDENCE(facts, "Its machine code could not be read: %s", facts->code[0].missing);
    } else {
        RC_EVIDENCE(facts,
                    "Nothing that was recorded about it differs: arguments, code, threads or settings.");
    }
    return true;
}
