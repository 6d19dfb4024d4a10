/* Names the cause of a candidate, with its evidence and its remedy. */
#ifndef RC_CAUSES_CAUSES_H
#define RC_CAUSES_CAUSES_H

#include "diff/walk/candidates.h"
#include "diff/walk/regions.h"

/* Fills in an empty origin. */
void rc_causes_explain(rc_differ *differ, const rc_candidate *candidate, rc_origin *origin);

/* The rest is for the rules. */

/* One run has been loaded from a checkpoint and goes on training, where the other has not stopped. */
typedef struct rc_resumption {
    bool exists;
    int side;
    uint64_t step;
    const rc_site *site; /* of a load_state_dict, or NULL */
} rc_resumption;

typedef struct rc_case {
    rc_differ *differ;
    const rc_candidate *candidate;
    rc_origin *origin;
    rc_node nodes[2];              /* the kernels that are named; see rc_case_trim */
    const rc_region_pair *regions; /* for RC_REGIONS and RC_EXTRA_WORK */
    rc_pair reads; /* in which the difference shows, unless the relation is RC_SAME_OPERATOR */
    uint32_t
        trainers[2]; /* the processes that train, which are the kernels' own unless those are in workers */
    uint64_t moments[2]; /* the events that they had reached */
    rc_resumption resume;
    rc_code_facts code[2];
    const char *names[2]; /* of the runs */
    struct rc_clue {
        const rc_line *line;
        const char *role;
    } clues[2];                /* further lines to show, the last that was set first */
    bool rests_on_inheritance; /* an input that is said to be identical was not read afresh */
    rc_remedy remedy;          /* at first, the usual one of the rule's cause */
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
    facts->clues[1] = facts->clues[0];
    facts->clues[0] = (struct rc_clue){rc_describe_line(site), role};
}

/* model_state.c */
rc_rule rc_rule_mode, rc_rule_untied, rc_rule_not_updated, rc_rule_recomputed, rc_rule_extra_pass;

/* lost_state.c: a checkpoint lacked what the kernels read. */
rc_rule rc_rule_restarted_state, rc_rule_left_out, rc_rule_moved_state, rc_rule_loss_scale,
    rc_rule_narrow_checkpoint, rc_rule_lost_gradients, rc_rule_made_afresh;

/* loads.c: it held another value. */
rc_rule rc_rule_restores_other_values, rc_rule_restored_alone;

/* batches.c. The last is for other rules: it holds if the named operands differ in one dimension. */
rc_rule rc_rule_data_position, rc_rule_values_in_other_order, rc_rule_list_in_other_order,
    rc_rule_region_shapes, rc_case_explain_shapes;

/* inputs.c: what the kernels read differs in some other way. */
rc_rule rc_rule_read_type, rc_rule_unseen_collective, rc_rule_unseen_graph, rc_rule_uninitialised,
    rc_rule_input_data, rc_rule_unknown_read;

/* generators.c */
rc_rule rc_rule_generator, rc_rule_worker_seeds;

/* arguments.c, code.c and order.c: the same operator had equal inputs. */
rc_rule rc_rule_argument;
rc_rule rc_rule_precision, rc_rule_fma, rc_rule_other_code;
rc_rule rc_rule_reduction_order, rc_rule_atomic_order, rc_rule_other_arrangement, rc_rule_race,
    rc_rule_unknown;

/* regions.c: the runs ran different kernels. */
rc_rule rc_rule_region_types, rc_rule_region_generator, rc_rule_region_order, rc_rule_region_kernels,
    rc_rule_extra_work;

#endif
