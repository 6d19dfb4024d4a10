#include "certify/tally.h"

#include "base/table.h"
#include "store/bundles.h"
#include "trace/hash.h"

#include <string.h>

/* The keys of places that are no lines. */
enum {
    STEPPED_WEIGHTS = 1,
    OTHER_WEIGHTS,
    ARRAY_FILES,
    RESULTS
};

typedef struct counter {
    rc_tally *tally;
    rc_run *run;
    const rc_span_plan *plan;
    uint64_t rank;
    bool as_format_1, has_steps;
} counter;

/* A sum, so that the order of processes, parts and threads does not matter. */
static void add(rc_rollup *rollup, uint64_t position, uint64_t digest)
{
    rollup->shape += position;
    rollup->digest += rc_hash_mix(position, digest);
}

/* Returns the idle ones, which it leaves out. */
static rc_step_list count_steps(const counter *at, uint32_t process)
{
    rc_run *run = at->run;
    rc_step_list idle = {0};
    uint64_t first = rc_run_part_of(run, process)->first_step;
    for (uint64_t i = 0; i < rc_run_process(run, process)->steps && !rc_run_is_damaged(run); i++) {
        rc_step step = rc_run_step(run, process, i);
        uint64_t number = first + i - idle.count, position = rc_hash_mix(at->rank, number);
        rc_run_trim(run);
        at->tally->unseen |= step.unseen > 0;
        if (step.flags & RC_STEP_IDLE && !at->as_format_1) {
            RC_PUSH(&idle, first + i);
        } else if (!step.unseen) {
            add(&at->tally->weights, position, step.state);
            at->tally->weights_by_use += rc_hash_mix(position, step.state_by_use);
            rc_span_tally *span =
                at->plan && number < at->plan->steps ? &at->tally->spans[number / at->plan->stride] : NULL;
            if (span) {
                add(&span->weights, position, step.state);
                span->weights_by_use += rc_hash_mix(position, step.state_by_use);
            }
        }
    }
    return idle;
}

static rc_place_tally *place_like(rc_tally *tally, rc_place_tally like)
{
    uint64_t *index = rc_map_at(&tally->by_key, like.key);
    if (!*index) {
        RC_PUSH(&tally->places, like);
        *index = tally->places.count;
    }
    rc_place_tally *place = &tally->places.items[*index - 1];
    place->flags |= like.flags;
    place->first_step = like.first_step < place->first_step ? like.first_step : place->first_step;
    place->last_step = like.first_step > place->last_step ? like.first_step : place->last_step;
    return place;
}

/* For what is known by a name: where the names differ, so does the shape. */
static void add_named(rc_place_tally *place, uint64_t rank, uint64_t name, uint64_t past, uint64_t digest)
{
    place->firm_count = ++place->count;
    add(&place->ordered, rc_hash_mix(rank, name), rc_hash_mix(past, digest));
    add(&place->unordered, rc_hash_mix(rank, 1), digest);
    place->firm = place->unordered;
}

static void count_weight(const counter *at, const rc_outcome *outcome)
{
    bool is_stepped = outcome->flags & RC_OUTCOME_STEPPED;
    rc_place_tally like = {.key = is_stepped ? STEPPED_WEIGHTS : OTHER_WEIGHTS,
                           .flags = outcome->flags,
                           .kind = RC_PLACE_WEIGHTS,
                           .name = is_stepped ? "the trained weights at the end"
                                              : "the weights that no optimizer has",
                           .first_step = outcome->step};
    add_named(place_like(at->tally, like), at->rank, outcome->key, outcome->source, outcome->digest);
}

static void count_value(const counter *at, const rc_outcome *outcome)
{
    rc_place_tally like = {.key = rc_hash_mix(outcome->key, outcome->flags & RC_OUTCOME_FINAL),
                           .flags = outcome->flags,
                           .kind = outcome->flags & RC_OUTCOME_WEIGHT  ? RC_PLACE_UPDATES
                                   : outcome->flags & RC_OUTCOME_FINAL ? RC_PLACE_LEFT
                                                                       : RC_PLACE_VALUES,
                           .writer = outcome->writer,
                           .site = rc_run_site(at->run, outcome->site),
                           .first_step = outcome->step};
    rc_place_tally *place = place_like(at->tally, like);
    uint64_t position = rc_hash_mix(at->rank, outcome->count & RC_BUNDLE_SIZE_MASK),
             timed = rc_hash_mix(position, outcome->step);
    place->count += outcome->count;
    place->firm_count += rc_outcome_firm_count(outcome);
    add(&place->unordered, position, outcome->digest);
    add(&place->ordered, timed, outcome->digest);
    if (rc_outcome_firm_count(outcome))
        add(&place->firm, rc_hash_mix(at->rank, rc_outcome_firm_count(outcome)), rc_outcome_firm(outcome));
    const uint64_t *key = at->plan ? rc_map_find(&at->plan->places, place->key) : NULL;
    if (key && outcome->step <= at->plan->steps)
        add(&at->tally->spans[outcome->step / at->plan->stride].values, rc_hash_mix(timed, *key),
            outcome->digest);
}

static void count_outcome(void *context, const rc_outcome *outcome)
{
    const counter *at = context;
    uint64_t flags = outcome->flags;
    bool is_leftover = (flags & (RC_OUTCOME_FINAL | RC_OUTCOME_WEIGHT)) == RC_OUTCOME_FINAL;
    bool is_weight = flags & RC_OUTCOME_LAST && flags & RC_OUTCOME_WEIGHT;
    at->tally->unused_weights += (flags & RC_OUTCOME_UNUSED) != 0;
    at->tally->unseen |= flags & RC_OUTCOME_UNSEEN && (is_weight || !(flags & RC_OUTCOME_STEPPED));
    if (flags & (RC_OUTCOME_INCIDENTAL | RC_OUTCOME_UNSEEN | RC_OUTCOME_UNUSED) ||
        (at->as_format_1 && is_leftover && at->has_steps))
        return;
    (is_weight ? count_weight : count_value)(at, outcome);
}

static void count_files(const counter *at, uint32_t part)
{
    const rc_part *manifest = rc_run_part(at->run, part);
    for (size_t i = 0, results = 0; i < manifest->files.count; i++) {
        const rc_file *file = &manifest->files.items[i];
        const char *slash = strrchr(file->path, '/');
        uint64_t name =
            file->flags & RC_FILE_GONE ? 0 : rc_hash_mix_string(0, slash ? slash + 1 : file->path);
        rc_place_tally like = {.key = ARRAY_FILES,
                               .flags = RC_OUTCOME_ADDED,
                               .kind = RC_PLACE_FILES,
                               .name = "the array files",
                               .first_step = at->tally->steps};
        if (file->flags & RC_FILE_CHECKPOINT) {
            like.site = rc_run_file_site(at->run, part, file);
            like.key = rc_site_key(like.site);
            like.first_step = rc_step_list_count(&at->tally->idle, file->step);
        } else if (file->flags == RC_FILE_RESULT) {
            like.key = RESULTS;
            like.name = "the results named with --result";
            name = results++;
        } else if (!(file->flags & RC_FILE_ARRAY)) {
            continue;
        }
        add_named(place_like(at->tally, like), file->rank, name, 0, file->content);
    }
}

static void shorten(rc_rollup *rollup)
{
    rollup->shape &= UINT32_MAX;
    rollup->digest &= UINT32_MAX;
}

static void count_process(counter *at, uint32_t process)
{
    const rc_process *manifest = rc_run_process(at->run, process);
    at->rank = rc_process_rank(manifest);
    rc_step_list idle = count_steps(at, process);
    rc_bundles_read(at->run, process, &(rc_outcome_view){.uncounted = &idle, .as_format_1 = at->as_format_1},
                    count_outcome, at);
    uint64_t steps = rc_run_part_of(at->run, process)->first_step + manifest->steps - idle.count;
    if (steps > at->tally->steps || (steps == at->tally->steps && idle.count > at->tally->idle.count)) {
        rc_step_list former = at->tally->idle;
        at->tally->steps = steps;
        at->tally->idle = idle;
        idle = former;
    }
    free(idle.items);
}

void rc_tally_init(rc_tally *tally, rc_run *run, bool as_format_1, const rc_span_plan *plan)
{
    *tally = (rc_tally){.spans = plan ? rc_memory_new(rc_span_count(plan), sizeof *tally->spans) : NULL};
    counter at = {.tally = tally, .run = run, .plan = plan, .as_format_1 = as_format_1};
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        at.has_steps |= rc_run_process(run, i)->steps > 0;
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        if (!rc_process_is_loader(rc_run_process(run, i)))
            count_process(&at, i);
    for (uint32_t i = 0; !as_format_1 && i < rc_run_part_count(run); i++)
        count_files(&at, i);
    for (uint64_t i = 0; plan && i < rc_span_count(plan); i++) {
        shorten(&tally->spans[i].weights);
        shorten(&tally->spans[i].values);
        tally->spans[i].weights_by_use &= UINT32_MAX;
    }
}

void rc_tally_add_to_rest(rc_place_tally *rest, const rc_place_tally *place)
{
    rest->count += place->count;
    rest->last_step = place->last_step > rest->last_step ? place->last_step : rest->last_step;
    add(&rest->unordered, rc_hash_mix(place->key, place->unordered.shape), place->unordered.digest);
}

uint64_t rc_tally_own_step(const rc_tally *tally, uint64_t step)
{
    for (size_t i = 0; i < tally->idle.count && tally->idle.items[i] <= step; i++)
        step++;
    return step;
}

void rc_tally_clear(rc_tally *tally)
{
    free(tally->places.items);
    free(tally->spans);
    free(tally->idle.items);
    rc_map_clear(&tally->by_key);
    *tally = (rc_tally){0};
}

const rc_place_tally *rc_tally_find(const rc_tally *tally, uint64_t key)
{
    uint64_t index = rc_map_get(&tally->by_key, key);
    return index ? &tally->places.items[index - 1] : NULL;
}
