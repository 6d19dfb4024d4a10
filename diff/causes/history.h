/* What the runs did before a case's kernels: their actions, a resume, and the writers of what was read. */
#ifndef RC_CAUSES_HISTORY_H
#define RC_CAUSES_HISTORY_H

#include "diff/actions.h"
#include "diff/causes/causes.h"

/* Sets the case's `trainers`, `moments` and `resume`. */
void rc_case_read_history(rc_case *facts);

/* Of the process that trains: up to the origin, or at any time. */
rc_actions rc_case_actions(const rc_case *facts, int side, const char *name, const char *subject);
rc_actions rc_case_all_actions(const rc_case *facts, int side, const char *name, const char *subject);

/* The latest, up to the origin. Its site is NULL if there is none. */
rc_actions rc_case_last_action(const rc_case *facts, int side, const char *name, const char *subject);

/* " at train.py:14", followed by the library's function if a library other than PyTorch made the call. */
rc_phrase rc_case_describe_call(const rc_site *site);

/* Whether either kernel ran in a loader's worker. */
bool rc_case_is_in_worker(const rc_case *facts);

/* Says which run was resumed, and where. */
void rc_case_state_resume(rc_case *facts);

/* The read in which the difference shows. Not for RC_SAME_OPERATOR. */
rc_node rc_case_reader(const rc_case *facts, int side);
const rc_slot *rc_case_read_slot(const rc_case *facts, int side);
const rc_operand *rc_case_read(const rc_case *facts, int side);

/* Its latest writer of a kind, or with RC_KIND_COUNT of any. The site is NULL if there is none. */
rc_node rc_case_writer(const rc_case *facts, int side, rc_kind kind);

/* The state that the process that trains left after a step. False if it has no such step. */
bool rc_case_state_after(const rc_case *facts, int side, uint64_t step, rc_node *state);

/* A fact of the process that ran a side's kernel, or "". */
const char *rc_case_process_fact(const rc_case *facts, int side, const char *key);

/* Lets a long search free the blocks that it has read. Only the case's own nodes outlive this. */
void rc_case_trim(rc_case *facts);

#endif
