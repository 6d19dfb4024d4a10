#include "diff/verdict/state.h"

#include "diff/describe.h"
#include "diff/verdict/series.h"
#include "store/state_slot.h"
#include "trace/hash.h"

/* The components of a sparse tensor share a name, and are told apart by their order. */
static uint64_t slot_key(const rc_site *site, uint32_t slot, bool by_label)
{
    uint32_t first = slot;
    while (first && strcmp(site->slots[first - 1].name, site->slots[slot].name) == 0)
        first--;
    const rc_slot *own = &site->slots[slot];
    if (!by_label)
        return rc_hash_mix_string(slot - first, own->name);
    return rc_hash_mix_string(rc_hash_mix_string(slot - first, rc_describe_label(own)),
                              rc_state_slot_read(own).member);
}

/* Whether no two tensors of a state share a label, and each of the smaller state's is in the larger. */
static bool labels_fit(const rc_site *a, const rc_site *b)
{
    const rc_site *sites[2] = {a, b};
    rc_map labels[2] = {0}, both = {0};
    RC_EACH_SIDE (side) {
        for (uint32_t i = 0; i < sites[side]->read_count; i++) {
            rc_map_add(&labels[side], slot_key(sites[side], i, true));
            rc_map_add(&both, slot_key(sites[side], i, true));
        }
    }
    bool fit = labels[0].count == a->read_count && labels[1].count == b->read_count &&
               both.count == (a->read_count > b->read_count ? a : b)->read_count;
    rc_map_clear(&labels[0]);
    rc_map_clear(&labels[1]);
    rc_map_clear(&both);
    return fit;
}

bool rc_state_is_reordered(const rc_site *a, const rc_site *b)
{
    bool is_moved = false;
    for (uint32_t i = 0; a->read_count == b->read_count && i < a->read_count; i++)
        is_moved |= slot_key(a, i, true) != slot_key(b, i, true);
    return is_moved && labels_fit(a, b);
}

typedef struct pairing {
    rc_differ *differ;
    rc_node nodes[2];
    size_t paired, differing;
} pairing;

static void compare_pair(void *context, const rc_sample *a, const rc_sample *b)
{
    pairing *state = context;
    const rc_operand *x = &state->nodes[0].event->operands[a->at.operand],
                     *y = &state->nodes[1].event->operands[b->at.operand];
    state->paired++;
    if (x->sight == RC_SEEN && y->sight == RC_SEEN && x->digest != y->digest) {
        RC_PUSH(&state->differ->mismatches, (rc_mismatch){{{a->at, b->at}}, a->step, false});
        state->differing++;
    }
}

static const char *first_label(const pairing *state, const rc_samples lone[2], int side)
{
    return rc_describe_label(&state->nodes[side].site->slots[lone[side].items[0].at.operand]);
}

rc_verdict rc_state_compare(rc_differ *differ, rc_pair states, uint64_t step)
{
    pairing state = {.differ = differ};
    rc_samples lone[2] = {0};
    RC_EACH_SIDE (side)
        state.nodes[side] = rc_run_node(differ->runs[side], states.at[side].process, states.at[side].event);
    bool by_label = labels_fit(state.nodes[0].site, state.nodes[1].site);
    RC_EACH_SIDE (side) {
        const rc_node *node = &state.nodes[side];
        for (uint32_t i = 0; i < node->site->read_count; i++)
            RC_PUSH(&lone[side], (rc_sample){.key = slot_key(node->site, i, by_label),
                                             .digest = node->event->operands[i].digest,
                                             .step = step,
                                             .at = {node->index, node->process, i}});
    }
    rc_samples_pair(lone, rc_sample_key, compare_pair, &state);
    rc_samples_pair(lone, rc_sample_digest, compare_pair,
                    &state); /* the buffers of a module that was renamed */
    rc_ledger *ledger = rc_differ_ledger(differ);
    const char *settle = "Give both runs the same optimizer and the same modules.";
    bool is_open = !state.paired || (lone[0].count && lone[1].count);
    if (!state.paired)
        rc_ledger_open(ledger, RC_WEIGHTS, settle,
                       "The states that the two runs' steps leave have no part in common.");
    else if (is_open)
        rc_ledger_open(ledger, RC_WEIGHTS, settle,
                       "Each run has state that the other lacks: %s in %s, and %s in %s.",
                       first_label(&state, lone, 0), rc_differ_name(differ, 0), first_label(&state, lone, 1),
                       rc_differ_name(differ, 1));
    RC_EACH_SIDE (side) {
        if (!is_open && lone[side].count)
            rc_ledger_extra(ledger, "Only %s has state such as %s, which could not be compared.",
                            rc_differ_name(differ, side), first_label(&state, lone, side));
        free(lone[side].items);
    }
    return state.differing ? RC_DIVERGED : is_open ? RC_INCONCLUSIVE : RC_IDENTICAL;
}
