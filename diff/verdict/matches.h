/* Counts the values that matched, by place. Timings can agree by chance, so where some values of a place were
 * excused, only those count that could not have been. */
#ifndef RC_VERDICT_MATCHES_H
#define RC_VERDICT_MATCHES_H

#include "diff/verdict/series.h"

/* All zero is empty. */
typedef struct rc_matches {
    uint64_t weights, firm;
    rc_map loose, excused; /* by place */
} rc_matches;

static inline rc_topic rc_topic_of(uint64_t flags)
{
    return flags & (RC_OUTCOME_WEIGHT | RC_OUTCOME_STEPPED) ? RC_WEIGHTS : RC_METRICS;
}

/* Takes the place, the flags and the counts from `like`. */
static inline void rc_matches_add(rc_matches *tally, const rc_sample *like)
{
    if (like->flags & RC_OUTCOME_INCIDENTAL)
        return;
    *(like->flags & RC_OUTCOME_WEIGHT ? &tally->weights : &tally->firm) += like->firm_count;
    if (like->count > like->firm_count)
        *rc_map_at(&tally->loose, like->key) += like->count - like->firm_count;
}

/* Leaves the tally empty. */
static inline void rc_matches_enter(rc_matches *tally, rc_ledger *ledger)
{
    rc_ledger_match(ledger, RC_COMPARED_WEIGHT, tally->weights);
    rc_ledger_match(ledger, RC_COMPARED_VALUE, tally->firm);
    for (size_t i = 0; i < tally->loose.capacity; i++)
        if (tally->loose.entries[i].used && !rc_map_find(&tally->excused, tally->loose.entries[i].key))
            rc_ledger_match(ledger, RC_COMPARED_VALUE, tally->loose.entries[i].value);
    rc_map_clear(&tally->loose);
    rc_map_clear(&tally->excused);
    *tally = (rc_matches){0};
}

#endif
