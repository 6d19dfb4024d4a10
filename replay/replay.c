#include "replay/replay.h"

#include "base/words.h"
#include "diff/describe.h"
#include "diff/frameworks/operators.h"

#include "replay/runner.h"
#include "replay/supervisor.h"

#include <inttypes.h>

enum {
    DEFAULT_REPEATS = 20, /* a race can give the same result a few times by luck */
    SURVEY_REPEATS = 2,   /* the fewest that can differ, since a survey repeats every generated kernel */
    PATIENCE_SECONDS = 5  /* of further repeats, while a suspected race has yet to show */
};

typedef struct job {
    rc_run **runs;
    rc_origin *origin;
    const rc_replay_options *options;
    rc_replay *replay;
    rc_recipe recipes[2];
} job;

rc_repeats rc_replay_repeats(const rc_replay_options *options, rc_cause cause)
{
    if (options->repeats)
        return (rc_repeats){options->repeats, 0};
    return (rc_repeats){DEFAULT_REPEATS, rc_cause_is_racy(cause) ? PATIENCE_SECONDS : 0};
}

/* NULL if there is a kernel to run. */
static const char *why_nothing_to_run(const rc_origin *origin)
{
    const rc_site *a = origin->sides[0].site, *b = origin->sides[1].site;
    if (origin->relation == RC_UNRECORDED)
        return "the runs hold no kernels of that step";
    if (rc_cause_outside_kernel(origin->cause))
        return rc_cause_outside_kernel(origin->cause);
    if (origin->relation == RC_EXTRA_WORK)
        return "only one of the runs does that work";
    if (origin->relation == RC_DIFFERENT_READ || a->kind != RC_KERNEL || b->kind != RC_KERNEL)
        return rc_cause_outside_kernel(RC_CAUSE_INPUT_DATA);
    return (a->flags | b->flags) & RC_OPERATOR_GRAPH ? "it is a whole graph, whose kernels were not seen"
                                                     : NULL;
}

static bool may_capture(const job *work, rc_error *error)
{
    const rc_site *a = work->origin->sides[0].site, *b = work->origin->sides[1].site;
    const char *destination = work->options->destination;
    if ((a->flags | b->flags) & RC_OPERATOR_COLLECTIVE)
        return RC_FAIL(error,
                       "%s is a collective, which cannot be replayed: its result depends on the other ranks, "
                       "and a capture holds one. `reprocheck diff` says what is known",
                       rc_describe_name((a->flags & RC_OPERATOR_COLLECTIVE ? a : b)->name).text);
    double bytes = rc_capture_size(a) + rc_capture_size(b), saved = 0;
    for (int side = 0; side < 2; side++)
        for (uint32_t i = 0; i < work->origin->sides[side].site->slot_count; i++)
            saved += (double)work->origin->sides[side].site->slots[i].span;
    return rc_tree_check_room(work->replay->scratch, bytes, "capturing the kernel under TMPDIR", error) &&
           (!destination || rc_tree_check_room(destination, saved, "saving the kernel", error));
}

static bool load_recipes(job *work, rc_error *error)
{
    for (int side = 0; side < 2; side++)
        if (!rc_capture_recipe(work->runs[side], work->origin->sides[side].at.process, work->options->trust,
                               &work->recipes[side], error))
            return false;
    return true;
}

static rc_capture capture_of(job *work, int side, const char *folder, rc_repeats repeats)
{
    return (rc_capture){work->options->host,          work->runs[side], &work->recipes[side],
                        work->origin->sides[side].at, repeats,          folder};
}

static uint64_t recorded_result(rc_run *run, rc_ref at)
{
    rc_node node = rc_run_follow(run, &at);
    const rc_operand *operand = &node.event->operands[at.operand];
    return at.operand >= node.site->read_count && operand->sight == RC_SEEN ? operand->digest : 0;
}

static void name_guilty_launch(rc_origin *origin, const rc_results results[2])
{
    for (int side = 0; side < 2; side++) {
        char *launch = rc_results_guilty_launch(results, side);
        if (launch) {
            free(origin->sides[side].launch);
            origin->sides[side].launch = launch;
        }
    }
}

bool rc_replay_measure(rc_replay *replay, rc_origin *origin, rc_error *error)
{
    rc_results results[2] = {0};
    replay->measured = rc_results_read(replay->kernels[0], &results[0], error) &&
                       rc_results_read(replay->kernels[1], &results[1], error);
    if (replay->measured) {
        rc_measurement_take(&replay->measurement, results, &replay->subject);
        rc_measurement_conclude(&replay->measurement, &replay->subject, origin);
        name_guilty_launch(origin, results);
    }
    rc_results_clear(&results[0]);
    rc_results_clear(&results[1]);
    return replay->measured;
}

/* PyTorch repeats a whole operator by itself. Its launches then only tell which of them is guilty. */
static bool needs_launches(const job *work, int side)
{
    const char *kernel = work->replay->kernels[side];
    return rc_file_size(rc_path_format("%s/" RC_PLAN_LAUNCHES, kernel).text) >= 0 &&
           (rc_file_size(rc_path_format("%s/results/results.json", kernel).text) < 0 ||
            work->origin->sides[side].site->launch_count > 1);
}

static void run_launches(job *work)
{
    rc_results results[2] = {0};
    rc_error error;
    bool both = true;
    for (int side = 0; side < 2; side++) {
        char **kernel = &work->replay->kernels[side];
        rc_path folder = rc_path_format("%s/" RC_PLAN_LAUNCHES, *kernel);
        rc_path failure = rc_path_format("%s/" RC_PLAN_FAILURE, folder.text);
        if (!needs_launches(work, side)) {
            both = false;
            continue;
        }
        rc_runner runner;
        bool ready = rc_runner_init(&runner, work->options->host, folder.text,
                                    rc_replay_repeats(work->options, work->origin->cause), true, &error);
        rc_runner_adopt_environment(&runner, &work->recipes[side]);
        if (rc_file_size(failure.text) < 0 && !(ready && rc_runner_run(&runner, &error)))
            rc_file_write(failure.text, error.message, strlen(error.message), &error);
        rc_runner_clear(&runner);
        both &= rc_results_read(folder.text, &results[side], &error);
        if (rc_file_size(rc_path_format("%s/results/results.json", *kernel).text) < 0) {
            free(*kernel);
            *kernel = rc_string_copy(folder.text);
        }
    }
    if (both)
        name_guilty_launch(work->origin, results);
    rc_results_clear(&results[0]);
    rc_results_clear(&results[1]);
}

/* An earlier call has inputs of its own, so it stands for both sides. */
static void use_for_both(job *work, int side, rc_ref at)
{
    rc_replay *replay = work->replay;
    free(replay->kernels[!side]);
    replay->kernels[!side] = rc_string_copy(replay->kernels[side]);
    replay->subject.digests[0] = replay->subject.digests[1] = recorded_result(work->runs[side], at);
    replay->subject.same_operator = true;
    rc_say(&work->origin->evidence,
           "Run again, %s already differed at this kernel in step %" PRIu64
           ". That call was replayed, and stands for both runs.",
           replay->subject.names[side], rc_run_node(work->runs[side], at.process, at.event).event->step);
}

static bool replay_origin(job *work, rc_error *error)
{
    rc_replay *replay = work->replay;
    rc_origin *origin = work->origin;
    replay->subject.same_operator = origin->relation == RC_SAME_OPERATOR;
    for (int side = 0; side < 2; side++) {
        replay->subject.names[side] = rc_run_path(work->runs[side]);
        replay->subject.digests[side] = recorded_result(work->runs[side], origin->sides[side].at);
        replay->subject.atomic |= rc_operator_is_atomic(origin->sides[side].site);
    }
    for (int side = 0; side < 2 && !replay->kernels[side]; side++) {
        rc_path folder = rc_path_format("%s/%c", replay->scratch, 'a' + side);
        rc_capture capture =
            capture_of(work, side, folder.text, rc_replay_repeats(work->options, origin->cause));
        capture.host->say(rc_words_format("running %s again, up to %s in step %" PRIu64,
                                          rc_run_path(capture.run),
                                          rc_describe_name(origin->sides[side].site->name).text, origin->step)
                              .text);
        rc_capture_end end = rc_capture_kernel(&capture, error);
        if (end == RC_CAPTURE_MISSED)
            replay->not_replayed = rc_string_copy(error->message);
        if (end != RC_CAPTURED)
            return end == RC_CAPTURE_MISSED;
        replay->kernels[side] = rc_string_format("%s/" RC_PLAN_KERNEL, folder.text);
        if (capture.at.event != origin->sides[side].at.event ||
            capture.at.process != origin->sides[side].at.process)
            use_for_both(work, side, capture.at);
    }
    run_launches(work);
    if (rc_supervisor_is_interrupted())
        return RC_FAIL(error, "interrupted");
    if (!rc_replay_measure(replay, origin, error))
        replay->not_replayed =
            rc_string_format("the kernel was reached, and could not be run: %s", error->message);
    return true;
}

static bool survey_step(job *work, rc_error *error)
{
    rc_replay *replay = work->replay;
    rc_path folder = rc_path_format("%s/survey", replay->scratch);
    for (int side = 0; side < 2; side++) {
        rc_capture capture = capture_of(work, side, folder.text, (rc_repeats){SURVEY_REPEATS, 0});
        if (!rc_survey_add(&replay->survey, &capture, side, replay->scratch, error))
            return false;
    }
    return replay->surveyed = true;
}

bool rc_replay_runs(rc_run *runs[2], rc_finding *finding, const rc_replay_options *options, rc_replay *replay,
                    rc_error *error)
{
    *replay = (rc_replay){0};
    if (!finding->origins.count)
        return true;
    job work = {.runs = runs, .origin = &finding->origins.items[0], .options = options, .replay = replay};
    const char *nothing = why_nothing_to_run(work.origin);
    bool surveys = options->all && work.origin->relation != RC_UNRECORDED;
    if (nothing)
        replay->not_replayed = rc_string_format("there is nothing to run again: %s", nothing);
    if (nothing && !surveys)
        return true;
    bool good = (replay->scratch = rc_tree_make_scratch(error)) && (nothing || may_capture(&work, error)) &&
                load_recipes(&work, error) && (nothing || replay_origin(&work, error)) &&
                (!surveys || survey_step(&work, error));
    /* Runs with other kernels are other programs, and one kernel does not speak for the rest of them. */
    bool needs_gap = finding->widest_gap.site || work.origin->relation != RC_SAME_OPERATOR;
    if (good && (replay->measured || replay->survey.count))
        replay->judged = rc_judge(replay->measured ? &replay->measurement : NULL,
                                  surveys ? &replay->survey : NULL, needs_gap ? &finding->widest_gap : NULL);
    rc_recipe_clear(&work.recipes[0]);
    rc_recipe_clear(&work.recipes[1]);
    return good && rc_run_check(runs[0], error) && rc_run_check(runs[1], error);
}

void rc_replay_clear(rc_replay *replay)
{
    rc_tree_remove(replay->scratch);
    free(replay->scratch);
    free(replay->kernels[0]);
    free(replay->kernels[1]);
    free(replay->not_replayed);
    rc_measurement_clear(&replay->measurement);
    rc_survey_clear(&replay->survey);
    rc_judged_clear(&replay->judged);
    *replay = (rc_replay){0};
}
