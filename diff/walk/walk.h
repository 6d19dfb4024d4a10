/* The walk back from outcomes that differ to the kernels where the difference began. */
#ifndef RC_WALK_WALK_H
#define RC_WALK_WALK_H

#include "diff/walk/candidates.h"

/* Walks from the mismatches that `incidental` selects, up to `last_step`. Returns one candidate of each kind,
 * the earliest first; if there are mismatches, there is at least one. */
rc_candidates rc_walk(rc_differ *differ, bool incidental, uint64_t last_step);

#endif
