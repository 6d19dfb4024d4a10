/* The walk back from outcomes that differ to the kernels where the difference began. */
#ifndef RC_WALK_WALK_H
#define RC_WALK_WALK_H

#include "diff/differ.h"

/* A place where the runs part although nothing that it depends on does. */
typedef struct rc_candidate {
    rc_relation relation;
    rc_pair named;   /* the kernels to name, and the operands that differ */
    rc_pair writes;  /* for regions and extra work: the values that differ, where `written` says so */
    rc_pair readers; /* and the reads that led to them */
    bool written[2];
    int culprit;
    bool weak; /* it counts only if nothing else explains the outcome */
    uint64_t step, rank;
    uint64_t order[2]; /* within its step: in the training process, then in a worker */
    uint64_t count;    /* of candidates like it, of which this is the earliest */
} rc_candidate;

typedef RC_ARRAY(rc_candidate) rc_candidates;

/* Walks from the mismatches that `incidental` selects, up to `last_step`. Returns one candidate of each kind,
 * the earliest first; if there are mismatches, there is at least one. */
rc_candidates rc_walk(rc_differ *differ, bool incidental, uint64_t last_step);

/* For qsort: the earlier first. */
int rc_candidate_order(const void *left, const void *right);

#endif
