/* Compares two runs. It prints nothing, starts no program and touches no device.
 *
 * Only outcomes decide the verdict: the state after each step, what left the program, and what it ended with.
 * They are entered in a ledger (verdict/). Steps are compared by their roll-ups, so runs that agree are never
 * read kernel by kernel. From the first outcomes that differ, a walk goes back through pairs of values that
 * play the same role, until it meets kernels whose inputs agree (walk/). The earliest of those is the origin,
 * and a table of rules gives its cause (causes/). */
#ifndef RC_DIFF_DIFF_H
#define RC_DIFF_DIFF_H

#include "diff/finding.h"
#include "diff/options.h"

/* Fails only if a run is damaged. Clear the finding either way. */
bool rc_diff(rc_run *a, rc_run *b, const rc_diff_options *options, rc_finding *finding, rc_error *error);

#endif
