/* The kinds of cause. A new one needs a name here, a row in kinds.c, a rule in the table of causes.c, and a
 * row in docs/causes.md. */
#ifndef RC_CAUSES_KINDS_H
#define RC_CAUSES_KINDS_H

#include "diff/frameworks/remedies.h"

typedef enum rc_cause {
    RC_CAUSE_UNINITIALISED,
    RC_CAUSE_INPUT_DATA,
    RC_CAUSE_RNG_STATE,
    RC_CAUSE_ARGUMENT,
    RC_CAUSE_PRECISION,
    RC_CAUSE_FMA,
    RC_CAUSE_REDUCTION_ORDER,
    RC_CAUSE_DIFFERENT_KERNEL,
    RC_CAUSE_ATOMIC_ORDER,
    RC_CAUSE_RACE,
    RC_CAUSE_UNKNOWN,
    RC_CAUSE_COUNT
} rc_cause;

/* As reports, JSON and accept lists spell it. */
const char *rc_cause_name(rc_cause cause);

/* The one to give unless a rule knows better. */
rc_remedy rc_cause_remedy(rc_cause cause);

/* The other causes lie in what the kernel was given. */
bool rc_cause_lies_in_kernel(rc_cause cause);

#endif
