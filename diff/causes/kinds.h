/* The kinds of cause. A new one needs a name here, a row in kinds.c, a rule in causes.h and in the table of
 * causes.c, and a row in docs/causes.md. */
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
    RC_CAUSE_NON_FINITE, /* only of a NaN or an infinity, never of a difference */
    RC_CAUSE_UNKNOWN,    /* stays last: a search by name ends here */
    RC_CAUSE_COUNT
} rc_cause;

/* As reports, JSON and accept lists spell it. */
const char *rc_cause_name(rc_cause cause);

/* The one to give unless a rule knows better. */
rc_remedy rc_cause_remedy(rc_cause cause);

/* For a reader who knows training and not this tool. NULL if it is unknown. */
const char *rc_cause_words(rc_cause cause);

/* If it lies in what the kernel was given, a sentence that says where. Otherwise NULL. */
const char *rc_cause_outside_kernel(rc_cause cause);

#endif
