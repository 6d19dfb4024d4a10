#include "diff/non_finite/maker.h"

#include "diff/non_finite/carriers.h"
#include "trace/infinities.h"

enum {
    HOP_LIMIT = 4 /* between processes, so that two which feed each other are not followed for ever */
};

/* An operand that holds what reached the outcome. */
typedef struct lead {
    rc_ref at;
    bool is_nan;
    bool is_guess; /* it has no sketch, and neither has the read that led to it */
    const rc_site *turned_nan;
} lead;

/* The leads in one process. */
typedef struct sweep {
    uint32_t process, hops;
    uint64_t step;       /* in which the training got what a data loader's worker made */
    RC_ARRAY(lead) heap; /* the latest event first */
} sweep;

typedef struct search {
    rc_run *run;
    rc_carriers carriers;
    RC_ARRAY(sweep) sweeps;
    size_t current;
    rc_maker best;
    uint64_t best_order[4];
    bool found;
} search;

/* Equal leads come out one after the other. */
static int compare_leads(const lead *a, const lead *b)
{
    int order = RC_ORDER(a->at.event, b->at.event);
    order = order ? order : RC_ORDER(a->at.operand, b->at.operand);
    order = order ? order : RC_ORDER(a->is_nan, b->is_nan);
    return order ? order : RC_ORDER(b->is_guess, a->is_guess);
}

static void push(sweep *into, lead new)
{
    RC_PUSH(&into->heap, new);
    lead *heap = into->heap.items;
    size_t at = into->heap.count - 1;
    for (; at && compare_leads(&new, &heap[(at - 1) / 2]) > 0; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = new;
}

static lead pop(sweep *from)
{
    lead *heap = from->heap.items, first = heap[0], last = heap[--from->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < from->heap.count; at = child) {
        child += child + 1 < from->heap.count && compare_leads(&heap[child + 1], &heap[child]) > 0;
        if (compare_leads(&heap[child], &last) <= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static uint64_t step_of(const search *state, rc_ref at)
{
    return rc_process_is_loader(rc_run_process(state->run, at.process))
               ? state->sweeps.items[state->current].step
               : rc_run_node(state->run, at.process, at.event).event->step;
}

static void follow(search *state, rc_ref from, lead new)
{
    uint32_t hops = state->sweeps.items[state->current].hops + 1;
    if (new.at.process == from.process) {
        if (new.at.event < from.event)
            push(&state->sweeps.items[state->current], new);
        return;
    }
    size_t i = state->current + 1;
    while (i < state->sweeps.count && state->sweeps.items[i].process != new.at.process)
        i++;
    if (i == state->sweeps.count && hops <= HOP_LIMIT) {
        sweep further = {.process = new.at.process, .hops = hops, .step = step_of(state, from)};
        RC_PUSH(&state->sweeps, further);
    }
    if (i < state->sweeps.count)
        push(&state->sweeps.items[i], new);
}

/* A `weak` one counts only if there is no other. Within a step, another process came before its reader. */
static void propose(search *state, const lead *from, rc_making making, uint32_t input, uint64_t step,
                    bool weak)
{
    uint64_t order[] = {weak, step, HOP_LIMIT - state->sweeps.items[state->current].hops, from->at.event};
    size_t i = 0;
    while (i + 1 < RC_COUNT(order) && order[i] == state->best_order[i])
        i++;
    if (from->is_guess || (state->found && order[i] >= state->best_order[i]))
        return;
    state->found = true;
    state->best = (rc_maker){from->at, input, making, from->is_nan, step, from->turned_nan};
    memcpy(state->best_order, order, sizeof order);
}

static void follow_all(search *state, const lead *from, const rc_ref_list *writes, lead like)
{
    for (size_t i = 0; i < writes->count; i++) {
        like.at = writes->items[i];
        follow(state, from->at, like);
    }
}

/* Follows the inputs that hold a NaN. True if there is one, so that the kernel only passed it on. */
static bool passes_nan_on(search *state, const lead *from, uint64_t step)
{
    rc_carriers *found = &state->carriers;
    rc_carriers_find(found, from->at, true);
    follow_all(state, from, &found->writes, (lead){.is_nan = true});
    if (found->outside.exists)
        propose(state, from, RC_MADE_OUTSIDE, found->outside.input, step, false);
    if (found->unrecorded.exists)
        propose(state, from, RC_MADE_UNRECORDED, found->unrecorded.input, found->unrecorded_step, false);
    return found->writes.count || found->outside.exists || found->unrecorded.exists;
}

/* For a kernel none of whose inputs is known to have held it. */
static void propose_maker(search *state, const lead *from, uint64_t step, bool weak)
{
    const rc_carriers *found = &state->carriers;
    if (found->leftovers.exists)
        propose(state, from, RC_MADE_FROM_LEFTOVERS, found->leftovers.input, step, weak);
    else if (found->unmeasured.exists)
        propose(state, from, RC_MADE_FROM_UNMEASURED, found->unmeasured.input, step, weak);
    else
        propose(state, from, RC_MADE_FROM_FINITE, 0, step, weak);
}

static void visit(search *state, const lead *from)
{
    rc_carriers *found = &state->carriers;
    rc_ref at = from->at;
    uint64_t step = step_of(state, at);
    if (from->is_nan && passes_nan_on(state, from, step))
        return;
    rc_input leftover_nan = from->is_nan ? found->leftovers : (rc_input){0};
    rc_carriers_find(found, at, false);
    found->leftovers = leftover_nan.exists ? leftover_nan : found->leftovers;
    rc_node node = rc_run_follow(state->run, &at);
    bool is_kernel = at.operand >= node.site->read_count;
    const rc_site *turned_nan = from->is_nan ? node.site : from->turned_nan;
    follow_all(state, from, &found->writes, (lead){.turned_nan = turned_nan});
    if (found->unrecorded.exists && !from->is_nan)
        propose(state, from, RC_MADE_UNRECORDED, found->unrecorded.input, found->unrecorded_step, false);
    if (!found->first.exists)
        follow_all(state, from, &found->guesses, (lead){.is_nan = from->is_nan, .is_guess = true});
    if (!is_kernel)
        return;
    if (found->first.exists &&
        (from->is_nan || rc_infinity_is_reduced(node.site, found->first.input, at.operand)))
        propose(state, from, RC_MADE_FROM_INFINITY, found->first.input, step, false);
    else if (found->outside.exists)
        propose(state, from, RC_MADE_OUTSIDE, found->outside.input, step, true);
    else if (!found->first.exists)
        propose_maker(state, from, step,
                      !from->is_nan && rc_infinity_is_asked_for(node.site, node.event, at.operand));
}

bool rc_maker_find(rc_run *run, rc_ref outcome, bool is_nan, rc_maker *maker)
{
    search state = {.run = run, .carriers = {.run = run}};
    RC_PUSH(&state.sweeps, (sweep){.process = outcome.process});
    push(state.sweeps.items, (lead){.at = outcome, .is_nan = is_nan});
    for (; state.current < state.sweeps.count; state.current++) {
        lead last = {.at.event = UINT64_MAX};
        while (state.sweeps.items[state.current].heap.count && !rc_run_is_damaged(run)) {
            lead next = pop(&state.sweeps.items[state.current]);
            if (compare_leads(&next, &last) != 0)
                visit(&state, &next);
            last = next;
            rc_run_trim(run);
        }
        free(state.sweeps.items[state.current].heap.items);
    }
    free(state.sweeps.items);
    rc_carriers_clear(&state.carriers);
    *maker = state.best;
    return state.found;
}
