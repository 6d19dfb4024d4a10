/* What `check` adds to a replayed finding. */
#ifndef RC_REPORT_REPLAY_CHECK_H
#define RC_REPORT_REPLAY_CHECK_H

#include "report/finding.h"

/* One remedy that was applied from outside. */
typedef struct rc_trial {
    const char *remedy;
    rc_verdict verdict; /* of the runs made with it */
    char *result;       /* a sentence */
} rc_trial;

typedef RC_ARRAY(rc_trial) rc_trials;

typedef struct rc_check_report {
    const rc_strings *runs, *varied;
    const rc_strings *printed, *warnings; /* as in rc_run_series */
    bool kept, stopped_early;
    bool tried; /* remedies were asked for, and the runs diverge */
    rc_trials trials;
} rc_check_report;

void rc_check_add_json(cJSON *document, const rc_check_report *report);
/* These come before the finding, since they change what it means. */
void rc_check_print_warnings(rc_terminal out, const rc_check_report *report);
void rc_check_print(rc_terminal out, const rc_check_report *report, rc_verdict verdict);

#endif
