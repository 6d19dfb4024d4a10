#include "report/replay.h"

#include "diff/describe.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static void add_number(cJSON *object, const char *name, bool known, double number)
{
    cJSON_AddItemToObject(object, name,
                          known ? cJSON_CreateNumber(fmin(number, DBL_MAX)) : cJSON_CreateNull());
}

static void add_accuracy(cJSON *object, const rc_accuracy *accuracy)
{
    add_number(object, "rmse", accuracy->judgement, accuracy->rmse);
    add_number(object, "eager_rmse", accuracy->judgement, accuracy->eager_rmse);
    add_number(object, "allowed_rmse", accuracy->judgement, accuracy->allowed);
    cJSON_AddStringToObject(object, "judgement", rc_judgement_name(accuracy->judgement));
}

static void fill_replay(cJSON *object, const rc_replay *replay)
{
    const rc_measurement *measurement = &replay->measurement;
    for (int side = 0; side < 2; side++) {
        const rc_measured_side *measured = &measurement->sides[side];
        cJSON *item = cJSON_AddObjectToObject(object, rc_side_name(side));
        rc_json_add_count(item, "repeats", measured->repeats);
        rc_json_add_count(item, "distinct", measured->distinct);
        cJSON_AddBoolToObject(item, "reproduced", measured->reproduced);
        add_accuracy(item, &measured->accuracy);
    }
    const rc_difference *widest = &measurement->widest;
    bool measured = widest->measured || (widest->elements && !widest->differing);
    add_number(object, "elements", widest->elements, (double)widest->elements);
    add_number(object, "differing", widest->elements, (double)widest->differing);
    add_number(object, "max_ulp", measured, (double)widest->max_ulp);
    add_number(object, "max_absolute", measured, widest->max_absolute);
    cJSON_AddStringToObject(object, "kernel_judgement", rc_judgement_name(measurement->judgement));
    cJSON_AddStringToObject(object, "judgement", rc_judgement_name(replay->judged.judgement));
    rc_json_add_strings(object, "grounds", &replay->judged.grounds);
}

static void fill_survey(cJSON *array, const rc_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        const rc_surveyed *kernel = &survey->items[i];
        cJSON *item = rc_json_append(array);
        cJSON_AddStringToObject(item, "kernel", kernel->site->name);
        cJSON_AddStringToObject(item, "run", rc_side_name(kernel->side));
        add_accuracy(item, &kernel->accuracy);
        rc_json_add_optional(item, "unchecked", kernel->unchecked);
        cJSON *sources = cJSON_AddArrayToObject(item, "sources");
        for (uint32_t j = 0; j < kernel->site->line_count; j++) {
            cJSON *source = rc_json_append(sources);
            cJSON_AddStringToObject(source, "file", kernel->site->lines[j].file);
            rc_json_add_count(source, "line", kernel->site->lines[j].number);
        }
    }
}

void rc_replay_add_json(cJSON *document, const rc_replay *replay)
{
    if (replay->measured)
        fill_replay(cJSON_AddObjectToObject(document, "replay"), replay);
    else
        cJSON_AddNullToObject(document, "replay");
    rc_json_add_optional(document, "not_replayed", replay->not_replayed);
    if (replay->surveyed)
        fill_survey(cJSON_AddArrayToObject(document, "fused"), &replay->survey);
}

static void print_surveyed(rc_terminal out, const rc_surveyed *kernel, const rc_finding *finding)
{
    const rc_accuracy *accuracy = &kernel->accuracy;
    rc_terminal_put(out, accuracy->judgement == RC_BEYOND_ROUNDING ? RC_BAD : RC_PLAIN, "  %-15s",
                    rc_judgement_name(accuracy->judgement));
    if (accuracy->judgement)
        rc_terminal_put(out, RC_PLAIN, " %9.2g %9.2g", accuracy->rmse, accuracy->allowed);
    else
        rc_terminal_put(out, RC_PLAIN, " %9s %9s", "-", "-");
    rc_terminal_put(out, RC_PLAIN, "  %s%s", rc_describe_name(kernel->site->name).text,
                    rc_describe_at(kernel->site).text);
    rc_terminal_put(out, RC_FAINT, "  (%s)", finding->paths[kernel->side]);
    rc_terminal_end_line(out);
    if (kernel->unchecked) {
        rc_terminal_put(out, RC_FAINT, "%41s%s: %s", "",
                        accuracy->judgement ? "partly checked" : "not checked", kernel->unchecked);
        rc_terminal_end_line(out);
    }
}

void rc_judged_print(rc_terminal out, const rc_judged *judged)
{
    rc_terminal_field(out, "judged", "%s", rc_judgement_name(judged->judgement));
    rc_terminal_list(out, "", &judged->grounds);
}

void rc_replay_print(rc_terminal out, const rc_replay *replay, const rc_finding *finding)
{
    if (replay->not_replayed)
        rc_terminal_field(out, "replay", "None: %s.", replay->not_replayed);
    if (replay->judged.grounds.count)
        rc_judged_print(out, &replay->judged);
    if (replay->surveyed && !replay->survey.count)
        rc_terminal_field(out, "fused", "Neither run has a fused kernel in that step.");
    if (!replay->survey.count)
        return;
    rc_terminal_end_line(out);
    rc_terminal_put(out, RC_BOLD,
                    "fused kernels of step %" PRIu64 ", each against its own operators in float64",
                    finding->origins.items[0].step);
    rc_terminal_end_line(out);
    rc_terminal_end_line(out);
    rc_terminal_line(out, "  %-15s %9s %9s  %s", "judgement", "RMSE", "allowed", "kernel");
    for (size_t i = 0; i < replay->survey.count; i++)
        print_surveyed(out, &replay->survey.items[i], finding);
}
