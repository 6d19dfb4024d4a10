#include "diff/distance/track.h"

#include "diff/trainings/strays.h"
#include "store/trainings.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    STEP_EVENT_LIMIT = 2000000 /* a step is held in memory, at about 1 KB for each */
};

typedef RC_ARRAY(rc_track) tracks;
typedef RC_ARRAY(uint32_t) processes;

bool rc_distance_check_run(const rc_run *run, rc_error *error)
{
    for (uint32_t i = 0; i < rc_run_part_count(run); i++)
        if (!rc_run_part(run, i)->measured)
            return RC_FAIL(error,
                           "the run '%s' has no sketches, so distances cannot be told. Record it again with "
                           "`reprocheck record --measure`",
                           rc_run_path(run));
    return true;
}

static bool is_compiled(rc_run *run)
{
    for (uint32_t i = 0; i < rc_run_site_count(run); i++)
        if (rc_run_site(run, i)->flags & RC_OPERATOR_GENERATED && rc_run_uses_site(run, i))
            return true;
    return false;
}

/* Those that train, or if none does, those that compute. */
static processes list_processes(const rc_run *run, const rc_summary *summary)
{
    processes found = {0};
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        if (!rc_process_is_loader(process) &&
            (process->steps || (process->outcomes && (process->kernels || !summary->steps))))
            RC_PUSH(&found, i);
    }
    return found;
}

static uint64_t job_of(const rc_track *track, int side, uint32_t process)
{
    const rc_process *manifest = rc_run_process(track->runs[side], process);
    return rc_process_rank(manifest) << 1 | (manifest->steps && !track->is_whole);
}

static bool have_equal_states(rc_run *run, uint32_t a, uint32_t b)
{
    uint64_t steps = rc_run_process(run, a)->steps;
    bool equal = steps && steps == rc_run_process(run, b)->steps;
    for (uint64_t i = 0; equal && i < steps; i++) {
        equal = rc_run_step(run, a, i).state == rc_run_step(run, b, i).state;
        rc_run_trim(run);
    }
    return equal;
}

/* A rank that the reference run lacks is held against its first, unless it only repeats its own first. */
static void add_further_rank(tracks *all, rc_track blank, uint32_t process)
{
    for (size_t i = 0; i < all->count; i++) {
        const uint32_t *pair = all->items[i].processes;
        if (job_of(&blank, RC_OWN, pair[RC_OWN]) % 2 != job_of(&blank, RC_OTHER, process) % 2)
            continue;
        blank.processes[RC_OWN] = pair[RC_OWN];
        blank.processes[RC_OTHER] = process;
        if (!have_equal_states(blank.runs[RC_OTHER], pair[RC_OTHER], process))
            RC_PUSH(all, blank);
        return;
    }
}

static void doubt_process(const rc_track *blank, int side, uint32_t process)
{
    if (rc_run_process(blank->runs[side], process)->steps)
        rc_say(&blank->distance->doubts,
               "A process of %s took optimizer steps, and has no counterpart in %s.",
               rc_track_name(blank, side), rc_track_name(blank, !side));
}

/* Processes of one rank pair in the order of their birth. */
static tracks form_tracks(rc_distance *distance, const rc_finding *finding)
{
    int own = distance->reference;
    const rc_summary *summaries = finding->summaries;
    rc_track blank = {.distance = distance,
                      .runs = {distance->runs[own], distance->runs[!own]},
                      .is_whole = !summaries[0].steps != !summaries[1].steps,
                      .has_other_ranks = summaries[0].ranks != summaries[1].ranks};
    processes left[2] = {list_processes(blank.runs[0], &summaries[own]),
                         list_processes(blank.runs[1], &summaries[!own])};
    tracks all = {0};
    for (size_t i = 0; i < left[RC_OWN].count; i++) {
        rc_track track = blank;
        size_t j = 0;
        track.processes[RC_OWN] = left[RC_OWN].items[i];
        while (j < left[RC_OTHER].count && job_of(&track, RC_OWN, track.processes[RC_OWN]) !=
                                               job_of(&track, RC_OTHER, left[RC_OTHER].items[j]))
            j++;
        if (j == left[RC_OTHER].count) {
            doubt_process(&blank, RC_OWN, track.processes[RC_OWN]);
            continue;
        }
        track.processes[RC_OTHER] = left[RC_OTHER].items[j];
        memmove(&left[RC_OTHER].items[j], &left[RC_OTHER].items[j + 1],
                (--left[RC_OTHER].count - j) * sizeof(uint32_t));
        RC_PUSH(&all, track);
    }
    for (size_t j = 0; j < left[RC_OTHER].count; j++) {
        uint32_t process = left[RC_OTHER].items[j];
        if (blank.has_other_ranks && rc_process_rank(rc_run_process(blank.runs[RC_OTHER], process)))
            add_further_rank(&all, blank, process);
        else
            doubt_process(&blank, RC_OTHER, process);
    }
    free(left[RC_OWN].items);
    free(left[RC_OTHER].items);
    return all;
}

/* The number of the stretch after a process's last step. */
static uint64_t end_of(const rc_track *track, int side)
{
    return rc_run_part_of(track->runs[side], track->processes[side])->first_step +
           rc_run_process(track->runs[side], track->processes[side])->steps;
}

/* Runs of two lengths share only whole steps. */
static bool has_step(const rc_track *track, uint64_t step)
{
    uint64_t ends[2] = {end_of(track, RC_OWN), end_of(track, RC_OTHER)};
    if (track->is_whole)
        return step == track->distance->axis.first;
    return ends[0] == ends[1] ? step <= ends[0] : step < ends[0] && step < ends[1];
}

static void start_track(rc_track *track, uint64_t first)
{
    if (!track->is_whole && end_of(track, RC_OWN) != end_of(track, RC_OTHER)) {
        int longer = end_of(track, RC_OTHER) > end_of(track, RC_OWN);
        rc_say(&track->distance->doubts, "%s stops after %s, and %s goes on. Run both for as many steps.",
               rc_track_name(track, !longer), rc_words_count(end_of(track, !longer), "step").text,
               rc_track_name(track, longer));
    }
    for (int side = 0; side < 2; side++) {
        if (!track->is_whole)
            rc_lasting_writes_find(track->runs[side], track->processes[side], &track->lasting[side]);
        track->starts_late |= first > rc_run_part_of(track->runs[side], track->processes[side])->first_step;
    }
    rc_roles_list_outcomes(track);
}

static void clear_track(rc_track *track)
{
    for (int side = 0; side < 2; side++) {
        rc_step_graph_clear(&track->graphs[side]);
        rc_map_clear(&track->lasting[side]);
        rc_map_clear(&track->known_kernels[side]);
        free(track->outcomes[side].items);
    }
    free(track->memos.items);
    rc_map_clear(&track->memo_of);
}

static void load_step(rc_track *track, int side)
{
    uint64_t first = rc_run_first_event(track->runs[side], track->processes[side]), *end = &track->ends[side];
    if (track->is_whole)
        *end = rc_run_process(track->runs[side], track->processes[side])->events;
    else
        rc_run_step_events(track->runs[side], track->processes[side], track->step, &first, end);
    if (*end - first > STEP_EVENT_LIMIT) {
        rc_say(&track->distance->doubts,
               "%s has over %s in one step, and the rest were not compared. Compare a shorter run.",
               rc_track_name(track, side), rc_words_count(STEP_EVENT_LIMIT, "event").text);
        *end = first + STEP_EVENT_LIMIT;
    }
    rc_step_graph_load(&track->graphs[side], track->runs[side], track->processes[side], first, *end);
    if (track->is_whole)
        track->graphs[side].state_count = 0;
}

static void compare_step(tracks *all, uint64_t step)
{
    double exchanged = 0;
    for (rc_track *track = all->items; track && track < all->items + all->count; track++) {
        if (!has_step(track, step))
            continue;
        track->step = step;
        for (int side = 0; side < 2; side++)
            load_step(track, side);
        rc_pairing_detect_split(track);
        rc_memos_recall(track);
        rc_roles_pair(track);
        rc_pairing_complete(track);
        rc_masks_part_swamped(track);
        rc_integers_find_exact(track);
        exchanged = fmax(exchanged, rc_jumps_assess(track, 0));
    }
    for (rc_track *track = all->items; track && track < all->items + all->count; track++) {
        if (!has_step(track, step))
            continue;
        if (exchanged > 0)
            rc_jumps_assess(track, exchanged);
        rc_memos_keep(track);
        rc_figures_add(track);
        rc_audit_consider(track);
        rc_nominate(track);
        rc_figures_drop_idle_layers(track);
        rc_rows_plan(track);
    }
}

static void doubt_results(rc_distance *distance, const rc_part *a, const rc_part *b)
{
    for (size_t i = 0; i < a->files.count; i++) {
        const rc_file *result = &a->files.items[i];
        bool has_equal = !(result->flags & RC_FILE_RESULT);
        for (size_t j = 0; j < b->files.count && !has_equal; j++)
            has_equal =
                b->files.items[j].flags == result->flags && b->files.items[j].content == result->content;
        if (!has_equal)
            rc_say(&distance->doubts,
                   "The result %s differs, and the distance between two files cannot be told.", result->path);
    }
}

static size_t count_trainings(const rc_run *run)
{
    rc_training_spans spans = rc_run_list_trainings(run);
    free(spans.items);
    return spans.count;
}

static void doubt_runs(rc_distance *distance, const rc_finding *finding)
{
    rc_ledger ledger = {0};
    for (int side = 0; side < 2; side++) {
        rc_run *run = distance->runs[side];
        rc_ledger_add_run(&ledger, rc_run_path(run), &finding->summaries[side]);
        rc_strays_enter(&ledger, run, distance->runs[!side]);
        if (rc_run_training(run))
            rc_say(&distance->notes, "Not compared: files, and what %s leaves unread at the end.",
                   rc_run_path(run));
        if (count_trainings(run) > 1 && count_trainings(distance->runs[!side]) <= 1)
            rc_say(&distance->notes,
                   "%s holds %zu trainings, and was compared as a whole. Name one, as in %s@1.",
                   rc_run_path(run), count_trainings(run), rc_run_path(run));
        if (finding->summaries[side].outlined)
            rc_say(&distance->doubts,
                   "%s lacks the kernels of some steps, which were not compared. Record all of them.",
                   rc_run_path(run));
    }
    for (size_t i = 0; i < ledger.open.count; i++)
        rc_say(&distance->doubts, "%s", ledger.open.items[i]);
    rc_ledger_clear(&ledger);
    doubt_results(distance, rc_run_part(distance->runs[0], 0), rc_run_part(distance->runs[1], 0));
}

bool rc_distance_measure(rc_run *runs[2], const rc_finding *finding, rc_distance *distance, rc_error *error)
{
    const rc_summary *summaries = finding->summaries;
    *distance = (rc_distance){.runs = {runs[0], runs[1]},
                              .is_compiled = {is_compiled(runs[0]), is_compiled(runs[1])},
                              .weights = -1,
                              .metrics = -1,
                              .scores = -1};
    /* Its operators should be small, and none a collective. */
    distance->reference = summaries[0].ranks != summaries[1].ranks
                              ? summaries[1].ranks < summaries[0].ranks
                              : distance->is_compiled[0] && !distance->is_compiled[1];
    doubt_runs(distance, finding);
    uint64_t first = finding->first_step, last = 0;
    tracks all = form_tracks(distance, finding);
    for (size_t i = 0; i < all.count; i++)
        last = end_of(&all.items[i], RC_OWN) > last ? end_of(&all.items[i], RC_OWN) : last;
    for (int side = 0; side < 2; side++) {
        first = summaries[side].window.from > first ? summaries[side].window.from : first;
        last = summaries[side].window.to <= last ? summaries[side].window.to - 1 : last;
    }
    bool has_kernels = summaries[0].kernels && summaries[1].kernels && first <= last;
    distance->axis = rc_axis_over(first, has_kernels ? last : first);
    for (size_t i = 0; has_kernels && i < all.count; i++)
        start_track(&all.items[i], first);
    for (uint64_t step = first;
         has_kernels && step <= last && !rc_run_is_damaged(runs[0]) && !rc_run_is_damaged(runs[1]); step++)
        compare_step(&all, step);
    if (all.count && summaries[0].in_process && summaries[1].in_process)
        rc_returned_numbers_compare(all.items);
    for (size_t i = 0; i < all.count; i++)
        clear_track(&all.items[i]);
    free(all.items);
    return rc_run_check(runs[0], error) && rc_run_check(runs[1], error);
}

void rc_distance_clear(rc_distance *distance)
{
    for (size_t i = 0; i < distance->jumps.count; i++) {
        free(distance->jumps.items[i].kernels[0].items);
        free(distance->jumps.items[i].kernels[1].items);
    }
    for (size_t i = 0; i < distance->layers.count; i++)
        free(distance->layers.items[i].rows.items);
    for (size_t i = 0; i < distance->amplifiers.count; i++)
        rc_origin_clear(&distance->amplifiers.items[i].origin);
    rc_origin_clear(&distance->fault.origin);
    free(distance->jumps.items);
    free(distance->layers.items);
    free(distance->amplifiers.items);
    free(distance->records.items);
    free(distance->plan.values.items);
    free(distance->plan.inputs.items);
    free(distance->plan.failure);
    rc_map_clear(&distance->places);
    rc_strings_clear(&distance->doubts);
    rc_strings_clear(&distance->notes);
    rc_strings_clear(&distance->commands);
    rc_strings_clear(&distance->settings);
    *distance = (rc_distance){0};
}
