/* What a run really did, for `show`. */
#ifndef RC_REPORT_RUN_PROFILE_H
#define RC_REPORT_RUN_PROFILE_H

#include "diff/profile/run_profile.h"
#include "report/json/json.h"
#include "report/text/terminal.h"

/* Ends with a blank line, unless there is nothing to say. */
void rc_run_profile_print(rc_terminal out, const rc_run_profile *profile, const rc_summary *summary);
void rc_run_profile_add(cJSON *document, const rc_run_profile *profile);

#endif
