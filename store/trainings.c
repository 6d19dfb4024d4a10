#include "store/trainings.h"

#include "base/files.h"
#include "base/words.h"
#include "store/run_inside.h"

#include <inttypes.h>

static void list_of_rank(const rc_run *run, uint64_t rank, rc_training_spans *spans)
{
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        for (size_t j = 0; rc_process_rank(process) == rank && j < process->trainings.count; j++) {
            rc_training start = process->trainings.items[j],
                        end = j + 1 < process->trainings.count
                                  ? process->trainings.items[j + 1]
                                  : (rc_training){process->steps, .events = process->events};
            /* Or else the run is damaged, or was cut off in its first step. */
            if (start.steps < end.steps && end.steps <= process->steps && start.events <= end.events &&
                end.events <= process->events)
                RC_PUSH(spans, (rc_training_span){i, start, end.steps - start.steps, end.events});
        }
    }
}

rc_training_spans rc_run_list_trainings(const rc_run *run)
{
    uint64_t lowest = UINT64_MAX;
    for (uint32_t i = 0; !run->whole && i < rc_run_process_count(run); i++)
        if (rc_run_process(run, i)->trainings.count && rc_process_rank(rc_run_process(run, i)) < lowest)
            lowest = rc_process_rank(rc_run_process(run, i));
    rc_training_spans spans = {0};
    list_of_rank(run, lowest, &spans);
    return spans;
}

uint64_t rc_run_training(const rc_run *run)
{
    return run->training;
}

uint64_t rc_run_skipped_steps(const rc_run *run, uint32_t process)
{
    return run->whole ? run->processes.items[process].skipped_steps : 0;
}

rc_run *rc_run_whole(rc_run *run)
{
    return run->whole ? run->whole : run;
}

static bool is_last_of_process(const rc_open_process *process, const rc_training_span *span)
{
    return span->start.steps + span->steps == process->stored.steps;
}

/* What a process ends with goes by the step that it comes from, and so does a score that is computed after
 * later trainings. All else goes by when it happened. */
static bool owns(const rc_open_process *process, const rc_training_span *span, const rc_outcome *outcome)
{
    bool has_no_event = outcome->flags & RC_OUTCOME_FINAL && outcome->flags & RC_OUTCOME_UNSEEN,
         is_late = outcome->firm && !(outcome->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_LOOSE));
    if (!(outcome->flags & RC_OUTCOME_LAST) && !has_no_event && !is_late)
        return span->start.events <= outcome->event && outcome->event < span->end_event;
    uint64_t step = is_late || outcome->flags & RC_OUTCOME_LAST ? outcome->firm - is_late : outcome->step,
             first = process->skipped_steps;
    return (step >= first || !span->start.steps) &&
           (step < first + span->steps + has_no_event || is_last_of_process(process, span));
}

static void choose_outcomes(rc_run *run, const rc_training_span *span)
{
    rc_open_process *process = &run->processes.items[span->process];
    for (uint64_t i = 0; i < process->stored.outcomes && !rc_run_is_damaged(run->whole); i++) {
        rc_outcome outcome = rc_run_outcome(run->whole, span->process, i);
        if (owns(process, span, &outcome))
            RC_PUSH(&process->outcomes, i);
        rc_run_trim(run->whole);
    }
    process->manifest.outcomes = process->outcomes.count;
}

static void choose_actions(rc_run *run, const rc_training_span *span)
{
    rc_open_process *process = &run->processes.items[span->process];
    for (uint64_t i = 0; i < process->stored.actions && !rc_run_is_damaged(run->whole); i++) {
        uint64_t event = rc_run_action(run->whole, span->process, i).event;
        process->skipped_actions += event < span->start.events;
        process->manifest.actions +=
            event >= span->start.events && (event < span->end_event || is_last_of_process(process, span));
        rc_run_trim(run->whole);
    }
}

static void narrow_process(rc_run *run, const rc_training_span *span)
{
    rc_open_process *process = &run->processes.items[span->process];
    const rc_process *whole = rc_run_process(run->whole, span->process);
    rc_training end = {.kernels = whole->kernels, .outlined = whole->outlined, .results = whole->results};
    for (size_t i = 0; i < whole->trainings.count; i++)
        end = whole->trainings.items[i].steps == span->start.steps + span->steps ? whole->trainings.items[i]
                                                                                 : end;
    process->holds_training = true;
    process->start = span->start;
    process->skipped_steps = rc_run_part_of(run->whole, span->process)->first_step + span->start.steps;
    rc_process *manifest = &process->manifest;
    manifest->steps = span->steps;
    manifest->events = span->end_event;
    manifest->kernels = end.kernels - span->start.kernels;
    manifest->outlined = end.outlined - span->start.outlined;
    manifest->results = end.results - span->start.results;
    manifest->non_finite = span->start.non_finite;
    manifest->non_finite.step = rc_run_count_step(run, span->process, manifest->non_finite.step);
    choose_outcomes(run, span);
    choose_actions(run, span);
}

/* A loader's workers keep their events, since a batch is traced to them by its digest. */
static void empty_process(rc_process *manifest)
{
    manifest->events = rc_process_is_loader(manifest) ? manifest->events : 0;
    manifest->kernels = manifest->outlined = manifest->results = manifest->step_times = 0;
    manifest->steps = manifest->outcomes = 0;
    manifest->actions = rc_process_is_loader(manifest) ? manifest->actions : 0;
    manifest->non_finite = (rc_non_finite_outcome){0};
    manifest->has_prefix_hashes = false;
}

static uint64_t rebase(uint64_t step, uint64_t first)
{
    return step > first ? step - first : 0;
}

/* Only a checkpoint says when it was written, and not by which of a rank's processes. */
static void narrow_part(rc_part *part, const rc_open_process *process, uint64_t number, bool has_one_trainer)
{
    uint64_t first = process->skipped_steps;
    size_t kept = 0;
    for (size_t i = 0; i < part->files.count; i++) {
        rc_file file = part->files.items[i];
        bool is_own = has_one_trainer && file.flags & RC_FILE_CHECKPOINT &&
                      (file.step > first || !process->start.steps) &&
                      file.step <= first + process->manifest.steps;
        file.step = rebase(file.step, first);
        if (is_own)
            part->files.items[kept++] = file;
        else
            free(file.path);
    }
    part->files.count = kept;
    part->further_files = part->first_step = 0;
    part->window_from = rebase(part->window_from, first);
    part->window_to = rebase(part->window_to, first);
    rc_string_append(&part->id, "@%" PRIu64, number);
}

static bool narrow(rc_run *run, uint64_t number, rc_error *error)
{
    rc_map ranks = {0}, parts = {0};
    bool good = true;
    for (size_t i = 0; i < run->processes.count; i++)
        empty_process(&run->processes.items[i].manifest);
    for (uint32_t i = 0; good && i < run->processes.count; i++) {
        uint64_t rank = rc_process_rank(rc_run_process(run, i));
        if (!rc_run_process(run, i)->trainings.count || !rc_map_add(&ranks, rank))
            continue;
        rc_training_spans spans = {0};
        list_of_rank(run->whole, rank, &spans);
        good = (spans.items && number <= spans.count) ||
               RC_FAIL(error, "rank %" PRIu64 " of '%s' has no training %" PRIu64, rank, run->path, number);
        if (good) {
            const rc_open_process *process = &run->processes.items[spans.items[number - 1].process];
            narrow_process(run, &spans.items[number - 1]);
            if (rc_map_add(&parts, process->part))
                narrow_part(&run->parts.items[process->part].manifest, process, number,
                            spans.items[0].process == spans.items[spans.count - 1].process);
        }
        free(spans.items);
    }
    rc_map_clear(&ranks);
    rc_map_clear(&parts);
    return good && rc_run_check(run->whole, error);
}

static bool refuse(const rc_run *run, uint64_t number, uint64_t count, rc_error *error)
{
    bool has_steps = false;
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        has_steps |= rc_run_process(run, i)->steps > 0;
    if (count)
        return RC_FAIL(error,
                       "'%s' has no training %" PRIu64
                       ": it has %s, numbered from 1. `reprocheck show` lists them",
                       run->path, number, rc_words_count(count, "training").text);
    return RC_FAIL(error, "'%s' lists no trainings, since %s", run->path,
                   has_steps ? "an older reprocheck recorded it. Record it again"
                             : "no optimizer took a step in it");
}

bool rc_run_pick_training(rc_run *run, uint64_t number, rc_error *error)
{
    rc_training_spans spans = rc_run_list_trainings(run);
    free(spans.items);
    if (!number || number > spans.count)
        return refuse(run, number, spans.count, error);
    if (spans.count == 1)
        return true;
    rc_run_drop_blocks(run);
    if (!(run->whole = rc_run_open_part(run->path, NULL, error)))
        return false;
    if (rc_run_process_count(run->whole) != rc_run_process_count(run))
        return RC_FAIL(error, "'%s' changed while it was being read", run->path);
    if (!narrow(run, number, error))
        return false;
    run->training = number;
    char *name = rc_string_copy(rc_path_tidy(run->path).text);
    rc_string_append(&name, "@%" PRIu64, number);
    rc_run_rename(run, name);
    free(name);
    return true;
}

/* A step without kernels does not say which ran in it. */
bool rc_run_uses_site(rc_run *run, uint32_t site)
{
    if (!run->whole || rc_run_site(run, site)->flags & RC_OPERATOR_OUTLINE)
        return true;
    if (run->is_site_used)
        return run->is_site_used[site];
    run->is_site_used = rc_memory_new(run->site_count, sizeof *run->is_site_used);
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        for (uint64_t event = rc_run_first_event(run, i);
             event < rc_run_process(run, i)->events && !run->whole->damaged; event++) {
            uint32_t used = rc_run_node(run->whole, i, event).event->site;
            run->is_site_used[used < run->site_count ? used : site] = true;
            rc_run_trim(run->whole);
        }
    }
    return run->is_site_used[site];
}
