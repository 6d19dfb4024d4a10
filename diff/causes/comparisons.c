#include "diff/causes/comparisons.h"

#include <fnmatch.h>

void rc_case_state_both(rc_case *facts, const char *what, const char *a, const char *b)
{
    RC_EVIDENCE(facts, "%s is %s in %s and %s in %s.", what, a, facts->names[0], b, facts->names[1]);
}

/* The value of `name` in a list of "name=value" items, or "". */
static rc_phrase value_in(const char *list, const char *name)
{
    for (size_t length = strlen(name); *list; list += strspn(list, "; ")) {
        size_t item = strcspn(list, ";");
        if (item > length && strncmp(list, name, length) == 0 && list[length] == '=')
            return rc_words_format("%.*s", (int)(item - length - 1), list + length + 1);
        list += item;
    }
    return (rc_phrase){0};
}

bool rc_case_compare_lists(rc_case *facts, const char *const lists[2], const char *kind, const char *pattern,
                           const char *absent)
{
    bool differ = false;
    RC_EACH_SIDE (side) {
        for (const char *item = lists[side]; *item; item += strspn(item, "; ")) {
            rc_phrase name = rc_words_format("%.*s", (int)strcspn(item, "=;"), item);
            rc_phrase a = value_in(lists[0], name.text), b = value_in(lists[1], name.text);
            item += strcspn(item, ";");
            if (fnmatch(pattern, name.text, 0) != 0 || strcmp(a.text, b.text) == 0 ||
                (!absent && (!*a.text || !*b.text)))
                continue;
            rc_case_state_both(facts, rc_words_format("The %s %s", kind, name.text).text,
                               *a.text ? a.text : absent, *b.text ? b.text : absent);
            differ = true;
        }
    }
    return differ;
}

const char *rc_case_fact(const rc_case *facts, int side, const char *key)
{
    const char *value = rc_facts_get(&facts->differ->finding->summaries[side].environment, key);
    return value ? value : "";
}

void rc_case_add_code_line(rc_case *facts, const struct rc_code_line *line)
{
    if (line->number)
        rc_origin_add_source(
            facts->origin, &(rc_line){.number = line->number, .file = line->file, .function = "", .text = ""},
            "kernel");
}

bool rc_sites_share_binaries(const rc_site *a, const rc_site *b)
{
    bool same = a->code == b->code && a->launch_count == b->launch_count;
    for (uint32_t i = 0; same && i < a->launch_count; i++)
        same = a->launches[i].code == b->launches[i].code;
    return same;
}

const rc_launch *rc_sites_other_launch(const rc_site *a, const rc_site *b)
{
    for (uint32_t i = 0; i < a->launch_count; i++)
        if (i >= b->launch_count || strcmp(a->launches[i].name, b->launches[i].name) != 0)
            return &a->launches[i];
    return NULL;
}

bool rc_sites_are_retuned_graphs(const rc_site *a, const rc_site *b)
{
    const uint32_t compiled_graph = RC_OPERATOR_GENERATED | RC_OPERATOR_GRAPH;
    return (a->flags & b->flags & compiled_graph) == compiled_graph && a->code == b->code &&
           !rc_sites_other_launch(a, b) && !rc_sites_other_launch(b, a) && !rc_sites_share_binaries(a, b);
}

bool rc_case_compare_tuning(rc_case *facts)
{
    RC_SITES(facts);
    if (rc_sites_are_retuned_graphs(a, b))
        RC_EVIDENCE(facts, "The graph launches the same functions with other code, as when its autotuner has "
                           "chosen otherwise. Record it without CUDA graphs to see which.");
    else if (a->flags & RC_OPERATOR_GENERATED && strcmp(a->variant, b->variant) != 0)
        rc_case_state_both(facts, "The autotuner's choice", a->variant, b->variant);
    else
        return false;
    facts->remedy = RC_REMEDY_SAME_TUNING;
    return true;
}
