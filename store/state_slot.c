#include "store/state_slot.h"

#include <string.h>

#define OF " of "

static bool is_buffer(const rc_slot *slot)
{
    return strchr(slot->name, '/');
}

static size_t family_length(const rc_slot *slot)
{
    const char *dot = is_buffer(slot) ? strrchr(slot->name, '.') : strchr(slot->name, '.');
    return dot ? (size_t)(dot - slot->name) : strlen(slot->name);
}

/* Optimizer state has its key in both its name and its label. The key may hold dots, and an inner tensor's
 * name may follow it. Returns its length, or 0. */
static size_t key_length(const char *member, const char *label)
{
    for (const char *end = member; *end;) {
        end += 1 + strcspn(end + 1, ".");
        size_t length = (size_t)(end - member) - 1;
        if (strncmp(label, member + 1, length) == 0 && strncmp(label + length, OF, strlen(OF)) == 0)
            return length;
    }
    return 0;
}

rc_state_slot rc_state_slot_read(const rc_slot *slot)
{
    rc_state_slot read = {.role = is_buffer(slot) ? RC_STATE_BUFFER : RC_STATE_PARAMETER,
                          .member = slot->name + family_length(slot),
                          .kind = slot->label,
                          .weight = *slot->label ? slot->label : slot->name};
    read.kind_length = is_buffer(slot) ? 0 : key_length(read.member, slot->label);
    if (read.kind_length) {
        read.role = RC_STATE_OF_OPTIMIZER;
        read.weight += read.kind_length + strlen(OF);
    }
    return read;
}

bool rc_state_slots_share_family(const rc_slot *a, const rc_slot *b)
{
    size_t length = family_length(a);
    return length == family_length(b) && strncmp(a->name, b->name, length) == 0;
}
