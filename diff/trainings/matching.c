/* A retraining that has gone wrong shares no result with its trial, and may share many with the first trial,
 * which had the same generator state. So settings count before values. Each trial gets a list of distances
 * from the single training, and the first on which two trials differ decides between them. */
#include "diff/trainings/matching.h"

#include "base/table.h"
#include "base/words.h"
#include "diff/frameworks/operators.h"
#include "diff/trainings/summary.h"
#include "trace/hash.h"

#include <inttypes.h>

enum {
    SEARCHED_EVENTS = 1 << 14 /* before a training's first step, and before its end */
};

enum {
    UNEQUAL,        /* some step is */
    OTHER_SETTINGS, /* of the optimizer */
    OTHER_MODEL,    /* by the shapes of its parameters */
    OTHER_NUMBERS,  /* given to the kernels of the first step, such as a dropout rate */
    OTHER_LENGTH,
    OTHER_SEED,
    OTHER_DATA, /* as in another fold */
    OTHER_SHAPES,
    OTHER_EVALUATION,
    STEPS_APART, /* after those that are equal */
    DISTANCES
};

typedef struct traits {
    rc_map numbers, shapes, digests, last_digests;
    uint64_t other_data, seed;
} traits;

static bool is_of_the_model(const rc_site *site)
{
    return site->phase == RC_PHASE_FORWARD || site->phase == RC_PHASE_BACKWARD;
}

static uint64_t numbers_of(rc_node node)
{
    uint64_t key = rc_hash_mix_string(0, node.site->name);
    for (uint32_t i = 0; i < node.site->scalar_count; i++)
        key = node.site->scalars[i].type == RC_SCALAR_REAL ? rc_hash_mix(key, node.event->scalars[i]) : key;
    return key;
}

static bool is_known(const rc_operand *operand, const traits *single)
{
    return operand->sight != RC_SEEN || rc_map_find(&single->digests, operand->digest);
}

/* After a draw with another result, anything may differ for that reason alone. `single` is NULL for itself.
 */
static void read_first_step(rc_run *run, const rc_training_span *span, const traits *single, traits *own)
{
    uint64_t end = rc_run_step(run, span->process, span->start.steps).event;
    bool has_strayed = false;
    for (uint64_t i = end - span->start.events > SEARCHED_EVENTS ? end - SEARCHED_EVENTS : span->start.events;
         i < end && !rc_run_is_damaged(run); i++, rc_run_trim(run)) {
        rc_node node = rc_run_node(run, span->process, i);
        if (node.site->kind != RC_KERNEL)
            continue;
        own->seed = node.event->drew && !(node.site->flags & RC_OPERATOR_OWN_GENERATOR)
                        ? node.event->draw.seed
                        : own->seed;
        if (is_of_the_model(node.site)) {
            rc_map_add(&own->numbers, numbers_of(node));
            rc_map_add(&own->shapes, rc_operator_sizes(node.site));
        }
        for (uint32_t j = 0; j < node.site->slot_count; j++) {
            const rc_operand *operand = &node.event->operands[j];
            bool differs = single && !is_known(operand, single);
            has_strayed |= differs && node.event->drew;
            own->other_data |= differs && !has_strayed;
            if (!single)
                rc_map_add(&own->digests, operand->digest);
        }
    }
}

static void read_evaluation(rc_run *run, const rc_training_span *span, traits *own)
{
    uint64_t first = rc_run_step(run, span->process, span->start.steps + span->steps - 1).event + 1;
    for (uint64_t i = first; i < span->end_event && i - first < SEARCHED_EVENTS && !rc_run_is_damaged(run);
         i++) {
        rc_node node = rc_run_node(run, span->process, i);
        for (uint32_t j = 0; node.site->kind == RC_KERNEL && j < node.site->read_count; j++)
            rc_map_add(&own->last_digests, node.event->operands[j].digest);
        rc_run_trim(run);
    }
}

static void clear(traits *own)
{
    rc_map_clear(&own->numbers);
    rc_map_clear(&own->shapes);
    rc_map_clear(&own->digests);
    rc_map_clear(&own->last_digests);
}

static uint64_t count_lacking(const rc_map *from, const rc_map *in)
{
    uint64_t count = 0;
    for (size_t i = 0; i < from->capacity; i++)
        count += from->entries[i].used && !rc_map_find(in, from->entries[i].key);
    return count;
}

typedef struct search {
    rc_run *single, *sweep;
    const rc_training_summary *wanted;
    traits traits;
} search;

static uint64_t count_equal_steps(const search *state, const rc_training_span *span)
{
    const rc_training_span *wanted = &state->wanted->span;
    uint64_t count = 0;
    for (; count < span->steps && count < wanted->steps && !rc_run_is_damaged(state->single) &&
           rc_run_step(state->single, wanted->process, count).state ==
               rc_run_step(state->sweep, span->process, span->start.steps + count).state;
         count++) {
        rc_run_trim(state->single);
        rc_run_trim(state->sweep);
    }
    return count;
}

static void measure(const search *state, const rc_training_summary *trial, uint64_t distances[DISTANCES])
{
    const rc_training_summary *wanted = state->wanted;
    const traits *single = &state->traits;
    traits own = {0};
    read_first_step(state->sweep, &trial->span, single, &own);
    read_evaluation(state->sweep, &trial->span, &own);
    distances[STEPS_APART] = wanted->span.steps - count_equal_steps(state, &trial->span);
    distances[OTHER_LENGTH] = trial->span.steps != wanted->span.steps;
    distances[UNEQUAL] = distances[STEPS_APART] || distances[OTHER_LENGTH];
    distances[OTHER_SETTINGS] =
        strcmp(trial->optimizer, wanted->optimizer) != 0 || strcmp(trial->settings, wanted->settings) != 0;
    distances[OTHER_MODEL] =
        rc_run_step(state->sweep, trial->span.process, trial->span.start.steps).signature !=
        rc_run_step(state->single, wanted->span.process, 0).signature;
    distances[OTHER_NUMBERS] =
        count_lacking(&own.numbers, &single->numbers) + count_lacking(&single->numbers, &own.numbers);
    distances[OTHER_SEED] = own.seed != single->seed;
    distances[OTHER_DATA] = own.other_data;
    distances[OTHER_SHAPES] = count_lacking(&own.shapes, &single->shapes) > 0;
    distances[OTHER_EVALUATION] = count_lacking(&single->last_digests, &own.last_digests);
    clear(&own);
}

/* Returns how many trials are the nearest, of which `*best` is the first. */
static size_t find_nearest(search *state, const rc_training_summaries *trials, size_t *best,
                           uint64_t least[DISTANCES])
{
    size_t ties = 0;
    read_first_step(state->single, &state->wanted->span, NULL, &state->traits);
    read_evaluation(state->single, &state->wanted->span, &state->traits);
    for (size_t i = 0; i < trials->count; i++) {
        uint64_t distances[DISTANCES];
        measure(state, &trials->items[i], distances);
        int order = i ? 0 : -1;
        for (int d = 0; d < DISTANCES && !order; d++)
            order = RC_ORDER(distances[d], least[d]);
        ties = order < 0 ? 1 : ties + !order;
        if (order < 0) {
            memcpy(least, distances, sizeof distances);
            *best = i;
        }
    }
    clear(&state->traits);
    return ties;
}

/* Not so a program that stops and resumes, or one whose phases each have their own code. */
static bool is_sweep(const rc_training_summaries *trials, const rc_training_summary *single)
{
    rc_map lines = {0};
    uint64_t steps = 0;
    bool repeats = false, resumes = false;
    for (size_t i = 0; i < trials->count; i++) {
        const rc_training_summary *trial = &trials->items[i];
        repeats |= trial->first_step && !rc_map_add(&lines, trial->first_step->line_key);
        /* Accelerate restores every optimizer, in order to move it. */
        resumes |= trial->is_resumed && !trials->items[0].is_resumed;
        steps += trial->span.steps;
    }
    rc_map_clear(&lines);
    return repeats && !resumes && steps != single->span.steps;
}

static bool match(search state, const rc_training_summaries *trials, char **sentence, rc_error *error)
{
    size_t best = 0;
    uint64_t least[DISTANCES] = {0};
    size_t ties = find_nearest(&state, trials, &best, least);
    const char *single = rc_run_path(state.single), *sweep = rc_run_path(state.sweep);
    if (ties > 1 && least[UNEQUAL]) {
        *sentence = rc_string_format("%s holds %zu trainings, and %zu of them are equally like %s, so it is "
                                     "compared as a whole. Name one, "
                                     "as in %s@%zu. `reprocheck show` lists them.",
                                     sweep, trials->count, ties, single, sweep, best + 1);
        return true;
    }
    bool is_alike = !least[OTHER_SETTINGS] && !least[OTHER_MODEL] && !least[OTHER_NUMBERS];
    *sentence = rc_string_format("%s holds %zu trainings. Only number %zu is compared: %s %s.", sweep,
                                 trials->count, best + 1,
                                 !least[UNEQUAL] ? "it has the weights of"
                                 : is_alike      ? "it has the settings of"
                                                 : "it is the nearest, though none has all the settings of",
                                 single);
    return rc_run_pick_training(state.sweep, best + 1, error);
}

bool rc_trainings_match(rc_run *const runs[2], char **sentence, rc_error *error)
{
    rc_training_spans spans[2] = {rc_run_list_trainings(runs[0]), rc_run_list_trainings(runs[1])};
    int side = spans[1].count > 1;
    free(spans[0].items);
    free(spans[1].items);
    *sentence = NULL;
    if (spans[!side].count != 1 || spans[side].count < 2)
        return true;
    rc_training_summaries single = rc_trainings_summarise(runs[!side]),
                          trials = rc_trainings_summarise(runs[side]);
    bool good = !single.count || !is_sweep(&trials, single.items) ||
                match((search){runs[!side], runs[side], .wanted = single.items}, &trials, sentence, error);
    free(single.items);
    free(trials.items);
    return good;
}
