#include "trace/infinities.h"

#include "trace/view.h"

#include <math.h>

static bool is_one_number(const rc_slot *slot)
{
    return slot->span <= rc_dtype_size(slot->dtype);
}

bool rc_infinity_is_reduced(const rc_site *site, uint32_t input, uint32_t result)
{
    return (site->flags & RC_OPERATOR_MIXES && !(site->slots[input].flags & RC_TENSOR_ADDEND)) ||
           (is_one_number(&site->slots[result]) && !is_one_number(&site->slots[input]));
}

bool rc_infinity_is_asked_for(const rc_site *site, const rc_event *event, uint32_t result)
{
    bool asked = site->flags & RC_OPERATOR_FILLS;
    for (uint32_t i = 0; i < site->scalar_count && !asked; i++) {
        double value;
        memcpy(&value, &event->scalars[i], sizeof value);
        asked = site->scalars[i].type == RC_SCALAR_REAL && isinf(value);
    }
    /* The infinity of a norm is its order. */
    for (uint32_t i = 0; i < site->read_count && asked; i++)
        asked = !rc_infinity_is_reduced(site, i, result);
    return asked;
}
