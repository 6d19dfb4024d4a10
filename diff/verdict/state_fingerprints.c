#include "diff/verdict/state_fingerprints.h"

#include "diff/describe.h"
#include "store/state_fingerprint.h"
#include "store/state_slot.h"

enum {
    NAMED_CELLS = 8 /* so that the sentence stays readable when all the weights differ */
};

bool rc_state_fingerprints_are_comparable(const rc_site *a, const rc_site *b)
{
    bool same = a->slot_count == b->slot_count;
    for (uint32_t i = 0; same && i < a->slot_count; i++)
        same = strcmp(a->slots[i].name, b->slots[i].name) == 0;
    return same;
}

char *rc_state_fingerprints_describe(const rc_site *state, const rc_step *a, const rc_step *b)
{
    uint8_t *cells = rc_state_fingerprint_cells(state);
    char *list = NULL;
    size_t differing = 0, used = 0;
    for (uint32_t first = 0, end = 0; first < state->slot_count; first = end, used++) {
        uint32_t last_family = first;
        for (end = first + 1; end < state->slot_count && cells[end] == cells[first]; end++)
            last_family =
                rc_state_slots_share_family(&state->slots[end - 1], &state->slots[end]) ? last_family : end;
        if (a->fingerprint[cells[first]] == b->fingerprint[cells[first]] || differing++ >= NAMED_CELLS)
            continue;
        if (last_family == first)
            rc_string_append(&list, "%s%s", list ? ", " : "", rc_describe_label(&state->slots[first]));
        else
            rc_string_append(&list, "%ssome from %s to %s", list ? ", " : "",
                             rc_describe_label(&state->slots[first]),
                             rc_describe_label(&state->slots[last_family]));
    }
    if (differing > NAMED_CELLS)
        rc_string_append(&list, " and %s", differing == used ? "all the rest" : "more");
    char *sentence = rc_string_format("The weights or their optimizer state differ after this step%s%s.",
                                      list ? ": " : "", list ? list : "");
    free(list);
    free(cells);
    return sentence;
}
