/* Finds what the ranks gave to a collective.
 *
 * Ranks call collectives in the same order, so the n-th of one name in a step is the same call on each. Where
 * that does not hold, as between a send and its receive, any collective nearby may be the counterpart. */
#ifndef RC_WALK_COLLECTIVES_H
#define RC_WALK_COLLECTIVES_H

#include "diff/differ.h"

typedef struct rc_collectives rc_collectives;

rc_collectives *rc_collectives_new(const rc_differ *differ);
void rc_collectives_free(rc_collectives *collectives);

/* Replaces `sources` with the calls, on this rank or others, that feed `call` and whose inputs may differ.
 * False if some of them are guesses. */
bool rc_collectives_sources(rc_collectives *collectives, rc_pair call, rc_pairs *sources);

/* Whether these kernels only deliver a collective's result, by copying it out of the backend's own memory.
 * `reads` are their reads of that memory. If so, `*call` points at the collective's write. */
bool rc_collectives_delivered(rc_collectives *collectives, rc_pair reads, rc_pair *call);

#endif
