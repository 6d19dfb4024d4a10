#ifndef RC_VERDICT_EQUAL_PREFIX_H
#define RC_VERDICT_EQUAL_PREFIX_H

#include "diff/differ.h"

/* The first marks of a process pair, on which its prefix hashes show the two runs to agree. */
typedef struct rc_equal_prefix {
    uint64_t count;
    uint64_t tally; /* of the prefix hash after them */
} rc_equal_prefix;

/* It leaves a block of those that agree to be read, for what has to be known about the marks just before a
 * difference. */
rc_equal_prefix rc_equal_prefix_find(const rc_differ *differ, const rc_process_pair *process_pair,
                                     rc_marks kind);

#endif
