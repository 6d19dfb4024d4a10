/* The inside of rc_regions, for the files that implement it. */
#ifndef RC_WALK_REGIONS_INSIDE_H
#define RC_WALK_REGIONS_INSIDE_H

#include "diff/walk/regions.h"

#define RC_CACHED_STEPS 16 /* indexing a step reads its events, and regions keep reaching the same few */

/* What one step of one process holds. */
typedef struct rc_step_index {
    uint64_t key;
    rc_map values;      /* digests written */
    rc_map sites;       /* how often each rc_site_key ran */
    rc_map fused_lines; /* by rc_line_key */
    rc_map calls;       /* by event: a hash of its rc_site_key and of how often that had run */
    rc_map results;     /* such a hash, mixed with each digest that the call wrote */
} rc_step_index;

typedef struct rc_ancestry {
    rc_ref reader;
    uint64_t step; /* the reader's, as its process counts */
    rc_map values; /* every digest that an ancestor read or wrote */
    rc_map members;
    uint64_t whole_steps; /* how many, back from the reader's, lost no ancestor to RC_REGION_LIMIT */
} rc_ancestry;

struct rc_regions {
    rc_differ *differ;
    rc_step_index steps[RC_CACHED_STEPS];
    size_t next_evicted;
    rc_ancestry sides[2];
    rc_region_pair found;
    rc_ref_list whole[2]; /* its kernels before they were narrowed */
    rc_map heirs[2];      /* by rc_event_key: see regions_heirs.c */
    rc_ref_list queue, writers;
    uint64_t work;
};

/* No two events share it: RC_LIMIT_PROCESSES takes 22 bits. */
static inline uint64_t rc_event_key(rc_ref ref)
{
    return ref.event << 22 ^ ref.process;
}

static inline rc_node rc_regions_node(const rc_regions *regions, int side, rc_ref at)
{
    return rc_differ_node(regions->differ, side, &at);
}

/* Valid until the next call. */
const rc_step_index *rc_regions_index_step(rc_regions *regions, int side, uint32_t process, uint64_t step);

/* Whether the other side's ancestors hold the value of this operand. */
bool rc_regions_other_holds(const rc_regions *regions, int side, rc_ref ref);

#endif
