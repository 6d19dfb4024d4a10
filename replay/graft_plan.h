/* Restates a graft plan (diff/distance/distance.h) for the rerun of one side. Both ends are built together,
 * so this is no stable format. The document has:
 *
 *     computes  false for the run that only saves values
 *     layouts   for each value of the plan: where it lies in its buffer, and whether it is grafted or
 * computed calls     for each planned call: its key, its rank, and a task for each value that it reads or
 * writes
 *
 * A task's `inputs` are pairs of a read's slot, and a value that is laid over that read. */
#ifndef RC_REPLAY_GRAFT_PLAN_H
#define RC_REPLAY_GRAFT_PLAN_H

#include "diff/distance/distance.h"

#include <cjson/cJSON.h>

typedef struct rc_graft_orders {
    cJSON *document;          /* for the front end */
    RC_ARRAY(uint64_t) calls; /* for the guest: each as from rc_plan_call */
    rc_ref last;              /* the event in the latest step */
    uint64_t last_step;       /* as its process counts them */
    double bytes;             /* that the rerun will write */
} rc_graft_orders;

/* The other run saves its values. The reference run, with `computes`, works from those. */
rc_graft_orders rc_graft_orders_make(const rc_graft_plan *plan, rc_run *run, bool computes);
void rc_graft_orders_clear(rc_graft_orders *orders);

#endif
