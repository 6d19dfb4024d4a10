/* The rule for one operator that was given other arguments. */
#include "diff/causes/comparisons.h"

static double as_real(const rc_scalar *scalar, uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return scalar->type == RC_SCALAR_REAL ? real : (double)(int64_t)bits;
}

/* They pair by name, and by order among those of one name. Overloads may have others besides. */
static bool compare_scalars(rc_case *facts)
{
    enum {
        STATED = 3 /* arguments that differ, each of which is a sentence of evidence */
    };
    RC_SITES(facts);
    unsigned differing = 0;
    for (uint32_t i = 0, next = 0; i < a->scalar_count && differing < STATED; i++) {
        uint32_t j = next;
        while (j < b->scalar_count && strcmp(a->scalars[i].name, b->scalars[j].name) != 0)
            j++;
        if (j == b->scalar_count)
            continue;
        next = j + 1;
        uint64_t x = facts->nodes[0].event->scalars[i], y = facts->nodes[1].event->scalars[j];
        if (a->scalars[i].type == b->scalars[j].type
                ? x == y
                : as_real(&a->scalars[i], x) == as_real(&b->scalars[j], y))
            continue;
        rc_case_state_both(facts, rc_words_format("The argument %s", a->scalars[i].name).text,
                           rc_describe_scalar(&a->scalars[i], x).text,
                           rc_describe_scalar(&b->scalars[j], y).text);
        differing++;
    }
    return differing;
}

bool rc_rule_argument(rc_case *facts)
{
    RC_SITES(facts);
    bool differ = compare_scalars(facts);
    /* Within one overload, an argument that is not listed was None. */
    const char *absent = strcmp(a->variant, b->variant) == 0 && strcmp(a->name, b->name) == 0 ? "None" : NULL;
    differ |=
        rc_case_compare_lists(facts, (const char *[]){a->arguments, b->arguments}, "argument", "*", absent);
    if (differ && a->phase == RC_PHASE_OPTIMIZER)
        facts->remedy = RC_REMEDY_SAME_OPTIMIZER_SETTINGS;
    return differ;
}
