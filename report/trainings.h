/* The list of a run's trainings in `show`. */
#ifndef RC_REPORT_TRAININGS_H
#define RC_REPORT_TRAININGS_H

#include "diff/trainings/summary.h"
#include "report/json/json.h"
#include "report/text/terminal.h"

/* Nothing, unless there are several. */
void rc_trainings_print(rc_terminal out, const rc_run *run, const rc_training_summaries *trainings);

void rc_trainings_add_json(cJSON *document, const rc_training_summaries *trainings);

#endif
