/* A step's fingerprint says which parts of its state differ from another's, in a fixed number of bytes.
 *
 * A parameter and its optimizer state, or one module's buffers, form a family: neighbouring slots whose names
 * agree before the dot. Each of RC_FINGERPRINT_CELLS cells holds 16 bits of the digests of one family, or of
 * a run of them where there are more families than cells. */
#ifndef RC_STORE_STATE_FINGERPRINT_H
#define RC_STORE_STATE_FINGERPRINT_H

#include "trace/event.h"
#include "trace/site.h"

#include <string.h>

/* The cell of each slot of a state, for free(). Cells never fall from one slot to the next. */
uint8_t *rc_state_fingerprint_cells(const rc_site *state);

/* What follows the family's part of a slot's name: "" for a parameter, ".exp_avg" for its state. */
const char *rc_fingerprint_member(const rc_slot *slot);

static inline bool rc_fingerprint_is_module_buffer(const rc_slot *slot)
{
    return strchr(slot->name, '/');
}

/* Whether two slots belong to one family. */
bool rc_fingerprint_are_kin(const rc_slot *a, const rc_slot *b);

static inline void rc_state_fingerprint_add(rc_step *step, uint8_t cell, uint64_t hash)
{
    step->fingerprint[cell] = (uint16_t)(step->fingerprint[cell] + hash);
}

#endif
