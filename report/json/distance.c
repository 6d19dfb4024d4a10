#include "report/distance.h"

/* A negative gap stands for none. */
static void add_gap(cJSON *object, const char *name, double gap)
{
    cJSON_AddItemToObject(object, name, gap < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(gap));
}

static cJSON *describe(const rc_gap_origin *found)
{
    cJSON *object = cJSON_CreateObject();
    rc_origin_fill_json(object, &found->origin);
    add_gap(object, "gap_in", found->gap_in);
    add_gap(object, "gap_out", found->gap_out);
    add_gap(object, "factor", found->gap_out / found->gap_in);
    return object;
}

void rc_distance_add_json(cJSON *document, const rc_distance *distance)
{
    cJSON_AddStringToObject(document, "judgement", rc_distance_judgement_name(distance->judgement));
    cJSON *gaps = cJSON_AddObjectToObject(document, "distance");
    add_gap(gaps, "weights", distance->weights);
    add_gap(gaps, "metrics", distance->metrics);
    add_gap(gaps, "scores", distance->scores);
    cJSON *fault = distance->fault_jump ? describe(&distance->fault) : cJSON_CreateNull();
    if (distance->fault_jump)
        rc_json_add_strings(fault, "commands", &distance->commands);
    cJSON_AddItemToObject(document, "fault", fault);
    cJSON *amplifiers = cJSON_AddArrayToObject(document, "amplifiers");
    for (size_t i = 0; i < distance->amplifiers.count; i++)
        cJSON_AddItemToArray(amplifiers, describe(&distance->amplifiers.items[i]));
    cJSON *hidden = cJSON_AddObjectToObject(document, "could_hide");
    add_gap(hidden, "first_step", distance->resolution[0] > 0 ? distance->resolution[0] : -1);
    add_gap(hidden, "last_step", distance->resolution[0] > 0 ? distance->resolution[1] : -1);
    rc_json_add_strings(document, "settings", &distance->settings);
    cJSON_DeleteItemFromObject(document, "doubts");
    rc_json_add_strings(document, "doubts", &distance->doubts);
    for (size_t i = 0; i < distance->notes.count; i++)
        cJSON_AddItemToArray(cJSON_GetObjectItem(document, "notes"),
                             cJSON_CreateString(distance->notes.items[i]));
}
