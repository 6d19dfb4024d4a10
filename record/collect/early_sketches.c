#include "record/collect/early_sketches.h"

rc_sketch *rc_early_sketches_add(rc_early_sketches *early, uint64_t ticket)
{
    uint64_t *place = rc_map_at(&early->places, ticket);
    if (!*place && early->vacant.count) {
        *place = early->vacant.items[--early->vacant.count];
    } else if (!*place) {
        RC_PUSH(&early->sketches, (rc_sketch){0});
        *place = early->sketches.count;
    }
    return &early->sketches.items[*place - 1];
}

bool rc_early_sketches_take(rc_early_sketches *early, uint64_t ticket, rc_sketch *sketch)
{
    uint64_t place = rc_map_get(&early->places, ticket);
    if (!place)
        return false;
    *sketch = early->sketches.items[place - 1];
    rc_map_remove(&early->places, ticket);
    RC_PUSH(&early->vacant, place);
    return true;
}

void rc_early_sketches_clear(rc_early_sketches *early)
{
    rc_map_clear(&early->places);
    free(early->sketches.items);
    free(early->vacant.items);
    *early = (rc_early_sketches){0};
}
