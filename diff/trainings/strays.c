#include "diff/trainings/strays.h"

#include "base/table.h"
#include "diff/describe.h"
#include "diff/verdict/values.h"
#include "store/trainings.h"
#include "trace/hash.h"

enum {
    NAMED_LINES = 2
};

/* By the key of a site. */
typedef struct reads {
    rc_map sites;  /* the index of one */
    rc_map at_end; /* how many values it reads after the last step */
    rc_map values; /* by that key and a digest: the key */
} reads;

static reads list_reads(rc_run *run)
{
    reads found = {0};
    for (uint32_t process = 0; process < rc_run_process_count(run); process++) {
        const rc_process *manifest = rc_run_process(run, process);
        uint64_t end = rc_run_part_of(run, process)->first_step + manifest->steps;
        for (uint64_t i = 0; manifest->steps && i < manifest->outcomes && !rc_run_is_damaged(run);
             i++, rc_run_trim(run)) {
            rc_outcome outcome = rc_run_outcome(run, process, i);
            const rc_site *site = rc_run_site(run, outcome.site);
            if (site->kind != RC_READBACK || outcome.flags & (RC_OUTCOME_FINAL | RC_OUTCOME_INCIDENTAL) ||
                site->flags & RC_OPERATOR_SAVED || rc_lines_is_internal(site))
                continue;
            *rc_map_at(&found.sites, rc_site_key(site)) = outcome.site;
            *rc_map_at(&found.at_end, rc_site_key(site)) += outcome.step == end ? outcome.count : 0;
            *rc_map_at(&found.values, rc_hash_mix(rc_site_key(site), outcome.digest)) = rc_site_key(site);
        }
    }
    return found;
}

void rc_strays_enter(rc_ledger *ledger, rc_run *training, rc_run *other)
{
    if (!rc_run_training(training))
        return;
    rc_run *whole = rc_run_whole(training);
    reads lists[] = {list_reads(whole), list_reads(training), list_reads(other)}, *all = lists,
          *own = lists + 1, *theirs = lists + 2;
    /* A value that the sweep has read too, such as the labels by which it splits, is settled. */
    rc_map unsettled = {0};
    for (size_t i = 0; i < theirs->values.capacity; i++)
        if (theirs->values.entries[i].used && !rc_map_find(&all->values, theirs->values.entries[i].key))
            rc_map_add(&unsettled, theirs->values.entries[i].value);
    size_t opened = 0, excused = 0;
    for (size_t i = 0; i < all->sites.capacity; i++) {
        const rc_map_entry *line = &all->sites.entries[i];
        if (!line->used)
            continue;
        bool is_lacking = !rc_map_find(&own->sites, line->key),
             is_wanted = is_lacking
                             ? rc_map_find(&theirs->sites, line->key) != NULL
                             : rc_map_get(&theirs->at_end, line->key) && !rc_map_get(&own->at_end, line->key);
        rc_phrase at = rc_describe_at(rc_run_site(whole, (uint32_t)line->value));
        if (is_wanted && rc_map_find(&unsettled, line->key) && opened++ < NAMED_LINES)
            rc_ledger_open(ledger, RC_METRICS, "Evaluate each training before the next one begins.",
                           "%s reads a value back%s that %s lacks. %s has that line too, but nothing ties "
                           "such a value to this training.",
                           rc_run_path(other), at.text, rc_run_path(training), rc_run_path(whole));
        else if (is_lacking && !is_wanted && excused++ < NAMED_LINES)
            rc_ledger_excuse(ledger, "values that %s reads back%s, outside %s.", rc_run_path(whole), at.text,
                             rc_run_path(training));
    }
    for (size_t i = 0; i < RC_COUNT(lists); i++) {
        rc_map_clear(&lists[i].sites);
        rc_map_clear(&lists[i].at_end);
        rc_map_clear(&lists[i].values);
    }
    rc_map_clear(&unsettled);
}
