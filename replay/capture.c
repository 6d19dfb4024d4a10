#include "replay/capture.h"

#include "base/secrets.h"
#include "base/shell.h"
#include "base/words.h"
#include "diff/describe.h"
#include "diff/diff.h"
#include "disassembly/machine_code.h"
#include "replay/measurement.h"
#include "store/trainings.h"
#include "trace/view.h"

#include <inttypes.h>

enum {
    LONG_COMMAND = 500, /* bytes; an error's message may cut a longer one short */
    ATTEMPTS = 6 /* a race may move to an earlier call each time, and each attempt reruns the command */
};

bool rc_capture_recipe(rc_run *run, uint32_t process, bool trust, rc_recipe *recipe, rc_error *error)
{
    const rc_part *part = rc_run_part_of(rc_run_whole(run), process);
    if (rc_recipe_load(part, recipe))
        return true;
    if (part->in_process)
        return RC_FAIL(error,
                       "'%s' was recorded inside a process, so it cannot be run again. In Python, give "
                       "reprocheck.compare the two functions",
                       rc_run_path(run));
    rc_recipe_guess(part, recipe);
    if (!recipe->command.count)
        return RC_FAIL(error, "the run '%s' is damaged: it has no command", rc_run_path(run));
    for (size_t i = 0; i < recipe->command.count; i++)
        if (strstr(recipe->command.items[i], RC_MASK))
            return RC_FAIL(error,
                           "the command of '%s' had a secret, which the run does not hold. Record it here",
                           rc_run_path(run));
    if (trust)
        return true;
    RC_PUSH(&recipe->command, NULL);
    char *line = rc_shell_join(recipe->command.items);
    rc_error_set(error,
                 "you did not record '%s' here, so its command is run only with --trust%s. In '%.200s' it "
                 "would run: %s",
                 rc_run_path(run), strlen(line) > LONG_COMMAND ? ". `reprocheck show` has all of it" : "",
                 recipe->directory, line);
    free(line);
    return false;
}

double rc_capture_size(const rc_site *site)
{
    double bytes = 0;
    for (uint32_t i = 0; i < site->slot_count; i++) {
        const rc_slot *slot = &site->slots[i];
        double span = (double)slot->span;
        /* An output's memory, two results, the eager one, and the reference. */
        bytes += slot->written ? 4 * span + span / rc_dtype_size(slot->dtype) * sizeof(double) : span;
    }
    return bytes;
}

uint64_t rc_capture_steps_before(rc_run *run, rc_ref at)
{
    run = rc_run_whole(run);
    uint64_t low = 0, high = rc_run_process(run, at.process)->steps;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (rc_run_step(run, at.process, middle).event < at.event)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t count_earlier_calls(rc_run *run, rc_ref at, uint64_t form)
{
    uint64_t calls = 0;
    const char *name = rc_run_node(run, at.process, at.event).site->name;
    for (uint64_t event = 0; event < at.event; event++) {
        const rc_site *site = rc_run_node(run, at.process, event).site;
        calls += site->kind == RC_KERNEL && strcmp(site->name, name) == 0 && rc_form_of_site(site) == form;
        rc_run_trim(run);
    }
    return calls;
}

static uint64_t count_trainers(const rc_run *run, const rc_part *part, uint64_t *ranks)
{
    uint64_t trainers = 0;
    rc_strings seen = {0};
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        if (rc_run_part_of(run, i) != part || !rc_run_process(run, i)->steps)
            continue;
        trainers++;
        rc_say(&seen, "%" PRIu64, rc_process_rank(rc_run_process(run, i)));
    }
    *ranks = seen.count;
    rc_strings_clear(&seen);
    return trainers;
}

static void ask_for_repeats(const rc_capture *capture, uint64_t mode)
{
    rc_recipe_set(capture->recipe, "REPROCHECK_REPEATS",
                  rc_words_format("%" PRIu64 " %g", capture->repeats.count, capture->repeats.patience).text);
    /* A cached graph has lost the operators that its kernels stand for. The kernels stay cached. */
    if (mode == RC_PLAN_SURVEY ||
        rc_run_node(capture->run, capture->at.process, capture->at.event).site->flags &
            RC_OPERATOR_GENERATED) {
        rc_recipe_set(capture->recipe, "TORCHINDUCTOR_FX_GRAPH_CACHE", "0");
        rc_recipe_set(capture->recipe, "TORCHINDUCTOR_AUTOGRAD_CACHE", "0");
    }
}

bool rc_capture_rerun(const rc_capture *capture, rc_plan plan, const uint64_t *words, rc_error *error)
{
    rc_run *whole = rc_run_whole(capture->run);
    const rc_part *part = rc_run_part_of(whole, capture->at.process);
    rc_path run = rc_path_format("%s/run", capture->folder);
    rc_phrase activity = rc_words_format("running %s again", rc_run_path(capture->run));
    rc_session recording = {.host = capture->host,
                            .recipe = capture->recipe,
                            .activity = activity.text,
                            .record = {.run = run.text,
                                       .level = part->level,
                                       .first_step = part->first_step,
                                       .window = {part->window_from, part->window_to},
                                       .reread = true,
                                       .transient = true},
                            .folder = capture->folder,
                            .plan = plan,
                            .words = words,
                            .quiet = true};
    /* Each process counts its own steps, so none can tell where a later one, or a worker, has got to. */
    bool in_step = count_trainers(whole, part, &recording.ranks) == recording.ranks &&
                   rc_run_process(capture->run, capture->at.process)->steps;
    if ((!in_step && plan.mode != RC_PLAN_SURVEY) || part->in_process)
        recording.plan.step = UINT64_MAX;
    if (plan.mode != RC_PLAN_GRAFT)
        ask_for_repeats(capture, plan.mode);
    rc_tree_remove(capture->folder);
    return rc_session_make(&recording, error);
}

static bool rerun_to_kernel(const rc_capture *capture, rc_error *error)
{
    rc_node node = rc_run_node(capture->run, capture->at.process, capture->at.event);
    const rc_site *site = node.site;
    rc_plan plan = {.mode = RC_PLAN_SINGLE,
                    .form = rc_form_of_site(site),
                    .name = rc_plan_name(site->name),
                    .read_count = site->read_count,
                    .scalar_count = site->scalar_count};
    uint64_t *words = rc_memory_new(plan.read_count + plan.scalar_count, sizeof *words);
    bool told_apart = false;
    for (uint32_t i = 0; i < site->read_count; i++) {
        if (node.event->operands[i].sight == RC_SEEN)
            words[i] = node.event->operands[i].digest;
        told_apart |= words[i] != 0;
    }
    for (uint32_t i = 0; i < site->scalar_count; i++)
        words[site->read_count + i] = node.event->scalars[i];
    bool by_position = node.event->drew || !told_apart;
    /* Without steps, only the count of calls says that the kernel has been missed. Threads may reorder a few,
     * so an eighth more are allowed. */
    bool bounded = rc_run_process_count(capture->run) == 1 && !rc_run_process(capture->run, 0)->steps;
    uint64_t earlier = by_position || bounded ? count_earlier_calls(capture->run, capture->at, plan.form) : 0;
    plan.skip = by_position ? earlier : 0;
    plan.limit = bounded ? earlier + earlier / 8 + 1 : 0;
    plan.step = rc_capture_steps_before(capture->run, capture->at);
    bool made = rc_run_check(capture->run, error) && rc_capture_rerun(capture, plan, words, error);
    free(words);
    return made;
}

static void explain_miss(const rc_capture *capture, const rc_run *again, const rc_finding *finding,
                         rc_error *error)
{
    const char *name = rc_run_path(capture->run);
    const rc_part *part = rc_run_part(again, 0);
    if (!rc_session_was_stopped(capture->folder) && (part->status || part->signal)) {
        char *words = rc_session_last_words(rc_path_format("%s/" RC_SESSION_LOG, capture->folder).text);
        rc_error_set(error,
                     "%s no longer repeats: its command ended with %s %" PRIu64 " before the kernel%s%s",
                     name, part->signal ? "signal" : "status", part->signal ? part->signal : part->status,
                     *words ? ", saying: " : "", words);
        free(words);
    } else if (finding->origins.count) {
        const rc_origin *origin = &finding->origins.items[0];
        const rc_site *site = origin->sides[origin->culprit].site;
        rc_error_set(error,
                     "%s no longer repeats: run again, it parts from its recording at step %" PRIu64
                     ", in %s%s (%s). Its script or data may have changed, or it resumed from a checkpoint",
                     name, origin->step, rc_describe_name(site->name).text, rc_describe_at(site).text,
                     rc_cause_name(origin->cause));
    } else {
        rc_error_set(error,
                     "%s no longer repeats: run again, it never gave the kernel the recorded inputs and "
                     "settings. Its script may have changed, or it resumed from a checkpoint, or native code "
                     "wrote to an input, which `record --reread` would show",
                     name);
    }
}

/* True if `at` was moved to an earlier call that raced. Otherwise the error says what happened instead. */
static bool follow_race(rc_capture *capture, rc_error *error)
{
    rc_run *again = rc_run_open(rc_path_format("%s/run", capture->folder).text, error);
    if (!again)
        return false;
    rc_finding finding = {0};
    for (int strict = 0; strict < 2 && !finding.origins.count; strict++) {
        rc_finding_clear(&finding);
        rc_diff(rc_run_whole(capture->run), again,
                &(rc_diff_options){.strict = strict, .code = rc_machine_code_read}, &finding, error);
    }
    explain_miss(capture, again, &finding, error);
    const rc_origin *origin = finding.origins.count ? &finding.origins.items[0] : NULL;
    const rc_site *site = rc_run_node(capture->run, capture->at.process, capture->at.event).site;
    bool raced = origin && origin->relation == RC_SAME_OPERATOR &&
                 (rc_cause_is_racy(origin->cause) || origin->cause == RC_CAUSE_UNKNOWN) &&
                 rc_site_key(origin->sides[0].site) == rc_site_key(site) &&
                 rc_run_part_of(capture->run, origin->sides[0].at.process) ==
                     rc_run_part_of(capture->run, capture->at.process);
    if (raced)
        capture->at = origin->sides[0].at;
    rc_finding_clear(&finding);
    rc_run_close(again);
    return raced;
}

rc_capture_end rc_capture_kernel(rc_capture *capture, rc_error *error)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!rerun_to_kernel(capture, error))
            return RC_CAPTURE_FAILED;
        if (rc_file_size(rc_path_format("%s/" RC_PLAN_KERNEL, capture->folder).text) >= 0)
            return RC_CAPTURED;
        if (!follow_race(capture, error))
            break;
        capture->host->say("the kernel raced earlier this time, so that call is captured instead");
    }
    return RC_CAPTURE_MISSED;
}

bool rc_capture_step(const rc_capture *capture, rc_error *error)
{
    rc_plan plan = {.mode = RC_PLAN_SURVEY, .step = rc_capture_steps_before(capture->run, capture->at)};
    return rc_capture_rerun(capture, plan, NULL, error);
}
