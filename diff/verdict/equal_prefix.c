#include "diff/verdict/equal_prefix.h"

#include "store/database.h"

static bool count_alike(const rc_differ *differ, const rc_process_pair *process_pair, rc_marks kind)
{
    const rc_summary *a = &differ->finding->summaries[0], *b = &differ->finding->summaries[1];
    bool alike = a->window.from == b->window.from && a->window.to == b->window.to;
    /* Format 1 counts a bundle as one value, and beside it a later format's outcomes are read as its own. */
    alike &= kind == RC_STEPS || !differ->as_format_1 ||
             (rc_run_format(differ->runs[0]) == rc_run_format(differ->runs[1]) && !a->outlined);
    RC_EACH_SIDE (side)
        alike &= !process_pair->lone_steps[side].count &&
                 rc_run_part_of(differ->runs[side], process_pair->process[side])->first_step ==
                     differ->finding->first_step;
    return alike;
}

static bool agree_at(const rc_differ *differ, const rc_process_pair *process_pair, rc_marks kind,
                     uint64_t blocks)
{
    rc_prefix_hash at[2];
    RC_EACH_SIDE (side)
        if (!rc_run_prefix_hash(differ->runs[side], process_pair->process[side], kind,
                                blocks * RC_BLOCK_MARKS, &at[side]) ||
            at[side].doubtful)
            return false;
    return at[0].chain == at[1].chain;
}

rc_equal_prefix rc_equal_prefix_find(const rc_differ *differ, const rc_process_pair *process_pair,
                                     rc_marks kind)
{
    const rc_process *process = rc_run_process(differ->runs[0], process_pair->process[0]);
    uint64_t low = 0, high = (kind == RC_STEPS ? process->steps : process->outcomes) / RC_BLOCK_MARKS;
    while (low < high && count_alike(differ, process_pair, kind)) {
        uint64_t middle = high - (high - low) / 2;
        if (agree_at(differ, process_pair, kind, middle))
            low = middle;
        else
            high = middle - 1;
    }
    rc_prefix_hash last;
    uint64_t count = low ? (low - 1) * RC_BLOCK_MARKS : 0;
    if (!rc_run_prefix_hash(differ->runs[0], process_pair->process[0], kind, count, &last))
        return (rc_equal_prefix){0};
    return (rc_equal_prefix){count, last.tally};
}
