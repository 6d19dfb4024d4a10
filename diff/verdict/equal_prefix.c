#include "diff/verdict/equal_prefix.h"

#include "store/database.h"

static bool count_alike(const rc_differ *differ, const rc_team *team, rc_marks kind)
{
    const rc_summary *a = &differ->finding->summaries[0], *b = &differ->finding->summaries[1];
    bool alike = a->window.from == b->window.from && a->window.to == b->window.to;
    /* Format 1 counts a bundle as one value, and beside it a later format's outcomes are read as its own. */
    alike &= kind == RC_STEPS || !differ->as_format_1 ||
             (rc_run_format(differ->runs[0]) == rc_run_format(differ->runs[1]) && !a->outlined);
    RC_EACH_SIDE (side)
        alike &= !team->lone_steps[side].count &&
                 rc_run_part_of(differ->runs[side], team->process[side])->first_step ==
                     differ->finding->first_step;
    return alike;
}

static bool agree_at(const rc_differ *differ, const rc_team *team, rc_marks kind, uint64_t blocks)
{
    rc_milestone at[2];
    RC_EACH_SIDE (side)
        if (!rc_run_milestone(differ->runs[side], team->process[side], kind, blocks * RC_BLOCK_MARKS,
                              &at[side]) ||
            at[side].doubtful)
            return false;
    return at[0].chain == at[1].chain;
}

rc_agreed rc_agreed_marks(const rc_differ *differ, const rc_team *team, rc_marks kind)
{
    const rc_process *process = rc_run_process(differ->runs[0], team->process[0]);
    uint64_t low = 0, high = (kind == RC_STEPS ? process->steps : process->outcomes) / RC_BLOCK_MARKS;
    while (low < high && count_alike(differ, team, kind)) {
        uint64_t middle = high - (high - low) / 2;
        if (agree_at(differ, team, kind, middle))
            low = middle;
        else
            high = middle - 1;
    }
    rc_milestone last;
    uint64_t count = low ? (low - 1) * RC_BLOCK_MARKS : 0;
    if (!rc_run_milestone(differ->runs[0], team->process[0], kind, count, &last))
        return (rc_agreed){0};
    return (rc_agreed){count, last.tally};
}
