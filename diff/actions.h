/* Searches what a process did besides computing. diff/frameworks/pytorch.h has the names of the actions. */
#ifndef RC_DIFF_ACTIONS_H
#define RC_DIFF_ACTIONS_H

#include "store/run.h"

#define RC_ANY_TIME UINT64_MAX

/* Goes through one kind of action, the latest first. */
typedef struct rc_actions {
    rc_run *run;
    uint32_t process;
    uint64_t before, left;
    const char *name, *subject;
    rc_action action;
    const rc_site *site; /* of `action`, or NULL at the start and the end. Its variant is the subject */
} rc_actions;

/* Those before an event. With a NULL `subject`, all of that name. */
rc_actions rc_actions_before(rc_run *run, uint32_t process, uint64_t event, const char *name,
                             const char *subject);
bool rc_actions_previous(rc_actions *at);

/* As the two together. */
rc_actions rc_actions_last(rc_run *run, uint32_t process, uint64_t event, const char *name,
                           const char *subject);

/* The launch of the CUDA graph that a kernel ran in. It has no site if the kernel ran in none. */
rc_actions rc_actions_graph_launch(rc_run *run, rc_node kernel);

#endif
