/* Finds kernels whose results differ, for runs whose outcomes do not: differences that die out.
 *
 * Steps whose results roll up alike are skipped unread. In the others, results pair by operator and line. */
#include "diff/verdict/series.h"
#include "trace/hash.h"

enum {
    PAIRED_AT_ONCE = 1 << 16, /* events of each run that are paired at once */
    NOTE_BUDGET = 1 << 20,    /* events to read for the sake of a note */
    MISMATCH_LIMIT = 1 << 12  /* under --all; each starts a walk, and after an origin most results differ */
};

typedef struct search {
    rc_differ *differ;
    const rc_process_pair *process_pair;
    uint64_t budget;
    size_t mismatches_before;
} search;

/* The events of each side, `end` excluded. */
typedef struct stretch {
    uint64_t first[2], end[2];
} stretch;

static bool is_done(const search *state)
{
    size_t found = state->differ->mismatches.count - state->mismatches_before;
    return !state->budget || found >= (state->differ->exhaustive ? MISMATCH_LIMIT : 1) ||
           rc_differ_is_damaged(state->differ);
}

static void sample_results(const search *state, int side, uint64_t index, rc_samples *samples)
{
    rc_node node = rc_run_node(state->differ->runs[side], state->process_pair->process[side], index);
    const rc_site *site = node.site;
    for (uint32_t i = site->read_count; site->kind == RC_KERNEL && i < site->slot_count; i++) {
        const rc_operand *result = &node.event->operands[i];
        if (result->sight == RC_SEEN && !(site->slots[i].flags & RC_TENSOR_SECONDARY))
            RC_PUSH(samples, (rc_sample){.key = rc_hash_mix(rc_site_key(site), i - site->read_count),
                                         .digest = result->digest,
                                         .step = rc_process_pairs_step(state->differ, side, node.process,
                                                                       node.event->step),
                                         .at = {index, node.process, i},
                                         .thread = node.event->thread});
    }
}

static void add_mismatch(void *context, const rc_sample *a, const rc_sample *b)
{
    rc_differ *differ = context;
    RC_PUSH(&differ->mismatches, (rc_mismatch){{{a->at, b->at}}, a->step, false});
}

static void compare_place(void *context, const rc_series *series)
{
    const search *state = context;
    rc_series_first_conflict(series, add_mismatch, state->differ);
}

static void compare_stretch(search *state, stretch left)
{
    while (left.first[0] < left.end[0] && left.first[1] < left.end[1] && !is_done(state)) {
        rc_samples samples[2] = {0};
        RC_EACH_SIDE (side) {
            for (int i = 0; i < PAIRED_AT_ONCE && left.first[side] < left.end[side]; i++) {
                sample_results(state, side, left.first[side]++, &samples[side]);
                state->budget -= state->budget > 0;
            }
        }
        rc_series_each(samples, compare_place, state);
        free(samples[0].items);
        free(samples[1].items);
        rc_differ_trim(state->differ);
    }
}

/* One side's progress through the steps that both runs have. */
typedef struct cursor {
    uint64_t next_step, next_event, results_so_far;
} cursor;

/* Takes the events up to the end of the next such step, or all the rest. Returns the sum of their results. */
static uint64_t take_step(const search *state, int side, cursor *at, stretch *taken, bool *is_last)
{
    rc_run *run = state->differ->runs[side];
    uint32_t process = state->process_pair->process[side];
    const rc_process *manifest = rc_run_process(run, process);
    uint64_t before = at->results_so_far, first_step = rc_run_part_of(run, process)->first_step;
    taken->first[side] = at->next_event;
    while (at->next_step < manifest->steps && !rc_run_is_damaged(run)) {
        uint64_t number = first_step + at->next_step;
        rc_step step = rc_run_step(run, process, at->next_step++);
        at->results_so_far += step.results;
        at->next_event = taken->end[side] = step.event < manifest->events ? step.event + 1 : manifest->events;
        if (number < state->differ->finding->first_step) {
            taken->first[side] = at->next_event;
            before = at->results_so_far;
        } else if (rc_process_pairs_step(state->differ, side, process, number + 1) >
                   rc_process_pairs_step(state->differ, side, process, number)) {
            return at->results_so_far - before;
        }
    }
    *is_last = true;
    taken->end[side] = manifest->events;
    return manifest->results - before;
}

void rc_results_compare(rc_differ *differ, bool thoroughly)
{
    search state = {differ, NULL, thoroughly ? UINT64_MAX : NOTE_BUDGET, differ->mismatches.count};
    for (size_t i = 0; i < differ->process_pairs.count; i++) {
        state.process_pair = &differ->process_pairs.items[i];
        cursor at[2] = {0};
        RC_EACH_SIDE (side)
            at[side].next_event = rc_run_first_event(differ->runs[side], state.process_pair->process[side]);
        bool is_last =
            !thoroughly && rc_run_process(differ->runs[0], state.process_pair->process[0])->results ==
                               rc_run_process(differ->runs[1], state.process_pair->process[1])->results;
        while (!is_last && !is_done(&state)) {
            stretch step;
            uint64_t a = take_step(&state, 0, &at[0], &step, &is_last);
            uint64_t b = take_step(&state, 1, &at[1], &step, &is_last);
            if (a != b && differ->window.from < differ->window.to)
                compare_stretch(&state, step);
        }
    }
}
