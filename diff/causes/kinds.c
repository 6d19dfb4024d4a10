#include "diff/causes/kinds.h"

static const struct {
    const char *name, *words, *outside_kernel;
    rc_remedy remedy;
} kinds[RC_CAUSE_COUNT] = {
    [RC_CAUSE_UNINITIALISED] = {.name = "uninitialised-memory",
                                .words = "it read memory that nothing had filled",
                                .outside_kernel = "the cause lies in the kernel's inputs",
                                .remedy = RC_REMEDY_INITIALISE},
    [RC_CAUSE_INPUT_DATA] = {.name = "input-data",
                             .words = "the runs gave it different values to read",
                             .outside_kernel = "the cause lies in the kernel's inputs",
                             .remedy = RC_REMEDY_SAME_DATA},
    [RC_CAUSE_RNG_STATE] = {.name = "rng-state",
                            .words = "the runs drew different random numbers",
                            .outside_kernel = "the cause lies in the generator's state",
                            .remedy = RC_REMEDY_SEED},
    [RC_CAUSE_ARGUMENT] = {.name = "argument",
                           .words = "the runs gave it a different number or option",
                           .outside_kernel = "the cause lies in an argument",
                           .remedy = RC_REMEDY_SAME_ARGUMENT},
    [RC_CAUSE_PRECISION] = {.name = "precision",
                            .words = "the runs computed it at different precisions",
                            .remedy = RC_REMEDY_SAME_PRECISION},
    [RC_CAUSE_FMA] = {.name = "fma-contraction",
                      .words = "one run multiplies and adds with one rounding, and the other with two",
                      .remedy = RC_REMEDY_SAME_CONTRACTION},
    [RC_CAUSE_REDUCTION_ORDER] =
        {.name = "reduction-order",
         .words = "the runs add the same numbers in different orders, which rounds differently",
         .remedy = RC_REMEDY_SAME_ORDER},
    [RC_CAUSE_DIFFERENT_KERNEL] = {.name = "different-kernel",
                                   .words = "the runs compute it with different code",
                                   .remedy = RC_REMEDY_SAME_IMPLEMENTATION},
    [RC_CAUSE_ATOMIC_ORDER] =
        {.name = "atomic-order",
         .words = "several threads add into the same place, in an order that changes from run to run",
         .remedy = RC_REMEDY_ADD_IN_FIXED_ORDER},
    [RC_CAUSE_RACE] = {.name = "race",
                       .words = "threads that run at the same time get in each other's way",
                       .remedy = RC_REMEDY_FIND_RACE},
    [RC_CAUSE_NON_FINITE] = {.name = "non-finite",
                             .words = "its result is too large for its type, or has no value",
                             .remedy = RC_REMEDY_KEEP_IN_RANGE},
    [RC_CAUSE_UNKNOWN] = {.name = "unknown", .remedy = RC_REMEDY_FIND_HIDDEN_INPUT},
};

const char *rc_cause_name(rc_cause cause)
{
    return kinds[cause].name;
}

rc_remedy rc_cause_remedy(rc_cause cause)
{
    return kinds[cause].remedy;
}

const char *rc_cause_words(rc_cause cause)
{
    return kinds[cause].words;
}

const char *rc_cause_outside_kernel(rc_cause cause)
{
    return kinds[cause].outside_kernel;
}
