/* What the stages of a comparison share. Side 0 is run A and side 1 is run B, and no rule prefers either. */
#ifndef RC_DIFF_DIFFER_H
#define RC_DIFF_DIFFER_H

#include "base/table.h"
#include "diff/describe.h"
#include "diff/finding.h"
#include "diff/frameworks/pytorch.h"
#include "diff/options.h"
#include "store/step_list.h"
#include "store/trainings.h"

#include <inttypes.h>

#define RC_EACH_SIDE(side) for (int side = 0; (side) < 2; (side)++) // NOLINT(bugprone-macro-parentheses)

/* Two processes, one of each run, that do the same job. */
typedef struct rc_process_pair {
    uint32_t process[2];
    uint64_t rank;
    RC_ARRAY(uint64_t) optimizers[2]; /* the signatures that both have, in pairs */
    rc_step_list lone_steps[2]; /* that only this side has: those of a further optimizer, and idle ones */
} rc_process_pair;

/* Two operands, one of each run, that play the same role. */
typedef struct rc_pair {
    rc_ref at[2];
} rc_pair;

typedef RC_ARRAY(rc_pair) rc_pairs;

/* An outcome that differs. */
typedef struct rc_mismatch {
    rc_pair pair;
    uint64_t step;
    bool incidental;
} rc_mismatch;

/* An outcome that differs in a step whose kernels cannot be compared. */
typedef struct rc_outside_mismatch {
    uint64_t step, rank;
    bool is_state;
    rc_window zoom;      /* the steps that computed it */
    rc_strings evidence; /* empty if there is none */
} rc_outside_mismatch;

typedef struct rc_differ {
    rc_run *runs[2];
    const rc_diff_options *options;
    rc_finding *finding;
    RC_ARRAY(rc_process_pair) process_pairs;
    rc_map process_pair_of[2]; /* by process: 1 + the process pair's index */
    RC_ARRAY(rc_mismatch) mismatches;
    rc_window window;                     /* the steps whose kernels both runs have */
    rc_outside_mismatch outside_mismatch; /* the earliest */
    bool exhaustive;                      /* look past the first difference */
    bool as_format_1; /* one run has that format, so only its kinds of outcome can be compared */
    bool end_apart;   /* one run stops before the other, so what they end with cannot be compared */
    RC_ARRAY(rc_origin) file_origins; /* of files that conflict, for the case that no kernel explains them */
} rc_differ;

static inline const char *rc_differ_name(const rc_differ *differ, int side)
{
    return rc_run_path(differ->runs[side]);
}

static inline rc_ledger *rc_differ_ledger(const rc_differ *differ)
{
    return &differ->finding->ledger;
}

static inline bool rc_differ_is_of_pytorch(const rc_differ *differ)
{
    return rc_pytorch_is_in(&differ->finding->summaries[0]) ||
           rc_pytorch_is_in(&differ->finding->summaries[1]);
}

static inline rc_node rc_differ_node(const rc_differ *differ, int side, rc_ref *ref)
{
    return rc_run_follow(differ->runs[side], ref);
}

static inline bool rc_differ_is_damaged(const rc_differ *differ)
{
    return rc_run_is_damaged(differ->runs[0]) || rc_run_is_damaged(differ->runs[1]);
}

/* Ends the life of every rc_node's event. */
static inline void rc_differ_trim(const rc_differ *differ)
{
    rc_run_trim(differ->runs[0]);
    rc_run_trim(differ->runs[1]);
}

/* process_pairs.c */
void rc_process_pairs_form(rc_differ *differ);
void rc_process_pairs_clear(rc_differ *differ);

/* The steps of a process that the other run lacks, or NULL. */
const rc_step_list *rc_process_pairs_lone_steps(const rc_differ *differ, int side, uint32_t process);

/* A process's own step number, counted in the optimizers that both runs have. */
uint64_t rc_process_pairs_step(const rc_differ *differ, int side, uint32_t process, uint64_t own_step);

/* The files of verdict/ enter outcomes in the ledger, and add mismatches for those that conflict. Steps come
 * first. */
void rc_steps_compare(rc_differ *differ);
void rc_values_compare(rc_differ *differ);
void rc_files_compare(rc_differ *differ);

/* walk/differing_results.c adds mismatches for kernels' results that differ, even if no outcome does. */
void rc_results_compare(rc_differ *differ, bool thoroughly);

/* notes.c */
void rc_notes_on_environment(rc_differ *differ);
void rc_notes_on_agreement(rc_differ *differ);

#endif
