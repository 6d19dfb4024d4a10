/* Steps that are left out of a count, such as those that an overflow made idle. */
#ifndef RC_STORE_STEP_LIST_H
#define RC_STORE_STEP_LIST_H

#include "base/memory.h"

#include <stdint.h>

/* In ascending order. */
typedef RC_ARRAY(uint64_t) rc_step_list;

/* The number of `step` if those of the list, which may be NULL, do not count. */
static inline uint64_t rc_step_list_count(const rc_step_list *list, uint64_t step)
{
    size_t low = 0, high = list ? list->count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle] < step)
            low = middle + 1;
        else
            high = middle;
    }
    return step - low;
}

#endif
