#include "replay/graft.h"

#include "base/files.h"
#include "diff/frameworks/pytorch.h"
#include "replay/capture.h"
#include "replay/graft_plan.h"
#include "replay/session.h"
#include "replay/supervisor.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define GRAFT_VARIABLE "REPROCHECK_GRAFT" /* names the folder with the next two, and the saved values */
#define ORDERS_FILE "orders.json"
#define RESULTS_FILE "results" /* a line of JSON for each target, and for each failure */

static bool rerun(const rc_graft_plan *plan, rc_capture capture, const char *scratch, bool computes,
                  bool trust, rc_error *error)
{
    rc_graft_orders orders = rc_graft_orders_make(plan, capture.run, computes);
    rc_recipe recipe = {0};
    rc_path folder = rc_path_format("%s/plan", scratch);
    char *text = cJSON_PrintUnformatted(orders.document);
    if (!text)
        rc_memory_exhausted();
    capture.recipe = &recipe;
    capture.at = orders.last;
    capture.folder = folder.text;
    bool good = rc_run_check(capture.run, error) &&
                rc_capture_recipe(capture.run, orders.last.process, trust, &recipe, error) &&
                rc_tree_check_room(scratch, orders.bytes, "saving the values for that under TMPDIR", error) &&
                rc_file_write(rc_path_format("%s/" ORDERS_FILE, scratch).text, text, strlen(text), error);
    if (good) {
        capture.host->say(rc_words_format("running %s again, to %s", rc_run_path(capture.run),
                                          computes ? "try its operators on those values"
                                                   : "save its values where the gap jumps")
                              .text);
        rc_recipe_set(&recipe, GRAFT_VARIABLE, scratch);
        rc_plan guests = {.mode = RC_PLAN_GRAFT, .step = orders.last_step, .read_count = orders.calls.count};
        good = rc_capture_rerun(&capture, guests, orders.calls.items, error);
    }
    remove(rc_path_format("%s/" ORDERS_FILE, scratch).text);
    rc_recipe_clear(&recipe);
    rc_graft_orders_clear(&orders);
    free(text);
    return good;
}

static double number_in(const cJSON *line, const char *name)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(line, name));
}

static void take_result(rc_graft_plan *plan, const cJSON *line)
{
    const char *failure = cJSON_GetStringValue(cJSON_GetObjectItem(line, "failure"));
    double index = number_in(line, "value"), amplifier = number_in(line, "amplifier"),
           count = (double)plan->values.count;
    if (failure && !plan->failure)
        plan->failure = rc_string_copy(failure);
    if (!(index >= 0 && index < count && amplifier >= 0 && amplifier < count))
        return;
    rc_graft_value *target = &plan->values.items[(size_t)index];
    target->actual = number_in(line, "actual");
    target->residual = number_in(line, "residual");
    target->movement = number_in(line, "movement");
    target->drift = number_in(line, "drift");
    target->amplifier = (uint32_t)amplifier;
    target->is_replayed = !isnan(target->actual + target->residual + target->movement + target->drift);
}

static void read_results(rc_graft_plan *plan, const char *scratch)
{
    char *text = rc_file_text(rc_path_format("%s/" RESULTS_FILE, scratch).text), *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        cJSON *parsed = cJSON_Parse(line);
        take_result(plan, parsed);
        cJSON_Delete(parsed);
    }
    free(text);
    for (size_t i = 0; i < plan->values.count && !plan->failure; i++)
        if (plan->values.items[i].is_target && !plan->values.items[i].is_replayed)
            plan->failure = rc_string_copy(
                "the commands did not compute the same again. They may be unseeded, or have changed");
}

bool rc_graft(rc_distance *distance, const rc_finding *finding, const rc_host *host, bool trust,
              rc_error *error)
{
    rc_graft_plan *plan = &distance->plan;
    int own = distance->reference;
    if (!plan->values.count)
        return true;
    if (!rc_pytorch_is_in(&finding->summaries[0]) || !rc_pytorch_is_in(&finding->summaries[1])) {
        plan->failure = rc_string_copy("only PyTorch's operators can be run on another run's inputs");
        return true;
    }
    char *scratch = rc_tree_make_scratch(error);
    if (scratch &&
        rerun(plan, (rc_capture){.host = host, .run = distance->runs[!own]}, scratch, false, trust, error) &&
        rerun(plan, (rc_capture){.host = host, .run = distance->runs[own]}, scratch, true, trust, error))
        read_results(plan, scratch);
    else
        plan->failure = rc_string_copy(error->message);
    rc_tree_remove(scratch);
    free(scratch);
    return !rc_supervisor_is_interrupted() && rc_run_check(distance->runs[0], error) &&
           rc_run_check(distance->runs[1], error);
}
