/* Corrections to where the walk starts and ends, for which it has to look forward through a step. */
#ifndef RC_WALK_REFINE_H
#define RC_WALK_REFINE_H

#include "diff/walk/candidates.h"

/* If a loss scaler skipped more batches in one run, the step that differs was taken on different ones. This
 * replaces its mismatches with the gradients of the first batch on which the runs differ. */
void rc_refine_skipped_batches(rc_differ *differ);

/* The walk finds a read that reaches an outcome, such as the backward pass's of the labels. This moves each
 * such candidate to the first kernels of its step that read those values, and sorts them again. */
void rc_refine_first_readers(const rc_differ *differ, rc_candidates *candidates);

/* Whether the forward pass uses only a part of the candidate's results, in which the runs agree. */
bool rc_refine_is_unused(const rc_differ *differ, const rc_candidate *candidate);

#endif
