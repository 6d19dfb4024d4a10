/* What a comparison is asked for. */
#ifndef RC_DIFF_OPTIONS_H
#define RC_DIFF_OPTIONS_H

#include "diff/accept.h"
#include "diff/machine_code.h"

typedef struct rc_diff_options {
    bool all, strict;
    bool lines_up;      /* a resumed run with the other, which changes that run: see line_up.h */
    bool matches_trial; /* of a sweep to a single training, which changes the sweep: see trainings/matching.h
                         */
    const rc_accept_list *accept; /* or NULL */
    rc_code_reader code;          /* may be NULL */
} rc_diff_options;

#endif
