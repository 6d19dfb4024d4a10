/* Each chosen step is read twice: for its modules' names, then for its results. Those are summed by module,
 * operator and line, so memory does not grow with a step's length. */
#include "diff/charts/spread.h"

#include "diff/describe.h"
#include "diff/verdict/state_fingerprints.h"
#include "store/state_fingerprint.h"
#include "store/state_slot.h"
#include "trace/hash.h"
#include "trace/view.h"

typedef struct tally {
    const rc_site *site;
    uint64_t counts[2], sums[2], firsts[2];
    bool unseen;
} tally;

typedef struct survey {
    const rc_differ *differ;
    const rc_process_pair *process_pair;
    rc_spread *spread;
    rc_rows rows, kernel_rows;
    bool has_modules;
    RC_ARRAY(tally) tallies; /* of the current step */
    rc_map by_result;        /* 1 + the index in `tallies` */
} survey;

/* One step of both runs. */
typedef struct stretch {
    uint64_t first[2], end[2]; /* events */
    bool has_kernels, has_state;
    rc_step steps[2];
} stretch;

static rc_name whole(const char *text)
{
    return (rc_name){text, strlen(text)};
}

static rc_name name_of_kernel(const rc_site *site, bool by_kernel)
{
    static const char *const outside[RC_PHASE_COUNT] = {
        "(outside modules)", "(data loading)", "(outside modules)", "(outside modules)", "(optimizer)"};
    return whole(by_kernel ? site->name : *site->module ? site->module : outside[site->phase]);
}

/* "exp_avg of blocks.0.up.weight" belongs to "blocks.0.up". */
static rc_name name_of_state(const rc_slot *slot)
{
    const char *weight = rc_state_slot_read(slot).weight, *dot = strrchr(weight, '.');
    return dot ? (rc_name){weight, (size_t)(dot - weight)} : whole(weight);
}

static rc_lane lane_of(const rc_site *site)
{
    return site->phase == RC_PHASE_BACKWARD    ? RC_LANE_BACKWARD
           : site->phase == RC_PHASE_OPTIMIZER ? RC_LANE_UPDATE
                                               : RC_LANE_FORWARD;
}

/* How many of a process's own steps come before the shared step `step`. One more than it has, if none does.
 */
static uint64_t steps_before(const survey *state, int side, uint64_t step)
{
    const rc_run *run = state->differ->runs[side];
    uint32_t process = state->process_pair->process[side];
    uint64_t low = 0, high = rc_run_process(run, process)->steps + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (rc_process_pairs_step(state->differ, side, process,
                                  rc_run_part_of(run, process)->first_step + middle) < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static stretch find_stretch(const survey *state, uint64_t step)
{
    stretch found = {.has_kernels = true, .has_state = true};
    RC_EACH_SIDE (side) {
        rc_run *run = state->differ->runs[side];
        uint32_t process = state->process_pair->process[side];
        const rc_part *part = rc_run_part_of(run, process);
        uint64_t first = steps_before(state, side, step), end = steps_before(state, side, step + 1), unused;
        if (first == end)
            return (stretch){0};
        rc_run_step_events(run, process, part->first_step + first, &found.first[side], &unused);
        rc_run_step_events(run, process, part->first_step + end - 1, &unused, &found.end[side]);
        found.has_kernels &= rc_window_holds(rc_part_window(part), part->first_step + first) &&
                             rc_window_holds(rc_part_window(part), part->first_step + end - 1);
        found.has_state &= end <= rc_run_process(run, process)->steps;
        if (found.has_state)
            found.steps[side] = rc_run_step(run, process, end - 1);
    }
    found.has_state = found.has_state && rc_spread_steps_pair(state->process_pair, found.steps);
    return found;
}

static void visit_kernels(survey *state, const stretch *step, void (*visit)(survey *, int, rc_node))
{
    RC_EACH_SIDE (side) {
        rc_run *run = state->differ->runs[side];
        for (uint64_t i = step->first[side]; step->has_kernels && i < step->end[side]; i++) {
            rc_node node = rc_run_node(run, state->process_pair->process[side], i);
            if (rc_run_is_damaged(run))
                return;
            if (node.site->kind == RC_KERNEL)
                visit(state, side, node);
            rc_run_trim(run);
        }
    }
}

static void meet_kernel(survey *state, int side, rc_node node)
{
    (void)side;
    state->has_modules |= *node.site->module != 0;
    rc_rows_meet(&state->rows, name_of_kernel(node.site, false));
    if (!state->has_modules)
        rc_rows_meet(&state->kernel_rows, name_of_kernel(node.site, true));
}

static tally *tally_of(survey *state, uint64_t key, const rc_site *site)
{
    uint64_t *index = rc_map_at(&state->by_result, key);
    if (!*index) {
        RC_PUSH(&state->tallies, (tally){.site = site});
        *index = state->tallies.count;
    }
    return &state->tallies.items[*index - 1];
}

static void add_operand(tally *to, int side, const rc_operand *operand)
{
    if (!to->counts[side]++)
        to->firsts[side] = operand->digest;
    to->sums[side] += operand->digest;
    to->unseen |= operand->sight != RC_SEEN;
}

static void add_results(survey *state, int side, rc_node node)
{
    const rc_site *site = node.site;
    uint64_t key = rc_hash_mix(rc_hash_mix_string(rc_site_key(site), site->module), site->phase);
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        const rc_operand *result = &node.event->operands[i];
        if ((result->sight == RC_SEEN || result->sight == RC_UNSEEN) &&
            !(site->slots[i].flags & (RC_TENSOR_SECONDARY | RC_TENSOR_TRACE)))
            add_operand(tally_of(state, key, site), side, result);
    }
}

static void count(survey *state, rc_name name, size_t column, rc_lane lane, const tally *of)
{
    rc_spread_row *row = rc_rows_find(&state->rows, name, state->spread);
    if (!row)
        return;
    rc_spread_cell *cell = &row->cells[column][lane];
    if (of->unseen || of->counts[0] != of->counts[1]) {
        cell->lone++;
        return;
    }
    /* A kernel that runs before the origin and again after it is partly different. */
    cell->differing += of->sums[0] != of->sums[1];
    cell->same += of->sums[0] == of->sums[1] || (of->counts[0] > 1 && of->firsts[0] == of->firsts[1]);
}

static void forget_tallies(survey *state)
{
    state->tallies.count = 0;
    rc_map_clear(&state->by_result);
}

static void compare_results(survey *state, const stretch *step, size_t column)
{
    visit_kernels(state, step, add_results);
    for (size_t i = 0; i < state->tallies.count; i++) {
        const tally *of = &state->tallies.items[i];
        count(state, name_of_kernel(of->site, state->spread->by_kernel), column, lane_of(of->site), of);
    }
    forget_tallies(state);
}

static void compare_state(survey *state, const stretch *step, size_t column)
{
    rc_node nodes[2];
    RC_EACH_SIDE (side) {
        nodes[side] = rc_run_node(state->differ->runs[side], state->process_pair->process[side],
                                  step->steps[side].event);
        for (uint32_t i = 0; i < nodes[side].site->read_count; i++)
            add_operand(tally_of(state, rc_hash_mix_string(0, nodes[side].site->slots[i].name), NULL), side,
                        &nodes[side].event->operands[i]);
    }
    for (uint32_t i = 0; i < nodes[0].site->read_count; i++) {
        const rc_slot *slot = &nodes[0].site->slots[i];
        const tally *of = tally_of(state, rc_hash_mix_string(0, slot->name), NULL);
        /* A counter of steps agrees however far the weights have parted. */
        bool is_counter = !slot->rank && (rc_state_slot_read(slot).role == RC_STATE_OF_OPTIMIZER ||
                                          !rc_dtype_is_float(slot->dtype));
        if (!is_counter || of->sums[0] != of->sums[1])
            count(state, name_of_state(slot), column, RC_LANE_UPDATE, of);
    }
    forget_tallies(state);
}

static void compare_fingerprints(survey *state, const stretch *step, size_t column)
{
    const rc_step *a = &step->steps[0], *b = &step->steps[1];
    const rc_site *site = rc_run_site(state->differ->runs[0], a->site);
    bool comparable =
        rc_state_fingerprints_are_comparable(site, rc_run_site(state->differ->runs[1], b->site));
    uint8_t *cells = rc_state_fingerprint_cells(site);
    for (uint32_t i = 0; i < site->slot_count; i++) {
        tally of = {.sums = {a->fingerprint[cells[i]], b->fingerprint[cells[i]]},
                    .unseen = !comparable || a->unseen || b->unseen};
        count(state, name_of_state(&site->slots[i]), column, RC_LANE_UPDATE, &of);
        state->spread->coarse |= i && cells[i] == cells[i - 1] && of.sums[0] != of.sums[1] &&
                                 !rc_state_slots_share_family(&site->slots[i - 1], &site->slots[i]);
    }
    free(cells);
}

static void mark_origin(const survey *state, const rc_origin *origin)
{
    rc_spread *spread = state->spread;
    const rc_site *site = origin->sides[origin->culprit].site;
    rc_spread_row *row = rc_rows_find(&state->rows, name_of_kernel(site, spread->by_kernel), spread);
    bool is_here = site->kind == RC_KERNEL && origin->sides[0].at.process == state->process_pair->process[0];
    for (size_t i = 0; row && is_here && i < spread->step_count; i++) {
        if (spread->steps[i] != origin->step)
            continue;
        spread->origin.known = true;
        spread->origin.row = (size_t)(row - spread->rows.items);
        spread->origin.column = i;
        spread->origin.lane = lane_of(site);
        /* The walk has paired what differs here, even if the operators have different names. */
        row->cells[i][lane_of(site)].differing += !row->cells[i][lane_of(site)].differing;
    }
}

void rc_spread_trace(const rc_differ *differ, const rc_process_pair *process_pair, const rc_finding *finding,
                     rc_spread *spread)
{
    survey state = {.differ = differ, .process_pair = process_pair, .spread = spread};
    stretch steps[RC_SPREAD_COLUMNS] = {0};
    spread->rank = process_pair->rank;
    rc_spread_choose_steps(differ, process_pair, finding, spread);
    /* The last step goes first, since the first one also builds the model, in an order of its own. */
    for (size_t i = spread->step_count; i--;) {
        steps[i] = find_stretch(&state, spread->steps[i]);
        visit_kernels(&state, &steps[i], meet_kernel);
    }
    spread->by_kernel = !state.has_modules && state.kernel_rows.names.count;
    rc_rows_clear(spread->by_kernel ? &state.rows : &state.kernel_rows);
    state.rows = spread->by_kernel ? state.kernel_rows : state.rows;
    for (size_t i = 0; i < spread->step_count; i++) {
        const rc_site *site =
            steps[i].has_state ? rc_run_site(differ->runs[0], steps[i].steps[0].site) : NULL;
        for (uint32_t j = 0; site && j < site->slot_count; j++)
            rc_rows_meet(&state.rows, name_of_state(&site->slots[j]));
    }
    rc_rows_fold(&state.rows, spread);
    for (size_t i = 0; i < spread->step_count; i++) {
        compare_results(&state, &steps[i], i);
        if (steps[i].has_state)
            (steps[i].has_kernels ? compare_state : compare_fingerprints)(&state, &steps[i], i);
    }
    if (finding->origins.count)
        mark_origin(&state, finding->origins.items);
    rc_rows_clear(&state.rows);
    free(state.tallies.items);
}
