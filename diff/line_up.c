/* A resumed run starts with tensors that it has loaded, and that a step of the other run left behind. The
 * search reads every step of that run, so it is made only for loaded tensors that the other did not start
 * with. Without kernels there are only roll-ups, which show a resume that lost nothing. */
#include "diff/line_up.h"

#include "base/table.h"
#include "diff/actions.h"
#include "diff/frameworks/operators.h"
#include "diff/frameworks/pytorch.h"
#include "trace/view.h"

#define NOT_FOUND UINT64_MAX

typedef struct trainer {
    rc_run *run;
    uint32_t process;
    uint64_t steps;
    rc_step first;
} trainer;

static bool find_trainer(rc_run *run, trainer *found)
{
    *found = (trainer){.run = run};
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        if (rc_run_part_of(run, i)->first_step)
            return false;
        if (process->steps && (!found->steps || rc_process_rank(process) <
                                                    rc_process_rank(rc_run_process(run, found->process))))
            *found = (trainer){run, i, process->steps, rc_run_step(run, i, 0)};
    }
    return found->steps;
}

/* Goes back from a tensor of the first step's state, past that step's updates of it. */
static const rc_operand *before_updates(rc_run *run, const rc_operand *read, bool *is_loaded)
{
    for (*is_loaded = true; read->writer_count && !rc_run_is_damaged(run);) {
        rc_ref write = read->writers[read->writer_count - 1];
        rc_node node = rc_run_follow(run, &write);
        const rc_operand *earlier = NULL;
        for (uint32_t i = 0; node.site->phase != RC_PHASE_OTHER && i < node.site->read_count; i++)
            if (node.event->operands[i].buffer == read->buffer &&
                node.event->operands[i].offset == read->offset)
                earlier = &node.event->operands[i];
        if (!earlier) {
            *is_loaded = node.site->kind == RC_IMPORT || rc_operator_copies(node.site);
            break;
        }
        read = earlier;
    }
    return read;
}

static void list_starting_values(const trainer *of, rc_map *all, rc_map *loaded)
{
    rc_node state = rc_run_node(of->run, of->process, of->first.event);
    for (uint32_t i = 0; i < state.site->read_count; i++) {
        bool is_loaded;
        const rc_operand *start = before_updates(of->run, &state.event->operands[i], &is_loaded);
        if (start->sight != RC_SEEN || !state.site->slots[i].rank ||
            !rc_dtype_is_float(state.site->slots[i].dtype))
            continue;
        rc_map_add(all, start->digest);
        if (is_loaded)
            rc_map_add(loaded, start->digest);
    }
}

/* The first step that leaves the most of them: a weight may stay as it is for several. */
static uint64_t find_step_that_left(const trainer *of, const rc_map *values)
{
    uint64_t best = NOT_FOUND, most = 0;
    for (uint64_t step = 0; step < of->steps && most < values->count && !rc_run_is_damaged(of->run); step++) {
        rc_node state = rc_run_node(of->run, of->process, rc_run_step(of->run, of->process, step).event);
        rc_map found = {0};
        for (uint32_t i = 0; i < state.site->read_count; i++)
            if (state.event->operands[i].sight == RC_SEEN &&
                rc_map_find(values, state.event->operands[i].digest))
                rc_map_add(&found, state.event->operands[i].digest);
        best = found.count > most ? step : best;
        most = found.count > most ? found.count : most;
        rc_map_clear(&found);
        rc_run_trim(of->run);
    }
    return best;
}

static uint64_t by_starting_values(const trainer *resumed, const trainer *whole)
{
    rc_map all[2] = {0}, loaded[2] = {0}, sought = {0};
    list_starting_values(resumed, &all[0], &loaded[0]);
    list_starting_values(whole, &all[1], &loaded[1]);
    for (size_t i = 0; i < loaded[0].capacity; i++)
        if (loaded[0].entries[i].used && !rc_map_find(&all[1], loaded[0].entries[i].key))
            rc_map_add(&sought, loaded[0].entries[i].key);
    uint64_t saved = find_step_that_left(whole, &sought), next = saved + 1;
    for (int i = 0; i < 2; i++) {
        rc_map_clear(&all[i]);
        rc_map_clear(&loaded[i]);
    }
    rc_map_clear(&sought);
    if (saved == NOT_FOUND)
        return NOT_FOUND;
    /* Other optimizers may step before this one's turn comes again. */
    while (next < whole->steps && !rc_run_is_damaged(whole->run) &&
           rc_run_step(whole->run, whole->process, next).signature != resumed->first.signature)
        next++;
    return next;
}

static uint64_t by_first_state(const trainer *resumed, const trainer *whole)
{
    if (!rc_actions_last(resumed->run, resumed->process, resumed->first.event, RC_ACTION_RESTORED, NULL).site)
        return NOT_FOUND;
    for (uint64_t step = 1; step < whole->steps && !rc_run_is_damaged(whole->run); step++) {
        if (rc_run_step(whole->run, whole->process, step).state == resumed->first.state)
            return step;
        rc_run_trim(whole->run);
    }
    return NOT_FOUND;
}

int rc_line_up(rc_run *const runs[2])
{
    trainer both[2];
    if (!find_trainer(runs[0], &both[0]) || !find_trainer(runs[1], &both[1]) ||
        both[0].first.state == both[1].first.state)
        return -1;
    for (int side = 0; side < 2; side++) {
        bool has_kernels = both[side].first.kernels && both[!side].first.kernels;
        uint64_t first = has_kernels ? by_starting_values(&both[side], &both[!side]) : NOT_FOUND;
        if (first == NOT_FOUND &&
            !(has_kernels && !rc_run_part_of(runs[!side], both[!side].process)->windowed))
            first = by_first_state(&both[side], &both[!side]);
        if (first != NOT_FOUND) {
            rc_run_shift_steps(runs[side], first);
            return side;
        }
    }
    return -1;
}
