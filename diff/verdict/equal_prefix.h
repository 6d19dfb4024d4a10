#ifndef RC_VERDICT_EQUAL_PREFIX_H
#define RC_VERDICT_EQUAL_PREFIX_H

#include "diff/differ.h"

/* The first marks of a team, on which its milestones show the two runs to agree. */
typedef struct rc_agreed {
    uint64_t count;
    uint64_t tally; /* of the milestone after them */
} rc_agreed;

/* It leaves a block of those that agree to be read, for what has to be known about the marks just before a
 * difference. */
rc_agreed rc_agreed_marks(const rc_differ *differ, const rc_team *team, rc_marks kind);

#endif
