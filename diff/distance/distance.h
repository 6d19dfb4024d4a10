/* How far apart two runs are, and where the gap jumps. Both need sketches.
 *
 * The runs are taken a step at a time, so the cost is linear. Outcomes pair by their role (roles.c), and
 * other values by nearness (pairing.c). Each result's gap is then held against the gaps of its inputs
 * (jumps.c). One that is far wider, and stays so all the way to an outcome, is a jump.
 *
 * A jump is only a nomination: honest operators enlarge rounding too. So each comes with a plan (nominate.c)
 * for running the reference run's operators on the other run's inputs, which replay/graft.c carries out.
 * rc_distance_conclude reads the judgement from that. docs/compare.md gives the thresholds and their limits.
 */
#ifndef RC_DISTANCE_DISTANCE_H
#define RC_DISTANCE_DISTANCE_H

#include "diff/charts/chart_data.h"
#include "diff/finding.h"

#define RC_JUMP_FACTOR 8   /* a sketch can be off by 2 either way, and a plain operator doubles a gap */
#define RC_LEAST_JUMP 4e-6 /* other algorithms for one function, such as a faster exp, differ by less */

/* What a replay gives as the gap between a number and one that is not finite: FAR in graft.py. */
#define RC_GAP_NOT_FINITE 1e9

/* A value of the reference run, in a replay. */
typedef struct rc_graft_value {
    rc_ref at, partner; /* the second is in the other run, and holds if it is grafted or a target */
    uint64_t offset;
    const rc_slot *slot;
    double norms[2];      /* of the two, by which a rerun knows them again */
    double gap, expected; /* the second is what the gaps of its inputs account for */
    bool is_computed, is_grafted, is_target;
    bool is_by_rows;                   /* see rows.c. It is none of those three, and gets only `actual` */
    double noise;                      /* the share by which its kernel's inputs are rounded at random */
    uint32_t first_input, input_count; /* among the plan's */

    /* Of a target, once it is replayed. All are shares of its norm. */
    bool is_replayed;
    double actual;      /* between the two runs' values */
    double residual;    /* between the other run's value, and this run's operators on its inputs */
    double movement;    /* how far rounding those operators' inputs at random moves that */
    double drift;       /* between this run's value, and its operators on the other's inputs */
    uint32_t amplifier; /* the value whose operator enlarged a difference most */
} rc_graft_value;

typedef struct rc_graft_input {
    uint32_t value, slot;
} rc_graft_input;

typedef struct rc_graft_plan {
    RC_ARRAY(rc_graft_value) values;
    RC_ARRAY(rc_graft_input) inputs;
    char *failure; /* why some targets were not replayed, as a clause; or NULL */
} rc_graft_plan;

#define RC_NOT_PLANNED UINT32_MAX

typedef enum rc_jump_kind {
    RC_JUMP_COMPUTED,    /* kernels made it from values that are near */
    RC_JUMP_RENUMBERED,  /* see rc_integers_change */
    RC_JUMP_GIVEN,       /* it came from outside */
    RC_JUMP_OVERWRITTEN, /* only the other run wrote to it again */
    RC_JUMP_EXCHANGED    /* a collective made it */
} rc_jump_kind;

/* The largest gap among one module's results. */
typedef struct rc_layer {
    const char *module;
    double gaps[2]; /* in the forward and in the backward pass; -1 if no result there has a partner */
} rc_layer;

typedef struct rc_layers {
    uint64_t step;
    RC_ARRAY(rc_layer) rows;
} rc_layers;

/* Arrays of two hold the reference run's first. */
typedef struct rc_jump {
    rc_jump_kind kind;
    uint64_t step, rank;
    uint64_t count; /* with the later ones at this place that were not wider, and are not replayed */
    rc_ref at[2];
    const rc_slot *slot;
    double gap_in, gap_out;
    double witness_gap_in; /* what the witness's inputs account for, without this jump */
    bool is_exact;         /* see rc_integers_find_exact */
    bool goes_further;     /* the other run has the reference's very value, and computes more from it */
    double floor;          /* the gap that another order of its sums may leave */
    double factor;         /* the other's value is this many times the reference's; 0 if it is no multiple */
    uint32_t target, witness; /* in the plan, or RC_NOT_PLANNED */
    bool needs_witness, is_split;
    bool is_audit;               /* it did not jump, and `gap_in` is only its rounding: see audit.c */
    RC_ARRAY(rc_ref) kernels[2]; /* of its regions, the likeliest first */
    rc_ref stranger;             /* an input from outside that has no partner, if `has_stranger` */
    bool has_stranger;
    uint64_t rounded_before; /* kernels */
    size_t layers;           /* those of its step */
} rc_jump;

/* The last jump that was listed at one place, and the widest and the steepest there. */
typedef struct rc_jump_record {
    size_t jump;
    double gap, factor;
} rc_jump_record;

typedef enum rc_distance_judgement {
    RC_DISTANCE_UNKNOWN,
    RC_DISTANCE_IDENTICAL,
    RC_DISTANCE_ROUNDING,
    RC_DISTANCE_BEYOND
} rc_distance_judgement;

/* A jump that has been judged. */
typedef struct rc_gap_origin {
    rc_origin origin;
    double gap_in, gap_out;
} rc_gap_origin;

/* It refers to sites of the two runs, which must stay open. */
typedef struct rc_distance {
    rc_run *runs[2];
    int reference; /* the index of that run */
    bool is_compiled[2];
    RC_ARRAY(rc_jump) jumps; /* the earliest first */
    rc_map places;           /* of jumps: 1 + the index in `records` */
    RC_ARRAY(rc_jump_record) records;
    uint64_t planned_steps;
    rc_graft_plan plan;

    uint64_t steps, weights_compared, values_compared;
    double weights, metrics, scores; /* gaps: at the end, and the widest of the other two; -1 for none */
    const rc_site *scores_site;
    double resolution[2]; /* a fault smaller than this could hide, in the first step and in the last */
    uint64_t blind_from;  /* the step from which that is 1 or more, if it ends so */
    uint64_t rounded;     /* kernels whose results differ by rounding */
    rc_ref first_rounded; /* in the reference run */
    bool outcomes_differ;
    rc_axis axis;
    rc_bin weight_curve[RC_BIN_LIMIT], metric_curve[RC_BIN_LIMIT];
    RC_ARRAY(rc_layers) layers; /* of the first step that differs, and of those with jumps */
    rc_strings doubts, notes;

    /* rc_distance_conclude fills these in. */
    rc_distance_judgement judgement;
    const rc_jump *fault_jump; /* NULL unless the judgement is RC_DISTANCE_BEYOND */
    rc_gap_origin fault;
    RC_ARRAY(rc_gap_origin) amplifiers; /* the largest factor first */
    /* Advice, which the caller may add. */
    rc_strings commands; /* that go on from the fault */
    rc_strings settings; /* sentences on what would make the bits agree */
} rc_distance;

/* Fails, saying how to record it, unless the run has sketches. */
bool rc_distance_check_run(const rc_run *run, rc_error *error);

/* `finding` is that of the same runs. Fails only if one is damaged. Clear the distance either way. */
bool rc_distance_measure(rc_run *runs[2], const rc_finding *finding, rc_distance *distance, rc_error *error);

/* After the plan was carried out, as far as it could be. */
void rc_distance_conclude(rc_distance *distance, const rc_finding *finding);

/* Of the results that were compared by rows, up to an event: the first from which the gap stays above
 * `least`. NULL if there is none. */
const rc_graft_value *rc_rows_find_first(const rc_distance *distance, double least, rc_ref before);

void rc_distance_clear(rc_distance *distance);

const char *rc_distance_judgement_name(rc_distance_judgement judgement);

#endif
