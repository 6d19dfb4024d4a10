/* The answer of `diff --time`. */
#ifndef RC_REPORT_TIMING_H
#define RC_REPORT_TIMING_H

#include "diff/timing/timing.h"
#include "report/finding.h"

/* The times, with what changed in the environment, and then the rest of the finding. */
void rc_timing_print(rc_terminal out, const rc_timing *timing, const rc_finding *finding);

/* Adds the member "time". */
void rc_timing_add_json(cJSON *document, const rc_timing *timing);

/* "backward pass" */
const char *rc_timing_unit_phrase(rc_step_time_end unit);

#endif
