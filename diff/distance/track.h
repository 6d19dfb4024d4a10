/* Two processes, one of each run, as they are followed from step to step. Here the first of each array is
 * the reference run's: the one whose kernels are gone through, and replayed. The other only supplies values.
 */
#ifndef RC_DISTANCE_TRACK_H
#define RC_DISTANCE_TRACK_H

#include "diff/distance/distance.h"
#include "diff/distance/graph.h"

enum {
    RC_OWN,
    RC_OTHER
};

typedef struct rc_listed_outcome {
    rc_ref at;
    uint64_t key, flags;
} rc_listed_outcome;

/* What a later step needs to know of a value. */
typedef struct rc_memo {
    uint64_t event; /* that wrote it */
    rc_ref partner;
    bool is_paired, trains;
    double level;
} rc_memo;

typedef struct rc_track {
    rc_distance *distance;
    rc_run *runs[2];
    uint32_t processes[2];
    uint64_t step;
    uint64_t ends[2];        /* of its events */
    bool is_whole;           /* only one process marks steps, so all that each does is taken as one */
    rc_step_graph graphs[2]; /* of that step */
    bool is_split;           /* one run cuts that step's batch into pieces, or shares it between ranks */
    bool has_other_ranks;    /* the runs have different numbers of them */
    bool starts_late;        /* the runs lack the kernels of their first steps */
    RC_ARRAY(rc_listed_outcome) outcomes[2]; /* in the order of their events */
    size_t next_outcome[2];
    rc_map lasting[2]; /* see rc_lasting_writes_find */
    RC_ARRAY(rc_memo) memos;
    rc_map memo_of;    /* 1 + its index, by buffer and offset */
    double resolution; /* the smallest fault that would be a jump, in a typical result of the step; or 0 */
    double calm_resolution; /* the same, had nothing in the step jumped */
    rc_map known_kernels[2];
    uint64_t audits;
    bool is_audited;  /* see audit.c */
    double read_back; /* the widest gap that the program has seen so far, and may have fed back in */
} rc_track;

static inline rc_vertex *rc_track_vertex(const rc_track *track, int side, uint32_t index)
{
    return &track->graphs[side].vertices.items[index];
}

static inline const char *rc_track_name(const rc_track *track, int side)
{
    return rc_run_path(track->runs[side]);
}

static inline bool rc_track_has_no_steps(const rc_track *track)
{
    return !rc_run_process(track->runs[RC_OWN], track->processes[RC_OWN])->steps &&
           !rc_run_process(track->runs[RC_OTHER], track->processes[RC_OTHER])->steps;
}

static inline void rc_track_pair(const rc_track *track, uint32_t own, uint32_t other, rc_bond bond)
{
    rc_vertex *a = rc_track_vertex(track, RC_OWN, own), *b = rc_track_vertex(track, RC_OTHER, other);
    a->partner = other;
    a->bond = b->bond = bond;
    a->gap = a->digest == b->digest && a->slot->dtype == b->slot->dtype
                 ? 0
                 : rc_sketch_gap(&a->sketch, &b->sketch);
}

static inline void rc_vertex_part(rc_vertex *vertex)
{
    vertex->bond = RC_BOND_NONE;
    vertex->partner = RC_NO_VERTEX;
    vertex->gap = 0;
    vertex->is_outcome = vertex->is_raised = vertex->is_believed = false;
}

/* Whether both have sketches, of equally many elements. */
static inline bool rc_vertices_fit(const rc_vertex *a, const rc_vertex *b)
{
    return a->has_sketch && b->has_sketch && a->count == b->count;
}

/* memos.c */
const rc_memo *rc_memos_find(const rc_track *track, const rc_vertex *vertex); /* or NULL */
void rc_memos_recall(rc_track *track);                                        /* pairs the old values */
void rc_memos_keep(rc_track *track);

/* roles.c pairs the outcomes of the step, and says which could not be. */
void rc_roles_list_outcomes(rc_track *track);
void rc_roles_pair(rc_track *track);

/* pairing.c pairs the other values. */
void rc_pairing_detect_split(rc_track *track);
void rc_pairing_complete(rc_track *track);
bool rc_pairing_is_same_operator(const rc_vertex *a, const rc_vertex *b);

/* masks.c parts the pairs whose gap a mask hides, and adds a doubt for such an outcome. */
void rc_masks_part_swamped(const rc_track *track);

/* jumps.c finds the gaps that their inputs do not account for. A collective's inputs on other ranks have gaps
 * of up to `elsewhere`. Returns that figure for this rank. */
double rc_jumps_assess(rc_track *track, double elsewhere);
bool rc_jumps_is_jump(const rc_vertex *vertex);

/* Whether a pair is one quantity whatever its gap. */
bool rc_jumps_is_sure(const rc_track *track, const rc_vertex *vertex);

/* Whether it is that, or so near that the other run's value can be put in this one's place. */
bool rc_jumps_is_trusted(const rc_track *track, const rc_vertex *vertex);

/* integers.c says whether the runs take different integers, such as ids, out of the very same floats. That is
 * no rounding. */
bool rc_integers_change(const rc_track *track, const rc_vertex *vertex);

/* Marks the integers that come from equal integers alone, and the outcomes that one run computes without
 * floats. Any gap between two such is a jump. */
void rc_integers_find_exact(const rc_track *track);

/* Adds a doubt if only one run rounds integers. */
void rc_integers_doubt_casts(const rc_track *track);

/* audit.c decides whether the whole step is to be replayed, and which results then. */
void rc_audit_consider(rc_track *track);
bool rc_audit_covers(const rc_track *track, const rc_vertex *vertex);

/* rows.c adds results of different shapes to the plan. It comes after rc_figures_add. */
void rc_rows_plan(const rc_track *track);

/* nominate.c adds the step's jumps to the distance, with the plan for replaying them. */
void rc_nominate(rc_track *track);

/* region.c says which kernels lie behind a jump. */
void rc_region_describe(const rc_track *track, uint32_t vertex, rc_jump *jump);

/* figures.c adds the step to the distance's figures. */
void rc_figures_add(rc_track *track);

/* After rc_nominate: keeps the step's layers only if it is the first that differs, or has a jump. */
void rc_figures_drop_idle_layers(const rc_track *track);

/* returned_numbers.c, after the last step. */
void rc_returned_numbers_compare(const rc_track *track);

#endif
