/* Tells an amplifier from a fault, by running the reference run's operators on the other run's inputs.
 *
 * Each run's command is started once more. The other run's saves the values that the plan names. The
 * reference run's goes on as it was recorded, and beside it the front end repeats the planned operators on
 * copies, into which the saved values are grafted. */
#ifndef RC_REPLAY_GRAFT_H
#define RC_REPLAY_GRAFT_H

#include "diff/distance/distance.h"
#include "replay/host.h"

/* Fills in the plan's targets, or its `failure`. Fails only on a signal or a damaged run. */
bool rc_graft(rc_distance *distance, const rc_finding *finding, const rc_host *host, bool trust,
              rc_error *error);

#endif
