#include "cupti/operands/mask.h"

enum {
    RANGE_BITS = 44
};

rc_mask rc_mask_for(const rc_holder *holder, const rc_contents *contents, uint64_t address, bool is_outcome)
{
    rc_mask mask = {.data = address, .low = contents->low, .span = contents->span};
    if (contents->initial_copy)
        mask.initial_copy = contents->initial_copy + (address - holder->allocation.address);
    /* Kernels store pointers too. The range is wide enough to be the same in every run. */
    uint64_t range = address >> RANGE_BITS << RANGE_BITS;
    if (!is_outcome && range &&
        (!mask.span || (mask.low >= range && mask.low + mask.span - range < UINT64_C(1) << RANGE_BITS))) {
        mask.low = range;
        mask.span = UINT64_C(1) << RANGE_BITS;
    }
    return mask;
}
