/* What tells a run's trainings apart, for `show`. */
#ifndef RC_TRAININGS_SUMMARY_H
#define RC_TRAININGS_SUMMARY_H

#include "store/trainings.h"

typedef struct rc_training_summary {
    rc_training_span span;
    uint64_t parameters; /* numbers that its first optimizer trains */
    const char *optimizer, *settings;
    const rc_site *first_step; /* where its program took that, or NULL */
    bool is_resumed;           /* it restored an optimizer before that */
} rc_training_summary;

typedef RC_ARRAY(rc_training_summary) rc_training_summaries;

/* For free(). The texts are the run's. */
rc_training_summaries rc_trainings_summarise(rc_run *run);

#endif
