#include "certify/tally.h"

#include "base/table.h"
#include "store/bundles.h"
#include "trace/hash.h"

typedef struct counter {
    rc_tally *tally;
    const rc_span_plan *plan;
    uint64_t rank;
    bool has_steps;
} counter;

/* A sum, so that the order of processes, parts and threads does not matter. */
static void add(rc_rollup *rollup, uint64_t position, uint64_t digest)
{
    rollup->shape += position;
    rollup->digest += rc_hash_mix(position, digest);
}

static void count_steps(const counter *at, rc_run *run, uint32_t process)
{
    uint64_t number = rc_run_part_of(run, process)->first_step;
    for (uint64_t i = 0; i < rc_run_process(run, process)->steps && !rc_run_is_damaged(run); i++, number++) {
        rc_step step = rc_run_step(run, process, i);
        uint64_t position = rc_hash_mix(at->rank, number);
        at->tally->unseen |= step.unseen > 0;
        if (!step.unseen) {
            add(&at->tally->weights, position, step.state);
            if (at->plan && number < at->plan->steps)
                add(&at->tally->spans[number / at->plan->stride].weights, position, step.state);
        }
        rc_run_trim(run);
    }
}

static rc_place_tally *place_of(rc_tally *tally, const rc_outcome *outcome)
{
    uint64_t key = rc_hash_mix(outcome->key, outcome->flags & RC_OUTCOME_FINAL);
    uint64_t *index = rc_map_at(&tally->by_key, key);
    if (!*index) {
        RC_PUSH(&tally->places,
                (rc_place_tally){
                    .key = key, .site = outcome->site, .flags = outcome->flags, .first_step = outcome->step});
        *index = tally->places.count;
    }
    return &tally->places.items[*index - 1];
}

static void count_outcome(void *context, const rc_outcome *outcome)
{
    const counter *at = context;
    bool is_leftover = (outcome->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_WEIGHT)) == RC_OUTCOME_FINAL;
    at->tally->unseen |= (outcome->flags & RC_OUTCOME_UNSEEN) != 0;
    if (outcome->flags & (RC_OUTCOME_INCIDENTAL | RC_OUTCOME_UNSEEN) || (is_leftover && at->has_steps))
        return;
    rc_place_tally *place = place_of(at->tally, outcome);
    uint64_t size = rc_bundle_size(outcome->flags, outcome->digest);
    uint64_t position = rc_hash_mix(at->rank, size), timed = rc_hash_mix(position, outcome->step);
    place->count += size;
    place->first_step = outcome->step < place->first_step ? outcome->step : place->first_step;
    place->last_step = outcome->step > place->last_step ? outcome->step : place->last_step;
    add(&place->unordered, position, outcome->digest);
    add(&place->ordered, timed, outcome->digest);
    const uint64_t *key = at->plan ? rc_map_find(&at->plan->places, place->key) : NULL;
    if (key && outcome->step <= at->plan->steps)
        add(&at->tally->spans[outcome->step / at->plan->stride].values, rc_hash_mix(timed, *key),
            outcome->digest);
}

static void shorten(rc_rollup *rollup)
{
    rollup->shape &= UINT32_MAX;
    rollup->digest &= UINT32_MAX;
}

void rc_tally_init(rc_tally *tally, rc_run *run, const rc_span_plan *plan)
{
    *tally = (rc_tally){.spans = plan ? rc_memory_new(rc_span_count(plan), sizeof *tally->spans) : NULL};
    counter at = {.tally = tally, .plan = plan};
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        at.has_steps |= rc_run_process(run, i)->steps > 0;
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        if (rc_process_is_loader(rc_run_process(run, i)))
            continue;
        at.rank = rc_process_rank(rc_run_process(run, i));
        count_steps(&at, run, i);
        rc_bundles_read(run, i, 0, (rc_window){0, 0}, count_outcome, &at);
    }
    for (uint64_t i = 0; plan && i < rc_span_count(plan); i++) {
        shorten(&tally->spans[i].weights);
        shorten(&tally->spans[i].values);
    }
}

void rc_tally_clear(rc_tally *tally)
{
    free(tally->places.items);
    free(tally->spans);
    rc_map_clear(&tally->by_key);
    *tally = (rc_tally){0};
}

const rc_place_tally *rc_tally_find(const rc_tally *tally, uint64_t key)
{
    uint64_t index = rc_map_get(&tally->by_key, key);
    return index ? &tally->places.items[index - 1] : NULL;
}
