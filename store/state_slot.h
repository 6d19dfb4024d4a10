/* What each slot of a step's state holds. Front ends say so in the slot's name and label, and only this
 * file reads those:
 *
 *     name              label                    holds
 *     3                 up.weight                a parameter
 *     3.exp_avg         exp_avg of up.weight     the optimizer's state for that parameter
 *     0/norm.mean       norm.mean                a module's buffer
 *
 * A tensor subclass adds the name of its inner tensor to the name alone, as in "3._local_tensor". */
#ifndef RC_STORE_STATE_SLOT_H
#define RC_STORE_STATE_SLOT_H

#include "trace/site.h"

typedef enum rc_state_role {
    RC_STATE_PARAMETER,
    RC_STATE_OF_OPTIMIZER,
    RC_STATE_BUFFER
} rc_state_role;

/* Its texts point into the slot's. */
typedef struct rc_state_slot {
    rc_state_role role;
    const char *member; /* what follows the family's share of the name: "" or ".exp_avg" */
    const char *kind;   /* of optimizer state: "exp_avg", not terminated */
    size_t kind_length; /* 0 for the other roles */
    const char *weight; /* the parameter or buffer that it is, or belongs to: "up.weight" */
} rc_state_slot;

rc_state_slot rc_state_slot_read(const rc_slot *slot);

/* A family is a parameter with its optimizer state, or the buffers of one module. */
bool rc_state_slots_share_family(const rc_slot *a, const rc_slot *b);

#endif
