/* The rule for one operator that was given other arguments. */
#include "diff/causes/choosers.h"
#include "diff/causes/comparisons.h"
#include "diff/causes/history.h"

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
        bool is_numbered = strncmp(a->scalars[i].name, "argument ", strlen("argument ")) == 0;
        rc_case_state_both(
            facts, rc_words_format("%s %s", is_numbered ? "Its" : "The argument", a->scalars[i].name).text,
            rc_describe_scalar(&a->scalars[i], x).text, rc_describe_scalar(&b->scalars[j], y).text);
        differing++;
    }
    return differing;
}

/* Whether the other run made this very call in an early step, before the resume. */
static bool state_repetition(rc_case *facts)
{
    enum {
        SEARCHED_EVENTS = 1 << 18
    };
    int side = facts->resume.side;
    const rc_site *site = facts->nodes[side].site;
    for (uint64_t i = 0; i < facts->nodes[!side].index && i < SEARCHED_EVENTS && site->scalar_count;
         i++, rc_case_trim(facts)) {
        rc_node node = rc_run_node(facts->differ->runs[!side], facts->nodes[!side].process, i);
        if (node.event->step >= facts->resume.step || node.site->scalar_count != site->scalar_count ||
            rc_site_key(node.site) != rc_site_key(site) ||
            strcmp(node.site->arguments, site->arguments) != 0 ||
            memcmp(node.event->scalars, facts->nodes[side].event->scalars,
                   site->scalar_count * sizeof(uint64_t)) != 0)
            continue;
        rc_case_state_resume(facts);
        RC_EVIDENCE(facts,
                    "Its value is the one that %s had in step %" PRIu64 ", as if a count had been set back.",
                    facts->names[!side], node.event->step);
        return true;
    }
    return false;
}

static bool explain_schedule(rc_case *facts)
{
    int side = facts->resume.side;
    rc_actions furthest = {0};
    for (rc_actions at = rc_case_all_actions(facts, side, RC_ACTION_SCHEDULE, NULL);
         rc_actions_previous(&at);)
        if (at.action.step >= facts->resume.step &&
            (!furthest.site || at.action.value > furthest.action.value))
            furthest = at;
    if (!furthest.site)
        return false;
    rc_case_state_resume(facts);
    RC_EVIDENCE(facts, "Its scheduler, a %s, then %s last_epoch %" PRIu64 ".", furthest.site->variant,
                furthest.action.value ? "goes on from" : "starts again from", furthest.action.value);
    facts->remedy =
        furthest.action.value ? RC_REMEDY_RESTORE_SCHEDULER_IN_ORDER : RC_REMEDY_RESTORE_SCHEDULER;
    return true;
}

/* The plain numbers of the restored module whose method the origin is in. */
static void state_unsaved_numbers(rc_case *facts)
{
    const rc_line *line = rc_describe_line(facts->nodes[facts->resume.side].site);
    for (rc_actions at = rc_case_actions(facts, facts->resume.side, RC_ACTION_NUMBERS, NULL);
         line && rc_actions_previous(&at);) {
        size_t length = strlen(at.site->variant);
        if (strncmp(line->function, at.site->variant, length) == 0 && line->function[length] == '.')
            RC_EVIDENCE(facts, "%s has plain numbers, which are no buffers: %s.", at.site->variant,
                        at.site->arguments);
    }
}

static bool explain_by_resume(rc_case *facts)
{
    if (!facts->resume.exists)
        return false;
    if (facts->nodes[0].site->phase == RC_PHASE_OPTIMIZER && explain_schedule(facts))
        return true;
    bool repeats = state_repetition(facts);
    if (!repeats && facts->origin->step > facts->resume.step + 1)
        return false;
    rc_case_state_resume(facts);
    facts->remedy = facts->nodes[0].site->phase == RC_PHASE_OPTIMIZER ? RC_REMEDY_RESTORE_RATE
                                                                      : RC_REMEDY_RESTORE_COUNTER;
    if (facts->nodes[0].site->phase == RC_PHASE_OPTIMIZER || !rc_choosers_lost_in_resume(facts))
        state_unsaved_numbers(facts);
    return true;
}

bool rc_rule_argument(rc_case *facts)
{
    RC_SITES(facts);
    bool differ = compare_scalars(facts);
    /* Within one overload, an argument that is not listed was None. */
    const char *absent = strcmp(a->variant, b->variant) == 0 && strcmp(a->name, b->name) == 0 ? "None" : NULL;
    differ |=
        rc_case_compare_lists(facts, (const char *[]){a->arguments, b->arguments}, "argument", "*", absent);
    if (!differ)
        return false;
    if (a->phase == RC_PHASE_OPTIMIZER)
        facts->remedy = RC_REMEDY_SAME_OPTIMIZER_SETTINGS;
    /* Commands that differ are the likelier reason, whatever was drawn. */
    if (!rc_case_explain_shapes(facts) && !explain_by_resume(facts) &&
        strcmp(rc_case_fact(facts, 0, "command"), rc_case_fact(facts, 1, "command")) == 0)
        rc_choosers_of_numbers(facts);
    return true;
}
