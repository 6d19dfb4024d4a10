#include "report/show.h"
#include "diff/non_finite/non_finite.h"
#include "report/non_finite.h"
#include "report/run_profile.h"
#include "report/trainings.h"
#include "tools/command/command.h"

#include <inttypes.h>

static bool show(const rc_call *call, rc_run *run, const rc_summary *summary, rc_error *error)
{
    uint64_t step = 0, last = summary->first_step + summary->steps;
    bool one_step = rc_call_value(call, "step");
    if (!rc_call_number(call, "step", &step, error))
        return false;
    if (one_step && (step < summary->first_step || step > last))
        return RC_FAIL(
            error, "the run '%s' has no step %" PRIu64 ": its kernels are in steps %" PRIu64 " to %" PRIu64,
            rc_run_path(run), step, summary->first_step, last);
    rc_non_finite non_finite = {0};
    rc_non_finite_add(&non_finite, 0, run, summary);
    rc_run_profile profile = {0};
    rc_training_summaries trainings = rc_trainings_summarise(run);
    if (!one_step)
        rc_run_profile_init(&profile, run, summary);
    if (rc_call_value(call, "json")) {
        cJSON *document = rc_show_json(run, summary);
        rc_non_finite_add_json(document, &non_finite);
        rc_trainings_add_json(document, &trainings);
        if (one_step)
            rc_show_step_add(document, run, step);
        else
            rc_run_profile_add(document, &profile);
        if (rc_run_is_damaged(run))
            cJSON_Delete(document);
        else
            rc_json_print(document, stdout);
    } else if (one_step) {
        rc_show_step_print(rc_terminal_for(stdout), run, step);
    } else {
        rc_terminal out = rc_terminal_for(stdout);
        rc_show_print(out, run, summary);
        if (!rc_run_is_damaged(run)) {
            rc_trainings_print(out, run, &trainings);
            rc_non_finite_print(out, &non_finite, NULL);
            rc_run_profile_print(out, &profile, summary);
        }
        rc_show_print_environment(out, summary);
    }
    free(trainings.items);
    rc_run_profile_clear(&profile);
    rc_origin_clear(&non_finite.origin);
    return rc_run_check(run, error);
}

static int run(const rc_call *call)
{
    rc_error error;
    rc_run *opened = rc_run_open(call->operands[0], &error);
    if (!opened)
        return rc_call_fail(call, &error);
    rc_summary summary;
    rc_summary_init(&summary, opened);
    bool shown = show(call, opened, &summary, &error);
    rc_summary_clear(&summary);
    rc_run_close(opened);
    return shown ? 0 : rc_call_fail(call, &error);
}

const rc_command rc_command_show = {
    .name = "show",
    .summary = "Describe a run, or list the kernels of one of its steps",
    .usage = "RUN [--json] [--step N]",
    .description =
        "Says whether RUN is complete, what went unseen, and what it really did: compiled or eager, "
        "devices,\n"
        "types, parameters, batch shapes, kernels in each phase of a step, and the read-backs that make the\n"
        "host wait for a GPU. Then come the versions and settings that it ran on. It also says when a NaN\n"
        "or an infinity reached an outcome, and for a run recorded with --measure, which kernel made it.\n"
        "It lists the trainings of a sweep. Other commands take RUN@N for the N-th of them.",
    .example = "reprocheck show a --step 0",
    .options = {{"json", 0, NULL, "Print one JSON document"},
                {"step", 0, "N", "List the kernels of step N, counted from 0"}},
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
