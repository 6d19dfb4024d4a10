/* Rules for runs that did a job with different kernels, or of which one did more. */
#include "diff/causes/causes.h"
#include "diff/frameworks/operators.h"
#include "trace/view.h"

static rc_node member(const rc_case *facts, int side, size_t index)
{
    rc_ref at = facts->regions->kernels[side].items[index];
    return rc_differ_node(facts->differ, side, &at);
}

static bool any_member(const rc_case *facts, int side, bool (*test)(rc_node))
{
    for (size_t i = 0; i < facts->regions->kernels[side].count; i++)
        if (test(member(facts, side, i)))
            return true;
    return false;
}

static bool is_generated(rc_node node)
{
    return node.site->flags & RC_OPERATOR_GENERATED;
}

static bool is_cast(rc_node node)
{
    return rc_operator_is_cast(node.site);
}

static bool draws(rc_node node)
{
    return node.event->drew;
}

static char *list_region(const rc_case *facts, int side)
{
    enum {
        LISTED = 8 /* the last names, so that the sentence stays readable */
    };
    const rc_strings *names = &facts->origin->sides[side].region;
    char *list = rc_string_copy(names->count > LISTED ? "..., " : "");
    for (size_t i = names->count > LISTED ? names->count - LISTED : 0; i < names->count; i++)
        rc_string_append(&list, "%s%s", rc_describe_name(names->items[i]).text,
                         i + 1 < names->count ? ", " : "");
    return list;
}

static void state_regions(rc_case *facts)
{
    char *lists[2] = {list_region(facts, 0), list_region(facts, 1)};
    RC_EVIDENCE(facts, "From the same inputs, %s runs %s where %s runs %s.", facts->names[0], lists[0],
                facts->names[1], lists[1]);
    free(lists[0]);
    free(lists[1]);
}

/* The narrowest floating-point type that a side's region computes with, or RC_DTYPE_COUNT. Scalars and
 * by-products are often kept wider, so they are left out. */
static rc_dtype narrowest(const rc_case *facts, int side)
{
    rc_dtype found = RC_DTYPE_COUNT;
    for (size_t i = 0; i < facts->regions->kernels[side].count; i++) {
        const rc_site *site = member(facts, side, i).site;
        for (uint32_t j = 0; j < site->slot_count; j++)
            if (rc_dtype_is_float(site->slots[j].dtype) && site->slots[j].dtype < found &&
                site->slots[j].rank && !(site->slots[j].flags & RC_TENSOR_SECONDARY))
                found = site->slots[j].dtype;
    }
    return found;
}

static bool explain_cast(rc_case *facts)
{
    int side = facts->origin->culprit;
    const rc_site *last = facts->nodes[side].site;
    bool only_casts = true;
    for (size_t i = 0; i < facts->regions->kernels[side].count; i++)
        only_casts &= is_cast(member(facts, side, i));
    if (!only_casts &&
        !(rc_operator_is_cast(last) && rc_case_slot(facts, 0)->dtype != rc_case_slot(facts, 1)->dtype))
        return false;
    const rc_site *first = only_casts ? member(facts, side, 0).site : last;
    RC_EVIDENCE(facts, "%s casts a %s to %s%s, where %s gives it to %s as it is.", facts->names[side],
                rc_describe_slot(&first->slots[0]).text, rc_dtype_name(first->slots[1].dtype),
                rc_describe_at(first).text, facts->names[!side],
                rc_describe_name(facts->nodes[!side].site->name).text);
    facts->remedy = RC_REMEDY_SAME_CASTS;
    return true;
}

static bool is_narrow(rc_dtype dtype)
{
    return dtype < RC_FLOAT32;
}

bool rc_rule_region_types(rc_case *facts)
{
    if (facts->origin->relation == RC_EXTRA_WORK)
        return facts->regions->kernels[facts->origin->culprit].count && explain_cast(facts);
    rc_dtype a = narrowest(facts, 0), b = narrowest(facts, 1);
    if (a != b && a != RC_DTYPE_COUNT && b != RC_DTYPE_COUNT) {
        state_regions(facts);
        RC_EVIDENCE(facts, "%s computes in %s, and %s in %s.", facts->names[0], rc_dtype_name(a),
                    facts->names[1], rc_dtype_name(b));
        return true;
    }
    int compiled = any_member(facts, 1, is_generated);
    if (!is_narrow(a) || compiled == any_member(facts, 0, is_generated) ||
        facts->regions->kernels[!compiled].count < 2 || any_member(facts, !compiled, draws))
        return false;
    state_regions(facts);
    RC_EVIDENCE(facts, "%s rounds to %s after each operator. A fused kernel keeps float32 in between.",
                facts->names[!compiled], rc_dtype_name(a));
    facts->remedy = RC_REMEDY_ROUND_AS_EAGER;
    return true;
}

bool rc_rule_region_generator(rc_case *facts)
{
    int compiled = any_member(facts, 1, is_generated);
    if (compiled == any_member(facts, 0, is_generated) || !any_member(facts, !compiled, draws))
        return false;
    state_regions(facts);
    RC_EVIDENCE(
        facts,
        "The eager operators draw from PyTorch's generator. Inductor generates random numbers its own way.");
    facts->remedy = RC_REMEDY_DRAW_AS_EAGER;
    return true;
}

bool rc_rule_region_order(rc_case *facts)
{
    const rc_site *a = facts->nodes[0].site, *b = facts->nodes[1].site;
    if (!rc_operator_is_reduction(a) || !rc_operator_is_reduction(b))
        return false;
    if (is_generated(facts->nodes[0]) != is_generated(facts->nodes[1])) {
        state_regions(facts);
        RC_EVIDENCE(facts, "Both reduce, and a generated kernel adds in an order of its own.");
        facts->remedy = RC_REMEDY_COMPILE_BOTH_OR_NEITHER;
        return true;
    }
    if (rc_operator_form(a) != rc_operator_form(b) || rc_operator_sizes(a) == rc_operator_sizes(b) ||
        !a->read_count)
        return false;
    uint32_t i = 0;
    while (i + 1 < a->read_count && a->slots[i].span == b->slots[i].span)
        i++;
    RC_EVIDENCE(facts, "The sum is split differently: %s takes %s at a time in %s, and %s in %s.",
                rc_describe_name(a->name).text, rc_describe_slot(&a->slots[i]).text, facts->names[0],
                rc_describe_slot(&b->slots[i]).text, facts->names[1]);
    bool are_buckets = a->flags & RC_OPERATOR_COLLECTIVE && a->phase == RC_PHASE_BACKWARD;
    if (are_buckets)
        RC_EVIDENCE(facts, "So the gradients are in other buckets, and a value's place in its bucket decides "
                           "the order in which the ranks are added.");
    facts->remedy = are_buckets ? RC_REMEDY_SAME_BUCKETS : RC_REMEDY_SAME_BATCH;
    return true;
}

bool rc_rule_region_kernels(rc_case *facts)
{
    const rc_site *a = facts->nodes[0].site, *b = facts->nodes[1].site;
    state_regions(facts);
    if (any_member(facts, 0, is_generated) != any_member(facts, 1, is_generated))
        facts->remedy = RC_REMEDY_COMPILE_BOTH_OR_NEITHER;
    else if (a->phase == RC_PHASE_OPTIMIZER && b->phase == RC_PHASE_OPTIMIZER)
        facts->remedy = RC_REMEDY_SAME_OPTIMIZER;
    else if (rc_operator_is_attention(a) || rc_operator_is_attention(b))
        facts->remedy = RC_REMEDY_SAME_ATTENTION;
    return true;
}

bool rc_rule_extra_work(rc_case *facts)
{
    int side = facts->origin->culprit;
    if (facts->nodes[side].index <
        rc_run_first_event(facts->differ->runs[side], facts->nodes[side].process)) {
        RC_EVIDENCE(facts, "Before %s begins, the earlier trainings have changed this value, last with %s%s.",
                    facts->names[side], facts->nodes[side].site->name,
                    rc_describe_at(facts->nodes[side].site).text);
        facts->remedy = RC_REMEDY_COPY_FOR_EACH_TRAINING;
        return true;
    }
    char *list = list_region(facts, side);
    RC_EVIDENCE(facts, "Only %s runs %s%s on this value. %s uses it without that%s.", facts->names[side],
                list, rc_describe_at(facts->nodes[side].site).text, facts->names[!side],
                rc_describe_at(facts->nodes[!side].site).text);
    facts->remedy = RC_REMEDY_SAME_WORK;
    free(list);
    return true;
}
