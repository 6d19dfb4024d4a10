/* A prefix hash ends each full block of a process's steps, and of its outcomes. It rolls up all that a
 * comparison would look at so far, so two long runs that agree up to one need not be read before it. */
#ifndef RC_STORE_PREFIX_HASHES_H
#define RC_STORE_PREFIX_HASHES_H

#include "trace/event.h"
#include "trace/map.h"

typedef struct rc_prefix_hash {
    uint64_t chain;
    uint64_t doubtful; /* how many marks need a look even where they agree: unseen, or left at the end */
    uint64_t tally; /* of steps, the kinds of optimizer; of outcomes, their values, incidental ones apart */
} rc_prefix_hash;

/* `signatures` holds those of the steps before. */
void rc_prefix_hash_add_step(rc_prefix_hash *prefix_hash, const rc_step *step, rc_map *signatures);

void rc_prefix_hash_add_outcome(rc_prefix_hash *prefix_hash, const rc_outcome *outcome);

#endif
