/* Compares the calls that last seeded a global generator in each run. */
#ifndef RC_CAUSES_SEEDING_H
#define RC_CAUSES_SEEDING_H

#include "diff/actions.h"
#include "diff/causes/causes.h"

typedef struct rc_seeding {
    bool differs;
    rc_remedy remedy;
    const rc_site *site; /* the call to blame, or NULL */
} rc_seeding;

/* States how they differ. A site is NULL for a run that has not seeded it, which `seed` remedies. */
rc_seeding rc_seeding_compare(rc_case *facts, const rc_actions seeds[2], const char *generator,
                              rc_remedy seed);

/* For a side that has no call that seeds it: says so, if that side begins in the middle of a process. */
bool rc_seeding_is_inherited(rc_case *facts, int side, const char *generator);

#endif
