#include "diff/verdict/parts.h"

#include "trace/hash.h"

static bool knows_its_ranks(const rc_run *run)
{
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        if (rc_facts_get(&rc_run_process(run, i)->facts, RC_FACT_WORLD))
            return true;
    return false;
}

/* Returns how many parts of B have the id of one of A, and sets `*last` to the last of them. */
static uint32_t count_shared(const rc_run *a, const rc_run *b, const rc_part **last)
{
    rc_map ids = {0};
    uint32_t shared = 0;
    for (uint32_t i = 0; i < rc_run_part_count(a); i++)
        rc_map_add(&ids, rc_hash_mix_string(0, rc_run_part(a, i)->id));
    for (uint32_t i = 0; i < rc_run_part_count(b); i++) {
        const rc_part *part = rc_run_part(b, i);
        if (*part->id && rc_map_find(&ids, rc_hash_mix_string(0, part->id))) {
            *last = part;
            shared++;
        }
    }
    rc_map_clear(&ids);
    return shared;
}

void rc_parts_compare(rc_differ *differ)
{
    const rc_run *a = differ->runs[0], *b = differ->runs[1];
    const char *names[2] = {rc_differ_name(differ, 0), rc_differ_name(differ, 1)};
    const rc_part *part = NULL;
    uint32_t counts[2] = {rc_run_part_count(a), rc_run_part_count(b)}, shared = count_shared(a, b, &part);
    if (shared == counts[0] && shared == counts[1])
        rc_say(&differ->finding->notes, "%s and %s are one recording, so they cannot differ.", names[0],
               names[1]);
    else if (part)
        rc_ledger_open(rc_differ_ledger(differ), RC_RUNS, "Copy each node's part into its own run.",
                       "%s and %s hold copies of one part, '%s'.", names[0], names[1], part->name);
    if (counts[0] != counts[1] && !knows_its_ranks(differ->runs[counts[1] < counts[0]]))
        rc_ledger_open(rc_differ_ledger(differ), RC_RUNS, "Gather the parts of every node.",
                       "%s has %s and %s has %" PRIu32 ", so one may be missing.", names[0],
                       rc_words_count(counts[0], "part").text, names[1], counts[1]);
}
