/* Rules for one operator that ran other code on equal inputs. */
#include "diff/causes/comparisons.h"
#include "diff/frameworks/operators.h"
#include "diff/frameworks/pytorch.h"
#include "trace/view.h"

#include <fnmatch.h>

/* Whether they are two builds of one source, and both were disassembled. */
static bool are_rebuilds(const rc_case *facts)
{
    RC_SITES(facts);
    return facts->code[0].known && facts->code[1].known && !rc_sites_share_binaries(a, b) &&
           a->source == b->source && strcmp(a->variant, b->variant) == 0 && !rc_sites_other_launch(a, b) &&
           !rc_sites_other_launch(b, a) && !rc_sites_are_retuned_graphs(a, b);
}

static void state_options(rc_case *facts)
{
    if (strcmp(facts->code[0].options, facts->code[1].options) != 0)
        rc_case_state_both(facts, "The compiler's command",
                           rc_words_format("'%s'", facts->code[0].options).text,
                           rc_words_format("'%s'", facts->code[1].options).text);
}

bool rc_rule_precision(rc_case *facts)
{
    RC_SITES(facts);
    for (uint32_t i = 0; i < a->slot_count && i < b->slot_count; i++) {
        rc_dtype x = a->slots[i].dtype, y = b->slots[i].dtype;
        if (x != y && rc_dtype_is_float(x) && rc_dtype_is_float(y)) {
            rc_case_state_both(facts, rc_words_format("The type of '%s'", a->slots[i].name).text,
                               rc_dtype_name(x), rc_dtype_name(y));
            return true;
        }
    }
    if (rc_case_compare_lists(facts, (const char *[]){a->settings, b->settings}, "setting", "precision.*",
                              "the default")) {
        bool rounds_otherwise = strstr(a->settings, "rounding=") || strstr(b->settings, "rounding=");
        facts->remedy = rounds_otherwise ? RC_REMEDY_SAME_ROUNDING_MODE : RC_REMEDY_SAME_PRECISION_SETTINGS;
        return true;
    }
    const rc_code_facts *code = facts->code;
    if (!are_rebuilds(facts) || code[0].coarse == code[1].coarse)
        return false;
    RC_EVIDENCE(facts, "Its machine code has %s of lower precision in %s and %" PRIu64 " in %s, such as %s.",
                rc_words_count(code[0].coarse, "instruction").text, facts->names[0], code[1].coarse,
                facts->names[1], code[code[1].coarse > code[0].coarse].coarse_example);
    state_options(facts);
    facts->remedy = RC_REMEDY_SAME_COMPILED_PRECISION;
    return true;
}

bool rc_rule_fma(rc_case *facts)
{
    const rc_code_facts *code = facts->code;
    if (!are_rebuilds(facts) || code[0].fused == code[1].fused ||
        strcmp(rc_case_fact(facts, 0, "cpu.capability"), rc_case_fact(facts, 1, "cpu.capability")) != 0)
        return false;
    int more = code[1].fused > code[0].fused;
    if (facts->nodes[0].site->source)
        RC_EVIDENCE(facts, "The generated source is the same in both runs.");
    RC_EVIDENCE(facts, "Its machine code has %s in %s and %" PRIu64 " in %s, such as %s.",
                rc_words_count(code[0].fused, "fused multiply-add").text, facts->names[0], code[1].fused,
                facts->names[1], code[more].fused_example);
    RC_EVIDENCE(facts,
                "Separate multiplies number %" PRIu64 " and %" PRIu64 ", and additions %" PRIu64
                " and %" PRIu64 ". A fused multiply-add rounds once where they round twice.",
                code[0].multiplies, code[1].multiplies, code[0].additions, code[1].additions);
    state_options(facts);
    rc_case_add_code_line(facts, &code[more].fused_line);
    if (!rc_operator_is_on_device(facts->nodes[0].site))
        facts->remedy = RC_REMEDY_SAME_HOST_CONTRACTION;
    return true;
}

static bool compare_environments(rc_case *facts)
{
    const rc_site *site = facts->nodes[0].site;
    bool on_device = rc_operator_is_on_device(site);
    for (const rc_code_chooser *chooser = rc_code_choosers; chooser->key; chooser++) {
        if (!(on_device ? chooser->on_device : chooser->on_host) ||
            (chooser->products_only && !rc_operator_is_product(site)))
            continue;
        for (size_t j = 0; j < facts->differ->finding->environment.count; j++) {
            const rc_change *change = &facts->differ->finding->environment.items[j];
            if (fnmatch(chooser->key, change->key, 0) != 0)
                continue;
            rc_case_state_both(facts, rc_words_format("Its code depends on %s, which", change->key).text,
                               *change->values[0] ? change->values[0] : "unset",
                               *change->values[1] ? change->values[1] : "unset");
            facts->remedy = chooser->remedy;
            return true;
        }
    }
    return false;
}

static bool compare_code(rc_case *facts)
{
    RC_SITES(facts);
    const rc_launch *launches[2] = {rc_sites_other_launch(a, b), rc_sites_other_launch(b, a)};
    const rc_code_facts *code = facts->code;
    if (rc_operator_is_on_device(a) != rc_operator_is_on_device(b)) {
        rc_case_state_both(facts, "Its device", rc_operator_is_on_device(a) ? "a GPU" : "the CPU",
                           rc_operator_is_on_device(b) ? "a GPU" : "the CPU");
        facts->remedy = RC_REMEDY_SAME_DEVICE;
    } else if (launches[0] || launches[1]) {
        rc_case_state_both(facts, "The function that it launches",
                           launches[0] ? rc_describe_name(launches[0]->name).text : "none",
                           launches[1] ? rc_describe_name(launches[1]->name).text : "none");
        facts->remedy = RC_REMEDY_SAME_FUNCTION;
    } else if (a->source != b->source) {
        RC_EVIDENCE(facts, "Its generated source differs.");
        facts->remedy = RC_REMEDY_SAME_GENERATED_SOURCE;
    } else if (are_rebuilds(facts) && code[0].instructions != code[1].instructions) {
        rc_case_state_both(facts, "Its machine code",
                           rc_words_count(code[0].instructions, "instruction").text,
                           rc_words_count(code[1].instructions, "instruction").text);
        state_options(facts);
        facts->remedy = RC_REMEDY_SAME_COMPILER;
    } else if (!rc_sites_share_binaries(a, b) && !are_rebuilds(facts) && !rc_operator_is_atomic(a)) {
        RC_EVIDENCE(facts, "Its compiled code differs, and could not be read: %s",
                    code[code[0].known].missing);
        facts->remedy = RC_REMEDY_SAME_COMPILER;
    } else {
        return false;
    }
    return true;
}

bool rc_rule_other_code(rc_case *facts)
{
    RC_SITES(facts);
    if (rc_case_compare_lists(facts, (const char *[]){a->settings, b->settings}, "setting", "*",
                              "the default")) {
        facts->remedy = RC_REMEDY_SAME_SETTING;
        return true;
    }
    /* A racing kernel differs from itself, so an environment that differs as well proves nothing. */
    bool races = rc_operator_is_atomic(a) && rc_operator_is_atomic(b);
    return rc_case_compare_tuning(facts) || (!(races && a->threads != b->threads) && compare_code(facts)) ||
           (!races && compare_environments(facts));
}
