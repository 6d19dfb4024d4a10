/* A comparison's finding, for people and for programs. */
#ifndef RC_REPORT_FINDING_H
#define RC_REPORT_FINDING_H

#include "diff/finding.h"
#include "report/json.h"
#include "report/terminal.h"

void rc_finding_print(rc_terminal out, const rc_finding *finding);
cJSON *rc_finding_json(const rc_finding *finding);

#endif
