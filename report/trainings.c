#include "report/trainings.h"

#include "diff/describe.h"

enum {
    SHOWN = 200
};

void rc_trainings_print(rc_terminal out, const rc_run *run, const rc_training_summaries *trainings)
{
    if (trainings->count < 2)
        return;
    rc_terminal_line(out, "  %zu trainings. %s@N is the N-th:", trainings->count, rc_run_path(run));
    for (size_t i = 0; i < trainings->count && i < SHOWN; i++) {
        const rc_training_summary *one = &trainings->items[i];
        rc_terminal_line(
            out, "  %6zu  %s, %s, %s%s%s%s%s", i + 1, rc_words_count(one->span.steps, "step").text,
            rc_words_count(one->parameters, "parameter").text, one->optimizer, *one->settings ? " with " : "",
            one->settings, one->first_step ? rc_describe_at(one->first_step).text : "",
            rc_non_finite_outcome_exists(&one->span.start.non_finite) ? ", not finite" : "");
    }
    if (trainings->count > SHOWN)
        rc_terminal_line(out, "          and %zu more, which --json lists", trainings->count - SHOWN);
    rc_terminal_end_line(out);
}

void rc_trainings_add_json(cJSON *document, const rc_training_summaries *trainings)
{
    cJSON *list = cJSON_AddArrayToObject(document, "trainings");
    for (size_t i = 0; i < trainings->count; i++) {
        const rc_training_summary *one = &trainings->items[i];
        cJSON *item = rc_json_append(list);
        rc_json_add_count(item, "number", i + 1);
        rc_json_add_count(item, "steps", one->span.steps);
        rc_json_add_count(item, "parameters", one->parameters);
        cJSON_AddStringToObject(item, "optimizer", one->optimizer);
        cJSON_AddStringToObject(item, "settings", one->settings);
        cJSON_AddBoolToObject(item, "finite", !rc_non_finite_outcome_exists(&one->span.start.non_finite));
    }
}
