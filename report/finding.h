/* A comparison's finding, for people and for programs. */
#ifndef RC_REPORT_FINDING_H
#define RC_REPORT_FINDING_H

#include "base/words.h"
#include "diff/finding.h"
#include "report/json/json.h"
#include "report/text/terminal.h"

void rc_finding_print(rc_terminal out, const rc_finding *finding);

/* Also gives the `replay` command, where that can say more about the first origin. */
void rc_finding_print_with_next(rc_terminal out, const rc_finding *finding);

/* Only which trial was compared and the inputs that differ, after an empty line. */
void rc_finding_print_inputs(rc_terminal out, const rc_finding *finding);

/* Only what differs between the runs' environments. */
void rc_finding_print_environment(rc_terminal out, const rc_finding *finding);

cJSON *rc_finding_json(const rc_finding *finding);
void rc_origin_fill_json(cJSON *object, const rc_origin *origin);

/* The two parts of an origin that say where it is. */
void rc_origin_print_kernels(rc_terminal out, const rc_finding *finding, const rc_origin *origin);
void rc_origin_print_sources(rc_terminal out, const rc_origin *origin);

/* ", in the backward pass", or "". */
const char *rc_finding_phase_phrase(rc_phase phase);

/* "5 steps, 2 final weights and 1 file": what matched, from one unit on. "" if nothing did. */
rc_phrase rc_finding_list_matches(const rc_finding *finding, rc_compared first);

#endif
