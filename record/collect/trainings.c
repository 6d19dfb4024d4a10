#include "record/collect/flow_inside.h"

#include "store/state_slot.h"

enum {
    TRAINING_LIMIT =
        10000 /* the manifest is written again in every commit; the last holds all further ones */
};

void rc_trainings_begin_event(rc_flow *flow)
{
    rc_training_finder *finder = &flow->trainings;
    const rc_process *process = flow->manifest;
    if (!finder->is_busy && !finder->has_evaluated)
        return;
    rc_training now = {process->steps,
                       process->events,
                       process->kernels,
                       process->outlined,
                       process->results,
                       flow->step.kernels,
                       .step_results = flow->step.results};
    if (finder->is_busy)
        finder->quiet = now;
    if (finder->has_evaluated)
        finder->rested = now;
    finder->has_evaluated = false;
}

static bool goes_on(const rc_history *history)
{
    return history->next_step && history->derives_from && !history->redrawn;
}

static uint64_t keep_start(rc_training_finder *finder, const rc_training *start)
{
    if (!finder->starts.count || finder->starts.items[finder->starts.count - 1].events != start->events)
        RC_PUSH(&finder->starts, *start);
    return finder->starts.count - 1;
}

void rc_trainings_use_parameter(rc_flow *flow, rc_history *history)
{
    if (goes_on(history) || history->fresh.steps == flow->manifest->steps + 1)
        return;
    history->fresh.steps = flow->manifest->steps + 1;
    history->fresh.start = keep_start(&flow->trainings, &flow->trainings.quiet);
}

void rc_trainings_touch(rc_flow *flow, rc_history *history, bool writes)
{
    uint64_t steps = flow->manifest->steps;
    /* Once it has been used for training, a write is an update. */
    if (!steps || goes_on(history) ||
        (history->set_up.steps == steps + 1 && (!writes || history->fresh.steps == steps + 1)))
        return;
    history->set_up.steps = steps + 1;
    history->set_up.start = keep_start(&flow->trainings, &flow->trainings.rested);
}

void rc_trainings_read_back(rc_flow *flow, const rc_known_site *known, const rc_history *history)
{
    rc_training_finder *finder = &flow->trainings;
    if (!flow->manifest->steps)
        rc_map_add(&finder->opening_reads, known->key);
    else if (known->site->phase != RC_PHASE_FORWARD)
        finder->has_evaluated |= history->evaluated || !rc_map_find(&finder->opening_reads, known->key);
}

uint64_t rc_trainings_step_of_weight(const rc_flow *flow, const rc_history *history, uint64_t otherwise)
{
    const rc_process *process = flow->manifest;
    uint64_t first = rc_writer_part(flow->writer)->first_step;
    if (history->derives_from || otherwise <= first)
        return otherwise;
    uint64_t boundary = otherwise == rc_flow_step(flow) ? flow->trainings.rested.events : 0;
    for (size_t i = process->trainings.count; i-- && first + process->trainings.items[i].steps >= otherwise;)
        if (first + process->trainings.items[i].steps == otherwise)
            boundary = process->trainings.items[i].events;
    return otherwise - (history->written_at < boundary);
}

/* The later of the two signs. An index is past the end if no parameter has that sign. */
static rc_training choose_start(const rc_training_finder *finder, uint64_t used, uint64_t set_up)
{
    rc_training start = used < finder->starts.count ? finder->starts.items[used] : finder->quiet;
    return set_up < finder->starts.count && finder->starts.items[set_up].events > start.events
               ? finder->starts.items[set_up]
               : start;
}

static bool keep_first(rc_non_finite_outcome *kept, rc_non_finite_outcome outcome)
{
    bool is_first = rc_non_finite_outcome_exists(&outcome) &&
                    (!rc_non_finite_outcome_exists(kept) || outcome.step < kept->step);
    *kept = is_first ? outcome : *kept;
    return is_first;
}

static rc_process *manifest(rc_flow *flow)
{
    return rc_writer_process(flow->writer, flow->process);
}

/* Of a step as the run counts them. There has to be one. */
static rc_training *training_of(rc_flow *flow, uint64_t step)
{
    rc_process *process = manifest(flow);
    rc_training *found = &process->trainings.items[process->trainings.count - 1];
    while (found > process->trainings.items && found->steps > step - rc_writer_part(flow->writer)->first_step)
        found--;
    return found;
}

bool rc_trainings_is_late(const rc_flow *flow, const rc_history *history)
{
    return history->derives_from && flow->manifest->trainings.count > 1 &&
           history->derives_from - 1 - rc_writer_part(flow->writer)->first_step <
               flow->manifest->trainings.items[flow->manifest->trainings.count - 1].steps;
}

static void merge_since(rc_flow *flow, uint64_t step)
{
    rc_process *process = manifest(flow);
    for (rc_training *kept = training_of(flow, step);
         kept < &process->trainings.items[process->trainings.count - 1];)
        keep_first(&kept->non_finite, process->trainings.items[--process->trainings.count].non_finite);
}

static void settle_unowned(rc_flow *flow)
{
    if (flow->manifest->trainings.count)
        keep_first(&training_of(flow, UINT64_MAX)->non_finite, flow->trainings.unowned);
    flow->trainings.unowned = (rc_non_finite_outcome){0};
}

/* A model that is set up again in place may keep its biases, so its matrices decide if it has any. */
void rc_trainings_add_step(rc_flow *flow, const rc_site *site, const rc_event *event)
{
    rc_training_finder *finder = &flow->trainings;
    uint64_t last_stepped[2] = {UINT64_MAX, UINT64_MAX}, start = UINT64_MAX, set_up = UINT64_MAX;
    bool has_matrix = false;
    for (uint32_t i = 0; i < event->operand_count; i++) {
        const rc_history *history = rc_history_of(flow, event->operands[i].buffer);
        bool is_matrix = site->slots[i].rank > 1;
        if (rc_state_slot_read(&site->slots[i]).role != RC_STATE_PARAMETER)
            continue;
        has_matrix |= is_matrix;
        if (goes_on(history) && history->next_step - 1 < last_stepped[is_matrix])
            last_stepped[is_matrix] = history->next_step - 1;
        if (history->fresh.steps == flow->manifest->steps + 1 && history->fresh.start < start)
            start = history->fresh.start;
        if (history->set_up.steps == flow->manifest->steps + 1 && history->set_up.start < set_up)
            set_up = history->set_up.start;
    }
    size_t count = flow->manifest->trainings.count;
    if (!count)
        RC_PUSH(&manifest(flow)->trainings, (rc_training){0});
    else if (last_stepped[has_matrix] != UINT64_MAX)
        merge_since(flow, last_stepped[has_matrix]);
    else if (count < TRAINING_LIMIT && event->operand_count && event->operands[0].buffer)
        RC_PUSH(&manifest(flow)->trainings, choose_start(finder, start, set_up));
    settle_unowned(flow);
    finder->starts.count = 0;
}

bool rc_trainings_add_non_finite(rc_flow *flow, rc_non_finite_outcome outcome, uint64_t derives_from)
{
    bool has_owner = derives_from && flow->manifest->trainings.count;
    return keep_first(has_owner ? &training_of(flow, derives_from - 1)->non_finite : &flow->trainings.unowned,
                      outcome);
}

void rc_trainings_end(rc_flow *flow)
{
    settle_unowned(flow);
    free(flow->trainings.starts.items);
    rc_map_clear(&flow->trainings.opening_reads);
}
