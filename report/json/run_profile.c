#include "diff/describe.h"
#include "diff/charts/readings.h"
#include "report/run_profile.h"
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

static void add_tensors(cJSON *object, const rc_portrait *portrait)
{
    add_counts(object, "types", &portrait->types);
    add_counts(object, "devices", &portrait->devices);
    cJSON *batch = cJSON_AddArrayToObject(object, "batch"),
          *largest = cJSON_AddArrayToObject(object, "largest");
    for (size_t i = 0; i < portrait->batch.count; i++) {
        const rc_input *input = &portrait->batch.items[i];
        cJSON *item = append_tensor(batch, input->site, input->slot, input->most);
        add_sizes(item, "least_sizes", input->least, input->slot->rank);
        cJSON_AddBoolToObject(item, "changes", input->changes);
    }
    for (const rc_result_of *result = portrait->largest;
         result < portrait->largest + RC_PORTRAIT_LARGEST && result->slot; result++)
        append_tensor(largest, result->site, result->slot, result->slot->sizes);
}

static void add_mean(cJSON *object, const char *name, uint64_t count, uint64_t steps)
{
    cJSON_AddNumberToObject(object, name, (double)count / (double)steps);
}

static void add_sample(cJSON *sample, const rc_portrait *portrait)
{
    rc_json_add_count(sample, "rank", portrait->rank);
    rc_json_add_count(sample, "first_step", portrait->first_step);
    rc_json_add_count(sample, "steps", portrait->steps);
    cJSON_AddBoolToObject(sample, "partial", portrait->is_partial);
    cJSON_AddStringToObject(sample, "mode", rc_portrait_mode(portrait));
    rc_json_add_count(sample, "threads", portrait->threads);
    rc_json_add_strings(sample, "settings", &portrait->settings);
    add_tensors(sample, portrait);
    cJSON *step = cJSON_AddObjectToObject(sample, "per_step");
    rc_json_add_count(step, "kernels", portrait->median);
    rc_json_add_count(step, "fewest", portrait->fewest);
    rc_json_add_count(step, "most", portrait->most);
    cJSON *phases = cJSON_AddObjectToObject(step, "phases");
    for (rc_phase phase = 0; phase < RC_PHASE_COUNT; phase++)
        add_mean(phases, rc_phase_name(phase), portrait->phases[phase], portrait->steps);
    add_mean(step, "generated", portrait->generated, portrait->steps);
    add_mean(step, "launches", portrait->launches, portrait->steps);
    add_mean(step, "graphs", portrait->graphs, portrait->steps);
    add_mean(step, "collectives", portrait->collectives, portrait->steps);
    add_mean(step, "draws", portrait->draws, portrait->steps);
}

void rc_portrait_add(cJSON *document, const rc_portrait *portrait)
{
    if (portrait->steps)
        add_sample(cJSON_AddObjectToObject(document, "sample"), portrait);
    else
        cJSON_AddNullToObject(document, "sample");
    cJSON *optimizers = cJSON_AddArrayToObject(document, "optimizers");
    for (size_t i = 0; i < portrait->optimizers.count; i++) {
        const rc_optimizer *optimizer = &portrait->optimizers.items[i];
        cJSON *item = rc_json_append(optimizers);
        cJSON_AddStringToObject(item, "name", optimizer->state->name);
        rc_json_add_count(item, "parameters", optimizer->parameters);
        rc_json_add_count(item, "tensors", optimizer->tensors);
        rc_json_add_count(item, "buffers", optimizer->buffers);
        add_counts(item, "types", &optimizer->types);
        rc_json_add_strings(item, "state", &optimizer->keeps);
    }
    cJSON *readbacks = cJSON_AddArrayToObject(document, "readbacks");
    for (size_t i = 0; i < portrait->waits.count; i++) {
        const rc_wait *wait = &portrait->waits.items[i];
        cJSON *item = append_site(readbacks, wait->site, rc_readings_line(wait->site));
        rc_json_add_count(item, "count", wait->count);
        rc_json_add_count(item, "steps", wait->steps);
        rc_json_add_count(item, "busy_steps", wait->busy_steps);
        add_mean(item, "per_step", wait->count, wait->steps);
        cJSON_AddBoolToObject(item, "on_device", wait->on_device);
    }
}
