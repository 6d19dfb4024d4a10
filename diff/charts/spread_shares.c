#include "diff/charts/spread.h"
#include "diff/verdict/state_fingerprints.h"
#include "store/state_fingerprint.h"

bool rc_spread_steps_pair(const rc_process_pair *process_pair, const rc_step steps[2])
{
    for (size_t i = 0; i < process_pair->optimizers[0].count; i++)
        if (process_pair->optimizers[0].items[i] == steps[0].signature)
            return process_pair->optimizers[1].items[i] == steps[1].signature;
    return false;
}

/* How many cells the fingerprints of two states use, or 0 if they cannot be compared. */
static uint64_t cells_used(const rc_differ *differ, const rc_step steps[2], rc_map *known)
{
    uint64_t *answer = rc_map_at(known, steps[0].site << 32 | steps[1].site);
    if (*answer)
        return *answer - 1;
    const rc_site *a = rc_run_site(differ->runs[0], steps[0].site);
    uint8_t *cells = rc_state_fingerprint_cells(a);
    bool comparable = rc_state_fingerprints_are_comparable(a, rc_run_site(differ->runs[1], steps[1].site));
    uint64_t used = 0;
    for (uint32_t i = 0; comparable && i < a->slot_count; i++)
        used += !i || cells[i] != cells[i - 1];
    free(cells);
    *answer = used + 1;
    return used;
}

void rc_spread_trace_shares(const rc_differ *differ, const rc_process_pair *process_pair, const rc_axis *axis,
                            rc_spread *spread)
{
    rc_map known = {0};
    for (uint64_t next[2] = {0, 0}; !rc_differ_is_damaged(differ);) {
        uint64_t numbers[2];
        bool is_lone[2], ended = false;
        RC_EACH_SIDE (side) {
            uint32_t process = process_pair->process[side];
            uint64_t own = rc_run_part_of(differ->runs[side], process)->first_step + next[side];
            numbers[side] = rc_process_pairs_step(differ, side, process, own);
            is_lone[side] = rc_process_pairs_step(differ, side, process, own + 1) == numbers[side];
            ended |= next[side] >= rc_run_process(differ->runs[side], process)->steps;
        }
        if (ended)
            break;
        if (is_lone[0] || is_lone[1] || numbers[0] != numbers[1]) {
            next[is_lone[0] ? 0 : is_lone[1] ? 1 : numbers[1] < numbers[0]]++;
            continue;
        }
        rc_step steps[2];
        RC_EACH_SIDE (side)
            steps[side] = rc_run_step(differ->runs[side], process_pair->process[side], next[side]++);
        rc_differ_trim(differ);
        uint64_t used = cells_used(differ, steps, &known), differing = 0;
        if (!used || steps[0].unseen || steps[1].unseen || !rc_spread_steps_pair(process_pair, steps))
            continue;
        for (size_t i = 0; i < RC_FINGERPRINT_CELLS; i++)
            differing += steps[0].fingerprint[i] != steps[1].fingerprint[i];
        /* A cell has only 16 bits, and the roll-up 64. */
        differing += !differing && steps[0].state != steps[1].state;
        rc_bin_add(&spread->shares[rc_axis_bin(axis, numbers[0])], numbers[0],
                   (double)differing / (double)used);
    }
    rc_map_clear(&known);
}
