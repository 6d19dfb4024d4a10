#include "store/bundles.h"

#include "base/table.h"
#include "trace/hash.h"

#define SIZE_MASK ((uint64_t)0xFFFF)

bool rc_bundles_accept(const rc_outcome *outcome)
{
    return !outcome->thread && !(outcome->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_UNSEEN));
}

bool rc_bundles_add(rc_bundles *bundles, const rc_outcome *outcome)
{
    uint64_t *index = rc_map_at(&bundles->by_place, outcome->key);
    if (!*index) {
        RC_PUSH(&bundles->open, (rc_bundle){.first = *outcome});
        *index = bundles->open.count;
    }
    rc_bundle *bundle = &bundles->open.items[*index - 1];
    bundle->digest = rc_hash_mix(bundle->digest, outcome->digest);
    return ++bundle->count == 1;
}

void rc_bundles_flush(rc_bundles *bundles, rc_outcome_visitor *visit, void *context)
{
    for (size_t i = 0; i < bundles->open.count; i++) {
        rc_bundle *bundle = &bundles->open.items[i];
        if (bundle->count > 1) {
            bundle->first.flags = (bundle->first.flags & ~(uint64_t)RC_OUTCOME_NUMBER) | RC_OUTCOME_BUNDLE;
            bundle->first.digest = (bundle->digest & ~SIZE_MASK) | (bundle->count & SIZE_MASK);
            bundle->first.value = 0;
        }
        visit(context, &bundle->first);
    }
    free(bundles->open.items);
    rc_map_clear(&bundles->by_place);
    *bundles = (rc_bundles){0};
}

uint64_t rc_bundle_size(uint64_t flags, uint64_t digest)
{
    return flags & RC_OUTCOME_BUNDLE ? digest & SIZE_MASK : 1;
}

void rc_bundles_read(rc_run *run, uint32_t process, uint64_t first, rc_window window,
                     rc_outcome_visitor *visit, void *context)
{
    rc_bundles bundles = {0};
    for (uint64_t i = first; i < rc_run_process(run, process)->outcomes && !rc_run_is_damaged(run); i++) {
        rc_outcome outcome = rc_run_outcome(run, process, i);
        bool accepted = rc_bundles_accept(&outcome);
        if (accepted && bundles.open.count && bundles.open.items[0].first.step != outcome.step)
            rc_bundles_flush(&bundles, visit, context);
        if (accepted && !rc_window_holds(window, outcome.step))
            rc_bundles_add(&bundles, &outcome);
        else
            visit(context, &outcome);
        rc_run_trim(run);
    }
    rc_bundles_flush(&bundles, visit, context);
}
