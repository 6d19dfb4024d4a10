/* Keeps the earliest candidate of each kind, and counts the others. */
#ifndef RC_WALK_CANDIDATES_H
#define RC_WALK_CANDIDATES_H

#include "diff/walk/walk.h"

/* All zero is empty. */
typedef struct rc_candidate_set {
    rc_candidates list;
    rc_map by_kind; /* 1 + the index in `list` */
    rc_map counted;
} rc_candidate_set;

void rc_candidates_add(rc_candidate_set *set, const rc_differ *differ, rc_candidate candidate);

/* Empties the set. Weak candidates are returned only if there are no others. */
rc_candidates rc_candidates_take(rc_candidate_set *set);

#endif
