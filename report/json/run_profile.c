#include "report/run_profile.h"
#include "diff/charts/readings.h"
#include "diff/describe.h"
#include "trace/view.h"

static void add_counts(cJSON *object, const char *name, const rc_counts *counts)
{
    cJSON *item = cJSON_AddObjectToObject(object, name);
    for (size_t i = 0; i < counts->count; i++)
        rc_json_add_count(item, counts->items[i].reason, counts->items[i].count);
}

static void add_sizes(cJSON *object, const char *name, const int64_t *sizes, uint32_t rank)
{
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (uint32_t i = 0; i < rank; i++)
        cJSON_AddItemToArray(array, cJSON_CreateNumber((double)sizes[i]));
}

static cJSON *append_site(cJSON *array, const rc_site *site, const rc_line *line)
{
    cJSON *item = rc_json_append(array);
    cJSON_AddStringToObject(item, "kernel", site->name);
    cJSON_AddStringToObject(item, "phase", rc_phase_name(site->phase));
    rc_json_add_optional(item, "module", site->module);
    rc_json_add_optional(item, "file", line ? line->file : NULL);
    rc_json_add_count(item, "line", line ? line->number : 0);
    rc_json_add_optional(item, "text", line ? line->text : NULL);
    return item;
}

static cJSON *append_tensor(cJSON *array, const rc_site *site, const rc_slot *slot, const int64_t *sizes)
{
    cJSON *item = append_site(array, site, rc_describe_line(site));
    cJSON_AddStringToObject(item, "dtype", rc_dtype_name(slot->dtype));
    cJSON_AddStringToObject(item, "device", rc_slot_device(slot).text);
    add_sizes(item, "sizes", sizes, slot->rank);
    return item;
}

static void add_tensors(cJSON *object, const rc_run_profile *profile)
{
    add_counts(object, "types", &profile->types);
    add_counts(object, "devices", &profile->devices);
    cJSON *batch = cJSON_AddArrayToObject(object, "batch"),
          *largest = cJSON_AddArrayToObject(object, "largest");
    for (size_t i = 0; i < profile->batch.count; i++) {
        const rc_input *input = &profile->batch.items[i];
        cJSON *item = append_tensor(batch, input->site, input->slot, input->most);
        add_sizes(item, "least_sizes", input->least, input->slot->rank);
        cJSON_AddBoolToObject(item, "changes", input->changes);
    }
    for (const rc_result_of *result = profile->largest;
         result < profile->largest + RC_RUN_PROFILE_LARGEST && result->slot; result++)
        append_tensor(largest, result->site, result->slot, result->slot->sizes);
}

static void add_mean(cJSON *object, const char *name, uint64_t count, uint64_t steps)
{
    cJSON_AddNumberToObject(object, name, (double)count / (double)steps);
}

static void add_sample(cJSON *sample, const rc_run_profile *profile)
{
    rc_json_add_count(sample, "rank", profile->rank);
    rc_json_add_count(sample, "first_step", profile->first_step);
    rc_json_add_count(sample, "steps", profile->steps);
    cJSON_AddBoolToObject(sample, "partial", profile->is_partial);
    cJSON_AddStringToObject(sample, "mode", rc_run_profile_mode(profile));
    rc_json_add_count(sample, "threads", profile->threads);
    rc_json_add_strings(sample, "settings", &profile->settings);
    add_tensors(sample, profile);
    cJSON *step = cJSON_AddObjectToObject(sample, "per_step");
    rc_json_add_count(step, "kernels", profile->median);
    rc_json_add_count(step, "fewest", profile->fewest);
    rc_json_add_count(step, "most", profile->most);
    cJSON *phases = cJSON_AddObjectToObject(step, "phases");
    for (rc_phase phase = 0; phase < RC_PHASE_COUNT; phase++)
        add_mean(phases, rc_phase_name(phase), profile->phases[phase], profile->steps);
    add_mean(step, "generated", profile->generated, profile->steps);
    add_mean(step, "launches", profile->launches, profile->steps);
    add_mean(step, "graphs", profile->graphs, profile->steps);
    add_mean(step, "collectives", profile->collectives, profile->steps);
    add_mean(step, "draws", profile->draws, profile->steps);
}

void rc_run_profile_add(cJSON *document, const rc_run_profile *profile)
{
    if (profile->steps)
        add_sample(cJSON_AddObjectToObject(document, "sample"), profile);
    else
        cJSON_AddNullToObject(document, "sample");
    cJSON *optimizers = cJSON_AddArrayToObject(document, "optimizers");
    for (size_t i = 0; i < profile->optimizers.count; i++) {
        const rc_optimizer *optimizer = &profile->optimizers.items[i];
        cJSON *item = rc_json_append(optimizers);
        cJSON_AddStringToObject(item, "name", optimizer->state->name);
        rc_json_add_count(item, "parameters", optimizer->parameters);
        rc_json_add_count(item, "tensors", optimizer->tensors);
        rc_json_add_count(item, "buffers", optimizer->buffers);
        add_counts(item, "types", &optimizer->types);
        rc_json_add_strings(item, "state", &optimizer->keeps);
    }
    cJSON *readbacks = cJSON_AddArrayToObject(document, "readbacks");
    for (size_t i = 0; i < profile->waits.count; i++) {
        const rc_wait *wait = &profile->waits.items[i];
        cJSON *item = append_site(readbacks, wait->site, rc_readings_line(wait->site));
        rc_json_add_count(item, "count", wait->count);
        rc_json_add_count(item, "steps", wait->steps);
        rc_json_add_count(item, "busy_steps", wait->busy_steps);
        add_mean(item, "per_step", wait->count, wait->steps);
        cJSON_AddBoolToObject(item, "on_device", wait->on_device);
    }
}
