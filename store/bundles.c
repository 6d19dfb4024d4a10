#include "store/bundles.h"

#include "base/table.h"
#include "trace/hash.h"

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
    bundle->count += outcome->count;
    bundle->firm_count += rc_outcome_firm_count(outcome);
    if (rc_outcome_firm_count(outcome))
        bundle->firm = rc_hash_mix(bundle->firm, rc_outcome_firm(outcome));
    if (outcome->flags & RC_OUTCOME_LOOSE)
        bundle->source = rc_hash_mix(bundle->source, outcome->source);
    bundle->is_loose |= (outcome->flags & RC_OUTCOME_LOOSE) != 0;
    return ++bundle->members == 1;
}

static void tie(rc_bundle *bundle)
{
    rc_outcome *whole = &bundle->first;
    whole->flags &= ~(uint64_t)RC_OUTCOME_NUMBER;
    whole->flags |= RC_OUTCOME_BUNDLE | (bundle->is_loose ? RC_OUTCOME_LOOSE : 0);
    whole->digest = (bundle->digest & ~RC_BUNDLE_SIZE_MASK) | (bundle->count & RC_BUNDLE_SIZE_MASK);
    whole->value = 0;
    whole->count = bundle->count;
    whole->source = bundle->source;
    whole->firm = bundle->is_loose ? bundle->firm : 0;
    whole->firm_count = bundle->is_loose ? bundle->firm_count : 0;
}

void rc_bundles_flush(rc_bundles *bundles, rc_outcome_visitor *visit, void *context)
{
    for (size_t i = 0; i < bundles->open.count; i++) {
        if (bundles->open.items[i].members > 1)
            tie(&bundles->open.items[i]);
        visit(context, &bundles->open.items[i].first);
    }
    free(bundles->open.items);
    rc_map_clear(&bundles->by_place);
    *bundles = (rc_bundles){0};
}

/* Gathers each step's outcomes on their way to a visitor. */
typedef struct stage {
    rc_bundles bundles;
    rc_outcome_visitor *visit;
    void *context;
} stage;

static void pass(stage *through, const rc_outcome *outcome, bool bundled)
{
    bool accepted = rc_bundles_accept(outcome);
    if (accepted && through->bundles.open.count && through->bundles.open.items[0].first.step != outcome->step)
        rc_bundles_flush(&through->bundles, through->visit, through->context);
    if (accepted && bundled)
        rc_bundles_add(&through->bundles, outcome);
    else
        through->visit(through->context, outcome);
}

typedef struct renumbering {
    const rc_outcome_view *view;
    stage next;
} renumbering;

/* Steps that come to share a number share their bundles too. */
static void renumber(void *context, const rc_outcome *outcome)
{
    renumbering *state = context;
    const rc_step_list *uncounted = state->view->uncounted;
    rc_outcome counted = *outcome;
    counted.step = rc_step_list_count(uncounted, outcome->step);
    pass(&state->next, &counted,
         uncounted && uncounted->count && !rc_window_holds(state->view->window, outcome->step));
}

void rc_bundles_read(rc_run *run, uint32_t process, const rc_outcome_view *view, rc_outcome_visitor *visit,
                     void *context)
{
    renumbering second = {view, {.visit = visit, .context = context}};
    stage first = {.visit = renumber, .context = &second};
    uint64_t hidden = view->as_format_1 ? RC_OUTCOME_ADDED : RC_OUTCOME_SUPERSEDED;
    for (uint64_t i = view->first; i < rc_run_process(run, process)->outcomes && !rc_run_is_damaged(run);
         i++) {
        rc_outcome outcome = rc_run_outcome(run, process, i);
        if (view->as_format_1)
            outcome.flags &= ~(uint64_t)RC_OUTCOME_LOOSE;
        if (!(outcome.flags & hidden))
            pass(&first, &outcome, !rc_window_holds(view->window, outcome.step));
        rc_run_trim(run);
    }
    rc_bundles_flush(&first.bundles, renumber, &second);
    rc_bundles_flush(&second.next.bundles, visit, context);
}
