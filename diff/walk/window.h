/* Differences whose origin was not recorded.
 *
 * Kernels can be compared only in the steps where both runs have them: the differ's window. A difference that
 * shows first outside it, or that reaches it through a write from before it, gets an origin that names no
 * kernel, only a step and the commands that record the right ones. The same goes for one that comes from a
 * rank that is missing. */
#ifndef RC_WALK_WINDOW_H
#define RC_WALK_WINDOW_H

#include "diff/walk/candidates.h"
#include "diff/walk/writers.h"

/* Sets the differ's window, and says what the runs' windows and first steps leave out. False if the runs have
 * no step in common. */
bool rc_window_open(rc_differ *differ);

/* Takes note of an outcome that differs outside the window, and takes over its evidence. */
void rc_window_add_outside_mismatch(rc_differ *differ, rc_outside_mismatch outside_mismatch);

/* Drops the mismatches that lie outside the window. False if a difference shows there first. */
bool rc_window_sift_mismatches(rc_differ *differ);

/* Drops the writes of kernels outside the window, which the other run may not have. */
void rc_window_sift_writers(const rc_differ *differ, int side, rc_ref_list *writers);

/* Drops the candidates that only passed on what was not recorded, and adds an origin for that. */
void rc_window_sift_candidates(rc_differ *differ, rc_candidates *candidates);

/* Adds an origin for the earliest outcome that differs outside the window, unless the finding has one. */
void rc_window_close(rc_differ *differ);

#endif
