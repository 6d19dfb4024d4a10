#include "store/state_fingerprint.h"

#include "base/memory.h"
#include "store/state_slot.h"

static bool starts_family(const rc_site *state, uint32_t slot)
{
    return slot && !rc_state_slots_share_family(&state->slots[slot - 1], &state->slots[slot]);
}

uint8_t *rc_state_fingerprint_cells(const rc_site *state)
{
    uint8_t *cells = rc_memory_new(state->slot_count, sizeof *cells);
    uint64_t families = 1, family = 0;
    for (uint32_t i = 0; i < state->slot_count; i++)
        families += starts_family(state, i);
    for (uint32_t i = 0; i < state->slot_count; i++) {
        family += starts_family(state, i);
        cells[i] = (uint8_t)(family * RC_FINGERPRINT_CELLS / families);
    }
    return cells;
}
