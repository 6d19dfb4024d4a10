/* Compares two states of which only roll-ups and fingerprints were kept. */
#ifndef RC_VERDICT_STATE_FINGERPRINTS_H
#define RC_VERDICT_STATE_FINGERPRINTS_H

#include "diff/differ.h"

/* Whether two states have the same slots, so that roll-ups that differ mean values that differ. */
bool rc_state_fingerprints_are_comparable(const rc_site *a, const rc_site *b);

/* A sentence that says which tensors of `state` differ, for free(). */
char *rc_state_fingerprints_describe(const rc_site *state, const rc_step *a, const rc_step *b);

#endif
