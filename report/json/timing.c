#include "report/timing.h"
#include "diff/describe.h"

enum {
    GAP_LIMIT = 20 /* every place has a gap, so only those that changed most are listed */
};

static const char *const paces[] = {[RC_PACE_UNKNOWN] = "too-few-steps",
                                    [RC_PACE_UNCLEAR] = "no-clear-change",
                                    [RC_PACE_SLOWER] = "slower",
                                    [RC_PACE_FASTER] = "faster"};
static const char *const units[RC_STEP_TIME_END_COUNT] = {"step", "backward-pass", "batch", "read-back",
                                                          "run"};
static const char *const activities[RC_ACTIVITY_COUNT] = {"data",        "forward",   "backward", "optimizer",
                                                          "collectives", "compiling", "other"};

/* To a millionth, which for a time is a nanosecond. */
static void add_rounded(cJSON *object, const char *name, double value)
{
    cJSON_AddNumberToObject(object, name, strtod(rc_words_format("%.6f", value).text, NULL));
}

static void add_pair(cJSON *object, const char *name, const double values[2])
{
    for (int side = 0; side < 2; side++)
        add_rounded(object, rc_words_format("%s_%s", rc_side_name(side), name).text, values[side]);
}

static void add_change(cJSON *object, const rc_timing_change *change)
{
    add_pair(object, "ms", change->typical);
    cJSON_AddStringToObject(object, "verdict", paces[change->pace]);
}

static void fill_part(cJSON *object, const rc_timing_activity *part)
{
    add_change(object, &part->change);
    add_pair(object, "median_ms", part->median);
    add_pair(object, "p90_ms", part->p90);
}

static void fill_rank(cJSON *object, const rc_timing_rank *rank)
{
    rc_json_add_count(object, "rank", rank->rank);
    cJSON_AddStringToObject(object, "unit", units[rank->unit]);
    fill_part(cJSON_AddObjectToObject(object, "step"), &rank->activities[RC_ACTIVITY_ALL]);
    cJSON *phases = cJSON_AddObjectToObject(object, "phases");
    for (int i = 0; i < RC_ACTIVITY_COUNT; i++)
        fill_part(cJSON_AddObjectToObject(phases, activities[i]), &rank->activities[i]);
    for (int side = 0; side < 2; side++) {
        const rc_timing_side *run = &rank->sides[side];
        cJSON *item = cJSON_AddObjectToObject(object, rc_side_name(side));
        rc_json_add_count(item, "steps", run->steps);
        rc_json_add_count(item, "warm_up_steps", run->skipped);
        add_rounded(item, "warm_up_compiling_ms", run->compiling);
        add_rounded(item, "recorder_ms", run->own);
        add_rounded(item, "queueing_ms", run->queueing);
        add_rounded(item, "probe_ms", run->probe);
    }
}

static void fill_place(cJSON *object, const rc_timing_place *place)
{
    const rc_line *line = rc_describe_line(place->site);
    add_change(object, &place->change);
    rc_json_add_optional(object, "file", line ? line->file : NULL);
    if (line)
        rc_json_add_count(object, "line", line->number);
    else
        cJSON_AddNullToObject(object, "line");
}

void rc_timing_add_json(cJSON *document, const rc_timing *timing)
{
    const rc_timing_rank *chosen = &timing->ranks.items[timing->chosen];
    const rc_timing_change *whole = &chosen->activities[RC_ACTIVITY_ALL].change;
    cJSON *time = cJSON_AddObjectToObject(document, "time");
    cJSON_AddStringToObject(time, "verdict", paces[whole->pace]);
    rc_json_add_optional(time, "phase",
                         rc_timing_is_clear(whole) ? activities[rc_timing_main_activity(chosen)] : NULL);
    fill_rank(time, chosen);
    cJSON *kernels = cJSON_AddArrayToObject(time, "kernels");
    for (size_t i = 0; i < timing->kernels.count; i++) {
        const rc_timing_kernel *kernel = &timing->kernels.items[i];
        cJSON *item = rc_json_append(kernels);
        cJSON_AddStringToObject(item, "kernel", kernel->name);
        add_change(item, &kernel->change);
        add_pair(item, "calls", kernel->calls);
        fill_place(cJSON_AddObjectToObject(item, "place"), &kernel->place);
    }
    cJSON *gaps = cJSON_AddArrayToObject(time, "gaps");
    for (size_t i = 0; i < timing->gaps.count && i < GAP_LIMIT; i++) {
        cJSON *item = rc_json_append(gaps);
        cJSON_AddStringToObject(item, "before", timing->gaps.items[i].site->name);
        fill_place(item, &timing->gaps.items[i]);
    }
    cJSON *ranks = cJSON_AddArrayToObject(time, "ranks");
    for (size_t i = 0; i < timing->ranks.count; i++)
        fill_rank(rc_json_append(ranks), &timing->ranks.items[i]);
    rc_json_add_strings(time, "notes", &timing->notes);
}
