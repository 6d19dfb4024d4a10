#ifndef RC_COMMAND_RECORD_SUMMARY_H
#define RC_COMMAND_RECORD_SUMMARY_H

#include "record/collect/collect.h"

/* Says on standard error what a finished recording holds, or why it holds nothing. */
void rc_record_summarise(const rc_collect_options *options);

#endif
