/* Names the cause of a candidate, with its evidence and its remedy. */
#ifndef RC_CAUSES_CAUSES_H
#define RC_CAUSES_CAUSES_H

#include "diff/walk/candidates.h"
#include "diff/walk/regions.h"

/* Fills in an empty origin. */
void rc_causes_explain(rc_differ *differ, const rc_candidate *candidate, rc_origin *origin);

/* The rest is for the rules. */

typedef struct rc_case {
    rc_differ *differ;
    const rc_candidate *candidate;
    rc_origin *origin;
    rc_node nodes[2];              /* the kernels that are named; the runs are not trimmed meanwhile */
    const rc_region_pair *regions; /* for RC_REGIONS and RC_EXTRA_WORK */
    rc_code_facts code[2];
    const char *names[2]; /* of the runs */
    const rc_line *clue;  /* a further line to show, and its role */
    const char *clue_role;
    rc_remedy remedy; /* at first, the usual one of the rule's cause */
} rc_case;

/* A rule that holds adds its evidence, and may set a remedy that fits better than its cause's usual one. */
typedef bool rc_rule(rc_case *facts);

#define RC_EVIDENCE(facts, ...) rc_say(&(facts)->origin->evidence, __VA_ARGS__)

static inline const rc_slot *rc_case_slot(const rc_case *facts, int side)
{
    return &facts->nodes[side].site->slots[facts->origin->sides[side].at.operand];
}

static inline const rc_operand *rc_case_operand(const rc_case *facts, int side)
{
    return &facts->nodes[side].event->operands[facts->origin->sides[side].at.operand];
}

static inline void rc_case_set_clue(rc_case *facts, const rc_site *site, const char *role)
{
    facts->clue = rc_describe_line(site);
    facts->clue_role = role;
}

/* inputs.c: what the kernels read differs. */
rc_rule rc_rule_restarted_state, rc_rule_read_type, rc_rule_uninitialised, rc_rule_input_data;

/* generators.c */
rc_rule rc_rule_generator;

/* arguments.c, code.c and order.c: the same operator had equal inputs. */
rc_rule rc_rule_argument;
rc_rule rc_rule_precision, rc_rule_fma, rc_rule_other_code;
rc_rule rc_rule_reduction_order, rc_rule_atomic_order, rc_rule_other_arrangement, rc_rule_race,
    rc_rule_unknown;

/* regions.c: the runs ran different kernels. */
rc_rule rc_rule_region_types, rc_rule_region_generator, rc_rule_region_order, rc_rule_region_kernels,
    rc_rule_extra_work;

#endif
