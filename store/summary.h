/* What a run amounts to, from its manifests alone. */
#ifndef RC_STORE_SUMMARY_H
#define RC_STORE_SUMMARY_H

#include "store/run.h"

typedef struct rc_summary {
    uint64_t kernels;
    uint64_t first_step, steps; /* the most steps that any process took */
    uint64_t outlined;          /* kernels that ran and were not recorded */
    rc_window window;           /* in which every part has kernels */
    uint64_t training;          /* the one that was picked, or 0 */
    uint64_t ranks;
    uint32_t leader; /* the process that did the training, if the run has any process */
    bool is_cut;     /* its command was killed or failed, so what it ended with means nothing */
    bool lacks_rank; /* then that is the last of the gaps */
    rc_counts unseen;
    rc_strings gaps;              /* why it is incomplete; empty if it is whole */
    RC_ARRAY(const char *) cures; /* for each of those, what to do about it */
    rc_strings cautions;          /* sentences from the front ends */
    rc_strings failures;          /* how its command failed */
    rc_strings refusals;          /* why a process could not be recorded */
    rc_facts environment;
    rc_run_inputs inputs; /* of all parts, with the packages */
    bool lists_inputs, in_process;
} rc_summary;

void rc_summary_init(rc_summary *summary, const rc_run *run);
void rc_summary_clear(rc_summary *summary);

/* Whether it has only opened files, as a launcher does. */
bool rc_process_is_idle(const rc_process *process);

static inline bool rc_summary_is_complete(const rc_summary *summary)
{
    return !summary->gaps.count;
}

#endif
