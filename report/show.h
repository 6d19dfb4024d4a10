/* What one run holds. */
#ifndef RC_REPORT_SHOW_H
#define RC_REPORT_SHOW_H

#include "report/json/json.h"
#include "report/text/terminal.h"
#include "store/summary.h"

void rc_show_print(rc_terminal out, const rc_run *run, const rc_summary *summary);
void rc_show_print_environment(rc_terminal out, const rc_summary *summary);
cJSON *rc_show_json(const rc_run *run, const rc_summary *summary);

/* The events of one step, of every process but data loaders' workers. */
void rc_show_step_print(rc_terminal out, rc_run *run, uint64_t step);
void rc_show_step_add(cJSON *document, rc_run *run, uint64_t step);

#endif
