#include "replay/survey.h"

#include "base/table.h"
#include "base/words.h"
#include "store/trainings.h"

#include <inttypes.h>

/* Returns the bytes that their captures will take. */
static double list_kernels(rc_survey *survey, const rc_capture *capture, int side)
{
    rc_run *run = rc_run_whole(capture->run);
    uint32_t process = capture->at.process;
    uint64_t step = rc_capture_steps_before(run, capture->at);
    uint64_t first = step ? rc_run_step(run, process, step - 1).event : 0;
    uint64_t end = step < rc_run_process(run, process)->steps ? rc_run_step(run, process, step).event
                                                              : rc_run_process(run, process)->events;
    rc_map calls = {0};
    double bytes = 0;
    for (uint64_t event = first; event < end && !rc_run_is_damaged(run); event++) {
        const rc_site *site = rc_run_node(run, process, event).site;
        rc_run_trim(run);
        if (site->kind != RC_KERNEL || !(site->flags & RC_OPERATOR_GENERATED))
            continue;
        uint64_t call = (*rc_map_at(&calls, rc_form_of_site(site)))++;
        if (!call)
            RC_PUSH(survey, (rc_surveyed){.site = site, .side = side});
        bytes += call < RC_PLAN_SURVEY_CALLS ? rc_capture_size(site) : 0;
    }
    rc_map_clear(&calls);
    return bytes;
}

static void judge_calls(rc_surveyed *kernel, const char *folder)
{
    for (int call = 0; call < RC_PLAN_SURVEY_CALLS; call++) {
        rc_path path = rc_path_format("%s/" RC_PLAN_KERNEL "/%016" PRIx64 "-%d", folder,
                                      rc_form_of_site(kernel->site), call);
        if (rc_file_size(path.text) < 0) {
            if (!call)
                kernel->unchecked = rc_string_copy("it did not run again");
            return;
        }
        rc_results results;
        rc_error error;
        const char *reason =
            rc_results_read(path.text, &results, &error) ? results.no_reference : error.message;
        if (*reason && !kernel->unchecked)
            kernel->unchecked = rc_string_copy(reason);
        for (size_t i = 0; i < results.outputs.count && reason != error.message; i++) {
            const rc_output *output = &results.outputs.items[i];
            rc_accuracy accuracy = rc_accuracy_of(output, output);
            if (!accuracy.judgement && output->reference.file.data && output->first.count &&
                !kernel->unchecked)
                kernel->unchecked = rc_string_copy("float64 does not settle it for one of its results");
            if (rc_accuracy_share(&accuracy) > rc_accuracy_share(&kernel->accuracy))
                kernel->accuracy = accuracy;
        }
        rc_results_clear(&results);
    }
}

static int compare_errors(const void *first, const void *second)
{
    const rc_surveyed *a = first, *b = second;
    int order = RC_ORDER(rc_accuracy_share(&b->accuracy), rc_accuracy_share(&a->accuracy));
    return order ? order : a->side != b->side ? a->side - b->side : strverscmp(a->site->name, b->site->name);
}

bool rc_survey_add(rc_survey *survey, const rc_capture *capture, int side, const char *scratch,
                   rc_error *error)
{
    size_t first = survey->count;
    double bytes = list_kernels(survey, capture, side);
    if (survey->count == first)
        return rc_run_check(capture->run, error);
    if (!rc_tree_check_room(scratch, bytes, "capturing the step's fused kernels under TMPDIR", error))
        return false;
    capture->host->say(rc_words_format("running %s again, to check %s", rc_run_path(capture->run),
                                       rc_words_count(survey->count - first, "fused kernel").text)
                           .text);
    if (!rc_capture_step(capture, error))
        return false;
    for (size_t i = first; i < survey->count; i++)
        judge_calls(&survey->items[i], capture->folder);
    rc_tree_remove(capture->folder);
    RC_SORT(survey, compare_errors);
    return true;
}

void rc_survey_clear(rc_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        free(survey->items[i].unchecked);
    free(survey->items);
    *survey = (rc_survey){0};
}
