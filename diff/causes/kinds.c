#include "diff/causes/kinds.h"

static const struct {
    const char *name;
    rc_remedy remedy;
    bool lies_in_kernel;
} kinds[RC_CAUSE_COUNT] = {
    [RC_CAUSE_UNINITIALISED] = {"uninitialised-memory", RC_REMEDY_INITIALISE, false},
    [RC_CAUSE_INPUT_DATA] = {"input-data", RC_REMEDY_SAME_DATA, false},
    [RC_CAUSE_RNG_STATE] = {"rng-state", RC_REMEDY_SEED, false},
    [RC_CAUSE_ARGUMENT] = {"argument", RC_REMEDY_SAME_ARGUMENT, false},
    [RC_CAUSE_PRECISION] = {"precision", RC_REMEDY_SAME_PRECISION, true},
    [RC_CAUSE_FMA] = {"fma-contraction", RC_REMEDY_SAME_CONTRACTION, true},
    [RC_CAUSE_REDUCTION_ORDER] = {"reduction-order", RC_REMEDY_SAME_ORDER, true},
    [RC_CAUSE_DIFFERENT_KERNEL] = {"different-kernel", RC_REMEDY_SAME_IMPLEMENTATION, true},
    [RC_CAUSE_ATOMIC_ORDER] = {"atomic-order", RC_REMEDY_ADD_IN_FIXED_ORDER, true},
    [RC_CAUSE_RACE] = {"race", RC_REMEDY_FIND_RACE, true},
    [RC_CAUSE_UNKNOWN] = {"unknown", RC_REMEDY_FIND_HIDDEN_INPUT, true},
};

const char *rc_cause_name(rc_cause cause)
{
    return kinds[cause].name;
}

rc_remedy rc_cause_remedy(rc_cause cause)
{
    return kinds[cause].remedy;
}

bool rc_cause_lies_in_kernel(rc_cause cause)
{
    return kinds[cause].lies_in_kernel;
}
