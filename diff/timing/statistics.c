#include "diff/timing/statistics.h"

#include "base/table.h"
#include "trace/hash.h"

#define NANOSECONDS_PER_MILLISECOND 1e6

enum {
    WARM_UP_SHARE = 5,     /* a fifth */
    WARM_UP_LIMIT = 20,    /* steps, so that a long run does not lose a fifth of its own */
    SAMPLE_LIMIT = 1 << 14 /* steps, for the quantiles */
};

typedef struct plan {
    uint64_t warm_up;
    uint64_t kept;
    bool keeps_compiling;
} plan;

typedef struct reading {
    rc_statistics *statistics;
    int side;
    rc_step_time_reader reader;
    rc_unit unit;
    rc_map row_of_site;
    RC_ARRAY(size_t) pending; /* rows */
    double *samples[RC_ACTIVITY_ALL + 1];
    double wall, running, queueing;
} reading;

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / NANOSECONDS_PER_MILLISECOND;
}

static size_t row_for(reading *state, uint64_t site_number)
{
    rc_statistics *statistics = state->statistics;
    uint64_t *known = rc_map_at(&state->row_of_site, site_number);
    if (!*known) {
        const rc_site *site = rc_run_site(state->reader.run, site_number);
        uint64_t *index = rc_map_at(&statistics->row_of, rc_site_key(site));
        if (!*index) {
            RC_PUSH(&statistics->rows, (rc_statistics_row){0});
            *index = statistics->rows.count;
        }
        if (!statistics->rows.items[*index - 1].calls[state->side])
            statistics->rows.items[*index - 1].site = site; /* B's, if it has one */
        *known = *index;
    }
    return *known - 1;
}

static void read_entries(reading *state)
{
    for (rc_step_time_entry entry; rc_step_times_next_entry(&state->reader, &entry);) {
        size_t index = row_for(state, entry.site);
        rc_statistics_row *row = &state->statistics->rows.items[index];
        if (!row->is_pending)
            RC_PUSH(&state->pending, index);
        row->is_pending = true;
        row->pending.calls += entry.calls;
        row->pending.inside += entry.inside;
        row->pending.before += entry.before;
    }
}

/* Adds up the step times of the next step. What follows the last one is no step, unless the run is one. */
static bool next_step(reading *state, rc_step_time *step)
{
    bool any = false;
    *step = (rc_step_time){0};
    for (rc_step_time step_time; rc_step_times_next(&state->reader, &step_time); any = true) {
        for (int i = 0; i < RC_ACTIVITY_COUNT; i++)
            step->activities[i] += step_time.activities[i];
        step->own += step_time.own;
        step->running += step_time.running;
        step->queueing += step_time.queueing;
        step->probe = step_time.probe;
        if (state->statistics)
            read_entries(state);
        if (rc_unit_ends(state->unit, &step_time))
            return true;
    }
    return any && state->unit.end == RC_STEP_TIME_PROCESS;
}

/* Steps that compile are warm-up wherever they come, unless most do: that is then how the program runs. */
static bool make_plan(rc_run *run, uint32_t process, rc_unit unit, plan *made, rc_error *error)
{
    reading state = {.reader = {.run = run, .process = process}, .unit = unit};
    uint64_t steps = 0, compiling = 0, early[WARM_UP_LIMIT + 1] = {0};
    for (rc_step_time step; next_step(&state, &step);) {
        compiling += step.activities[RC_ACTIVITY_COMPILING] > 0;
        if (++steps <= WARM_UP_LIMIT)
            early[steps] = compiling;
    }
    made->warm_up = steps < 2 ? 0 : (steps + WARM_UP_SHARE - 1) / WARM_UP_SHARE;
    made->warm_up = made->warm_up < WARM_UP_LIMIT ? made->warm_up : WARM_UP_LIMIT;
    compiling -= early[made->warm_up];
    steps -= made->warm_up;
    made->keeps_compiling = compiling > steps / 2;
    made->kept = made->keeps_compiling ? steps : steps - compiling;
    return rc_step_times_close(&state.reader, error);
}

/* `weight` is the step's in the mean of its stretch, or 0 if it is left out. */
static void settle_rows(reading *state, size_t stretch, double weight)
{
    for (size_t i = 0; i < state->pending.count; i++) {
        rc_statistics_row *row = &state->statistics->rows.items[state->pending.items[i]];
        row->inside[state->side].means[stretch] += weight * milliseconds(row->pending.inside);
        row->before[state->side].means[stretch] += weight * milliseconds(row->pending.before);
        row->calls[state->side] += weight > 0 ? (double)row->pending.calls : 0;
        row->pending = (rc_step_time_entry){0};
        row->is_pending = false;
    }
    state->pending.count = 0;
}

/* Past the limit, the sample is a reservoir, with a hash for its random numbers. */
static void keep_step(reading *state, const rc_step_time *step, uint64_t index, uint64_t count)
{
    rc_statistics *statistics = state->statistics;
    uint64_t stretches = statistics->noise[state->side].stretches, stretch = index * stretches / count;
    uint64_t first = (stretch * count + stretches - 1) / stretches;
    uint64_t end = ((stretch + 1) * count + stretches - 1) / stretches;
    uint64_t slot = index < SAMPLE_LIMIT ? index : rc_hash_mix(0, index) % (index + 1);
    double weight = 1 / (double)(end - first), total = 0;
    for (int i = 0; i <= RC_ACTIVITY_ALL; i++) {
        double time = i == RC_ACTIVITY_ALL ? total : milliseconds(step->activities[i]);
        total += i == RC_ACTIVITY_ALL ? 0 : time;
        statistics->activities[i][state->side].means[stretch] += weight * time;
        if (slot < SAMPLE_LIMIT)
            state->samples[i][slot] = time;
    }
    settle_rows(state, stretch, weight);
    statistics->rank.sides[state->side].own += milliseconds(step->own) / (double)count;
    statistics->rank.sides[state->side].probe += milliseconds(step->probe) / (double)count;
    state->wall += total + milliseconds(step->own);
    state->running += milliseconds(step->running);
    state->queueing += milliseconds(step->queueing);
}

/* The recorder has queued too, for its share of the time. One thread that queues can hold up all others. */
static void measure_noise(const reading *state, rc_noise *noise, rc_timing_side *side)
{
    rc_stretches whole = state->statistics->activities[RC_ACTIVITY_ALL][state->side];
    noise->step = rc_noise_quantile(whole.means, noise->stretches, 0.5);
    noise->running = state->running > 0 ? state->running / (double)side->steps : noise->step;
    if (state->queueing <= 0 || state->wall <= 0)
        return;
    double of_wall = state->queueing / state->wall;
    double of_work = state->queueing / (state->queueing + state->running);
    noise->starved = of_wall > 1 ? 1 : of_wall > of_work ? of_wall : of_work;
    side->starved = of_wall < 1 ? of_wall : 1;
    side->queueing = noise->queueing = of_wall * (state->wall / (double)side->steps - side->own);
}

static void summarise(reading *state)
{
    rc_statistics *statistics = state->statistics;
    rc_timing_side *side = &statistics->rank.sides[state->side];
    size_t sampled = side->steps < SAMPLE_LIMIT ? side->steps : SAMPLE_LIMIT;
    for (int i = 0; i <= RC_ACTIVITY_ALL; i++) {
        statistics->rank.activities[i].median[state->side] =
            rc_noise_quantile(state->samples[i], sampled, 0.5);
        statistics->rank.activities[i].p90[state->side] = rc_noise_quantile(state->samples[i], sampled, 0.9);
    }
    for (size_t i = 0; side->steps && i < statistics->rows.count; i++)
        statistics->rows.items[i].calls[state->side] /= (double)side->steps;
    measure_noise(state, &statistics->noise[state->side], side);
}

bool rc_statistics_read(rc_statistics *statistics, int side, rc_run *run, uint32_t process, rc_unit unit,
                        rc_error *error)
{
    plan steps;
    if (!make_plan(run, process, unit, &steps, error))
        return false;
    reading state = {
        .statistics = statistics, .side = side, .reader = {.run = run, .process = process}, .unit = unit};
    for (int i = 0; i <= RC_ACTIVITY_ALL; i++)
        state.samples[i] =
            rc_memory_new(steps.kept < SAMPLE_LIMIT ? steps.kept : SAMPLE_LIMIT, sizeof(double));
    rc_timing_side *counts = &statistics->rank.sides[side];
    statistics->noise[side].stretches = rc_noise_stretches(steps.kept);
    for (rc_step_time step; next_step(&state, &step);) {
        bool compiles = step.activities[RC_ACTIVITY_COMPILING] && !steps.keeps_compiling;
        if (counts->skipped >= steps.warm_up && !compiles && counts->steps < steps.kept) {
            keep_step(&state, &step, counts->steps++, steps.kept);
        } else {
            settle_rows(&state, 0, 0);
            counts->compiling += milliseconds(step.activities[RC_ACTIVITY_COMPILING]);
            counts->skipped++;
        }
    }
    settle_rows(&state, 0, 0);
    summarise(&state);
    for (int i = 0; i <= RC_ACTIVITY_ALL; i++)
        free(state.samples[i]);
    free(state.pending.items);
    rc_map_clear(&state.row_of_site);
    return rc_step_times_close(&state.reader, error);
}

void rc_statistics_clear(rc_statistics *statistics)
{
    free(statistics->rows.items);
    rc_map_clear(&statistics->row_of);
    *statistics = (rc_statistics){0};
}
