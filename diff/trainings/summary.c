#include "diff/trainings/summary.h"

#include "diff/frameworks/pytorch.h"
#include "store/state_slot.h"

static uint64_t count_parameters(const rc_site *state)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < state->slot_count; i++) {
        uint64_t count = rc_state_slot_read(&state->slots[i]).role == RC_STATE_PARAMETER;
        for (uint32_t d = 0; d < state->slots[i].rank; d++)
            count *= (uint64_t)state->slots[i].sizes[d];
        total += count;
    }
    return total;
}

/* Goes on from `*next` up to the first step, which ends at the event `last`. */
static void read_actions(rc_run *run, rc_training_summary *training, uint64_t last, uint64_t *next)
{
    uint32_t process = training->span.process;
    for (; *next < rc_run_process(run, process)->actions && !rc_run_is_damaged(run); ++*next) {
        rc_action action = rc_run_action(run, process, *next);
        const rc_site *site = rc_run_site(run, action.site);
        rc_run_trim(run);
        if (action.event > last)
            return;
        if (action.event < training->span.start.events)
            continue;
        training->is_resumed |=
            !strcmp(site->name, RC_ACTION_RESTORED) && !strcmp(site->variant, "optimizer");
        if (strcmp(site->name, RC_ACTION_SETTINGS) == 0) {
            training->optimizer = site->variant;
            training->settings = site->arguments;
            training->first_step = site;
        }
    }
}

rc_training_summaries rc_trainings_summarise(rc_run *run)
{
    rc_training_spans spans = rc_run_list_trainings(run);
    rc_training_summaries all = {0};
    uint64_t next_action = 0;
    for (size_t i = 0; i < spans.count; i++) {
        rc_training_span span = spans.items[i];
        rc_step first = rc_run_step(run, span.process, span.start.steps);
        const rc_site *state = rc_run_site(run, first.site);
        rc_training_summary training = {span, count_parameters(state), state->name, .settings = ""};
        next_action = i && span.process == spans.items[i - 1].process ? next_action : 0;
        read_actions(run, &training, first.event, &next_action);
        RC_PUSH(&all, training);
    }
    free(spans.items);
    return all;
}
