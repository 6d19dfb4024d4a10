/* Keeps the earliest candidate of each kind, and counts the others. */
#ifndef RC_WALK_CANDIDATES_H
#define RC_WALK_CANDIDATES_H

#include "diff/differ.h"

/* Two kernels whose results differ although nothing that they depend on does. */
typedef struct rc_candidate {
    rc_relation relation;
    rc_pair named;   /* the kernels to name, and the operands that differ */
    rc_pair writes;  /* for regions and extra work: the values that differ, where `written` says so */
    rc_pair readers; /* and the reads that led to them */
    bool written[2];
    int culprit;
    bool weak;     /* it counts only if nothing else explains the outcome */
    bool inherits; /* its inputs differ too, beside the fault that is its own */
    uint64_t step, rank;
    uint64_t order[2]; /* within its step: in the training process, then in a worker */
    uint64_t count;    /* of candidates like it, of which this is the earliest */
} rc_candidate;

typedef RC_ARRAY(rc_candidate) rc_candidates;

/* For qsort: the earlier first. */
int rc_candidate_order(const void *left, const void *right);

/* All zero is empty. */
typedef struct rc_candidate_set {
    rc_candidates list;
    rc_map by_kind; /* 1 + the index in `list` */
    rc_map counted;
} rc_candidate_set;

void rc_candidates_add(rc_candidate_set *set, const rc_differ *differ, rc_candidate candidate);

/* Empties the set. Weak candidates are returned only if there are no others. */
rc_candidates rc_candidates_take(rc_candidate_set *set, const rc_differ *differ);

#endif
