#include "store/state_fingerprint.h"

#include "base/memory.h"

static size_t family_length(const char *name)
{
    /* A buffer's name holds a slash, and then its module's path. A parameter's starts with its number. */
    const char *dot = strchr(name, '/') ? strrchr(name, '.') : strchr(name, '.');
    return dot ? (size_t)(dot - name) : strlen(name);
}

const char *rc_fingerprint_member(const rc_slot *slot)
{
    return slot->name + family_length(slot->name);
}

bool rc_fingerprint_are_kin(const rc_slot *a, const rc_slot *b)
{
    size_t length = family_length(a->name);
    return length == family_length(b->name) && strncmp(a->name, b->name, length) == 0;
}

static bool starts_family(const rc_site *state, uint32_t slot)
{
    return slot && !rc_fingerprint_are_kin(&state->slots[slot - 1], &state->slots[slot]);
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
