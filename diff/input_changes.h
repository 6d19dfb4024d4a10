/* Which of the data, models, source files and packages of two runs differ. That decides no verdict. */
#ifndef RC_DIFF_INPUT_CHANGES_H
#define RC_DIFF_INPUT_CHANGES_H

#include "diff/finding.h"

/* For a finding that is closed. What only one run has is listed only if that could explain a divergence. */
void rc_input_changes_find(rc_finding *finding);

/* The first change to an input that both runs have, or NULL. `kind` may be NULL for any. */
const rc_run_input *rc_input_changes_first(const rc_finding *finding, const char *kind);

#endif
