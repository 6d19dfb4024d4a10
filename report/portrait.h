/* What a run really did, for `show`. */
#ifndef RC_REPORT_PORTRAIT_H
#define RC_REPORT_PORTRAIT_H

#include "diff/portrait.h"
#include "report/json.h"
#include "report/terminal.h"

/* Ends with a blank line, unless there is nothing to say. */
void rc_portrait_print(rc_terminal out, const rc_portrait *portrait, const rc_summary *summary);
void rc_portrait_add(cJSON *document, const rc_portrait *portrait);

#endif
