/* Each rank's two processes are compared by themselves. Ranks wait for each other, so all of them slow down
 * alike, and the one to look at is the one that changed most outside its collectives.
 *
 * A process's step times are read three times: to choose what a step is (unit.c), to count the steps, and to
 * add them up (statistics.c). No event is read. noise.c says which changes are clear. */
#include "diff/timing/timing.h"

#include "diff/differ.h"
#include "diff/timing/statistics.h"
#include "store/trainings.h"

#include <math.h>

#define NOTABLE_QUEUEING 0.1 /* of the time; past it, a note says that the machine was busy */
#define NOTABLE_SLOWNESS 1.2 /* times the other run's probe; past it, a note blames the processor */

enum {
    FEWEST_KERNELS = 3 /* are notable even if their changes are not clear */
};

/* For each rank, 1 + the process that stands for it. */
static rc_map choose_processes(const rc_run *run)
{
    rc_map chosen = {0};
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        if (!process->step_times || rc_process_is_loader(process))
            continue;
        uint64_t *slot = rc_map_at(&chosen, rc_process_rank(process));
        const rc_process *rival = *slot ? rc_run_process(run, (uint32_t)*slot - 1) : NULL;
        if (!rival || process->steps > rival->steps ||
            (process->steps == rival->steps &&
             process->kernels + process->outlined > rival->kernels + rival->outlined))
            *slot = i + 1;
    }
    return chosen;
}

static bool lacks_times(const rc_run *run, rc_error *error)
{
    bool ran = false;
    if (rc_run_training(run))
        return RC_FAIL(error, "--time compares whole runs, and '%s' is one training", rc_run_path(run));
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        ran |= rc_run_process(run, i)->events || rc_run_process(run, i)->outlined;
    if (!ran)
        return RC_FAIL(error, "the run '%s' has no times, because nothing was recorded in it",
                       rc_run_path(run));
    return RC_FAIL(
        error,
        "the run '%s' has no times. Record it with `reprocheck record --time`, or compare without --time",
        rc_run_path(run));
}

static int by_size_of_change(const rc_timing_change *a, const rc_timing_change *b)
{
    return RC_ORDER(fabs(rc_timing_growth(b)), fabs(rc_timing_growth(a)));
}

static int by_kernel_change(const void *left, const void *right)
{
    const rc_timing_kernel *a = left, *b = right;
    int order = by_size_of_change(&a->change, &b->change);
    return order ? order : strcmp(a->name, b->name);
}

static int by_place_change(const void *left, const void *right)
{
    const rc_timing_place *a = left, *b = right;
    int order = by_size_of_change(&a->change, &b->change);
    return order ? order : RC_ORDER(rc_site_key(a->site), rc_site_key(b->site));
}

static int by_name(const void *left, const void *right)
{
    const rc_site *a = ((const rc_statistics_row *)left)->site, *b = ((const rc_statistics_row *)right)->site;
    int order = strcmp(a->name, b->name);
    return order ? order : RC_ORDER(a->line_key, b->line_key);
}

/* `rows` have one name. */
static rc_timing_kernel judge_kernel(const rc_statistics_row *rows, size_t count, const rc_noise noise[2])
{
    rc_timing_kernel kernel = {.name = rows->site->name};
    rc_stretches sums[2] = {0};
    for (size_t i = 0; i < count; i++) {
        RC_EACH_SIDE (side) {
            kernel.calls[side] += rows[i].calls[side];
            for (int stretch = 0; stretch < RC_STRETCHES_MOST; stretch++)
                sums[side].means[stretch] += rows[i].inside[side].means[stretch];
        }
    }
    kernel.change = rc_noise_judge(sums, noise);
    double sign = rc_timing_growth(&kernel.change) < 0 ? -1 : 1;
    for (size_t i = 0; i < count; i++) {
        rc_timing_place place = {rc_noise_judge(rows[i].inside, noise), rows[i].site};
        if ((rows[i].calls[0] || rows[i].calls[1]) &&
            (!kernel.place.site ||
             sign * rc_timing_growth(&place.change) > sign * rc_timing_growth(&kernel.place.change)))
            kernel.place = place;
    }
    return kernel;
}

static bool takes_time(const rc_timing_change *change)
{
    return change->typical[0] > 0 || change->typical[1] > 0;
}

static void rank_rows(rc_timing *timing, rc_statistics *statistics)
{
    RC_SORT(&statistics->rows, by_name);
    const rc_statistics_row *rows = statistics->rows.items;
    timing->kernels.count = timing->gaps.count = 0;
    for (size_t first = 0, end = 0; first < statistics->rows.count; first = end) {
        for (; end < statistics->rows.count && strcmp(rows[end].site->name, rows[first].site->name) == 0;
             end++) {
            rc_timing_place gap = {rc_noise_judge(rows[end].before, statistics->noise), rows[end].site};
            if (takes_time(&gap.change))
                RC_PUSH(&timing->gaps, gap);
        }
        rc_timing_kernel kernel = judge_kernel(rows + first, end - first, statistics->noise);
        if (kernel.place.site && takes_time(&kernel.change))
            RC_PUSH(&timing->kernels, kernel);
    }
    RC_SORT(&timing->kernels, by_kernel_change);
    RC_SORT(&timing->gaps, by_place_change);
}

/* How far the rank's own work has moved the way that its steps have. */
static double blame(const rc_timing_rank *rank)
{
    double whole = rc_timing_growth(&rank->activities[RC_ACTIVITY_ALL].change);
    double own = whole - rc_timing_growth(&rank->activities[RC_ACTIVITY_COLLECTIVES].change);
    return whole < 0 ? -own : own;
}

static const char *processor(const rc_run *run, uint32_t process)
{
    const char *name = rc_facts_get(&rc_run_part_of(run, process)->facts, "cpu");
    return name ? name : "";
}

/* Another model of processor is a finding. The same one at another speed is noise. */
static void allow_for_speed(rc_statistics *statistics, rc_run *const runs[2], const uint32_t processes[2])
{
    const rc_timing_side *sides = statistics->rank.sides;
    int slow = sides[1].probe > sides[0].probe;
    if (sides[!slow].probe > 0 &&
        strcmp(processor(runs[0], processes[0]), processor(runs[1], processes[1])) == 0)
        statistics->noise[slow].sluggish = 1 - sides[!slow].probe / sides[slow].probe;
}

static bool compare_rank(rc_timing *timing, rc_run *const runs[2], const uint32_t processes[2],
                         rc_error *error)
{
    rc_unit units[2];
    rc_statistics statistics = {0};
    bool good = rc_unit_choose(runs, processes, units, error) &&
                rc_statistics_read(&statistics, 0, runs[0], processes[0], units[0], error) &&
                rc_statistics_read(&statistics, 1, runs[1], processes[1], units[1], error);
    if (good) {
        statistics.rank.rank = rc_process_rank(rc_run_process(runs[0], processes[0]));
        statistics.rank.unit = units[0].end;
        allow_for_speed(&statistics, runs, processes);
        for (int i = 0; i <= RC_ACTIVITY_ALL; i++)
            statistics.rank.activities[i].change = rc_noise_judge(statistics.activities[i], statistics.noise);
        RC_PUSH(&timing->ranks, statistics.rank);
        if (timing->ranks.count == 1 ||
            blame(&statistics.rank) > blame(&timing->ranks.items[timing->chosen])) {
            timing->chosen = timing->ranks.count - 1;
            rank_rows(timing, &statistics);
        }
    }
    rc_statistics_clear(&statistics);
    return good;
}

static void add_notes(rc_timing *timing, rc_run *const runs[2], const rc_map processes[2])
{
    const rc_timing_rank *rank = &timing->ranks.items[timing->chosen];
    const rc_part *parts[2] = {rc_run_part(runs[0], 0), rc_run_part(runs[1], 0)};
    RC_EACH_SIDE (side) {
        const char *name = timing->paths[side];
        if (processes[side].count > timing->ranks.count)
            rc_say(&timing->notes, "Only %s has times for %s.", name,
                   rc_words_count(processes[side].count - timing->ranks.count, "further rank").text);
        double probe = rank->sides[side].probe, other = rank->sides[!side].probe;
        if (other > 0 && probe > NOTABLE_SLOWNESS * other)
            rc_say(
                &timing->notes,
                "A fixed piece of the recorder's work took %.1fx as long in %s, so its processor was slower.",
                probe / other, name);
        if (strcmp(parts[side]->level, "launch") == 0)
            rc_say(&timing->notes,
                   "%s was recorded at level launch, so an operator's time on a GPU includes the digests "
                   "between its launches.",
                   name);
    }
    double shares[2] = {rank->sides[0].starved, rank->sides[1].starved};
    if (shares[0] > NOTABLE_QUEUEING || shares[1] > NOTABLE_QUEUEING)
        rc_say(&timing->notes,
               "Threads queued for a processor for %.0f%% of the time in %s and %.0f%% in %s, which is "
               "allowed for as noise. "
               "The machine was busy, or the program has more threads than cores.",
               100 * shares[0], timing->paths[0], 100 * shares[1], timing->paths[1]);
    rc_window a = rc_part_window(parts[0]), b = rc_part_window(parts[1]);
    if (a.from != b.from || a.to != b.to)
        rc_say(&timing->notes, "The runs differ in --level or --steps. Digests change what the caches hold, "
                               "so record both alike.");
}

bool rc_timing_compare(rc_run *a, rc_run *b, rc_timing *timing, rc_error *error)
{
    *timing = (rc_timing){.paths = {rc_run_path(a), rc_run_path(b)}};
    rc_run *const runs[2] = {a, b};
    rc_map processes[2] = {choose_processes(a), choose_processes(b)};
    RC_ARRAY(uint64_t) shared = {0};
    for (size_t i = 0; i < processes[0].capacity; i++)
        if (processes[0].entries[i].used && rc_map_find(&processes[1], processes[0].entries[i].key))
            RC_PUSH(&shared, processes[0].entries[i].key);
    RC_SORT(&shared, rc_order_uint64);
    bool good = (processes[0].count || lacks_times(a, error)) &&
                (processes[1].count || lacks_times(b, error)) &&
                (shared.count || RC_FAIL(error, "the runs '%s' and '%s' have times for no rank in common",
                                         timing->paths[0], timing->paths[1]));
    for (size_t i = 0; good && i < shared.count; i++)
        good = compare_rank(timing, runs,
                            (uint32_t[]){(uint32_t)rc_map_get(&processes[0], shared.items[i]) - 1,
                                         (uint32_t)rc_map_get(&processes[1], shared.items[i]) - 1},
                            error);
    if (good)
        add_notes(timing, runs, processes);
    free(shared.items);
    RC_EACH_SIDE (side)
        rc_map_clear(&processes[side]);
    return good;
}

void rc_timing_clear(rc_timing *timing)
{
    free(timing->ranks.items);
    free(timing->kernels.items);
    free(timing->gaps.items);
    rc_strings_clear(&timing->notes);
    *timing = (rc_timing){0};
}

rc_activity rc_timing_main_activity(const rc_timing_rank *rank)
{
    double sign = rc_timing_growth(&rank->activities[RC_ACTIVITY_ALL].change) < 0 ? -1 : 1;
    rc_activity main = 0;
    for (rc_activity i = 1; i < RC_ACTIVITY_COUNT; i++)
        if (sign * rc_timing_growth(&rank->activities[i].change) >
            sign * rc_timing_growth(&rank->activities[main].change))
            main = i;
    return main;
}

const rc_timing_kernel *rc_timing_main_kernel(const rc_timing *timing)
{
    const rc_timing_change *whole = &timing->ranks.items[timing->chosen].activities[RC_ACTIVITY_ALL].change;
    const rc_timing_kernel *kernel = timing->kernels.count ? timing->kernels.items : NULL;
    bool is_main = kernel && rc_timing_is_clear(whole) && kernel->change.pace == whole->pace &&
                   rc_timing_growth(&kernel->change) / rc_timing_growth(whole) > 0.5;
    return is_main ? kernel : NULL;
}

rc_timing_notable rc_timing_notable_kernels(const rc_timing *timing)
{
    rc_timing_notable notable = {0};
    for (size_t i = 0; i < timing->kernels.count && notable.count < RC_COUNT(notable.items); i++) {
        const rc_timing_kernel *kernel = &timing->kernels.items[i];
        if (rc_timing_is_clear(&kernel->change) ||
            (i < FEWEST_KERNELS && rc_timing_growth(&kernel->change) != 0))
            notable.items[notable.count++] = kernel;
    }
    return notable;
}
