/* What a data loader reads back is no outcome, yet it can explain data that differs: the seed that it gives
 * its workers, and the random numbers from which a transform chooses its crop. */
#ifndef RC_WALK_LOADERS_H
#define RC_WALK_LOADERS_H

#include "diff/walk/walk.h"

/* If the candidate lies in a worker and such a value differs before it, replaces it with that value's origin.
 */
void rc_loaders_look_behind(rc_differ *differ, rc_candidate *candidate);

#endif
