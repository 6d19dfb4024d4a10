/* A step's fingerprint says which weights of its state differ from another's, in a fixed number of bytes.
 *
 * Each of its RC_FINGERPRINT_CELLS cells holds 16 bits of the digests of one family (state_slot.h), or of
 * neighbouring ones where there are more families than cells. */
#ifndef RC_STORE_STATE_FINGERPRINT_H
#define RC_STORE_STATE_FINGERPRINT_H

#include "trace/event.h"
#include "trace/site.h"

/* The cell of each slot of a state, for free(). Cells never fall from one slot to the next. */
uint8_t *rc_state_fingerprint_cells(const rc_site *state);

static inline void rc_state_fingerprint_add(rc_step *step, uint8_t cell, uint64_t hash)
{
    step->fingerprint[cell] = (uint16_t)(step->fingerprint[cell] + hash);
}

#endif
