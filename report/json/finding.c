#include "report/finding.h"

#include "diff/describe.h"
#include "report/non_finite.h"

static void add_side(cJSON *object, const char *name, const rc_side *side)
{
    cJSON *item = cJSON_AddObjectToObject(object, name);
    cJSON_AddStringToObject(item, "kernel", side->site->name);
    cJSON_AddStringToObject(item, "module", side->site->module);
    cJSON_AddStringToObject(item, "phase", rc_phase_name(side->site->phase));
    cJSON *launches = cJSON_AddArrayToObject(item, "launches");
    for (uint32_t i = 0; i < side->site->launch_count; i++)
        cJSON_AddItemToArray(launches, cJSON_CreateString(side->site->launches[i].name));
    rc_json_add_optional(item, "launch", side->launch);
    cJSON_AddItemToObject(item, "graph_replay",
                          side->graph_replay ? cJSON_CreateNumber((double)side->graph_replay)
                                             : cJSON_CreateNull());
    rc_json_add_strings(item, "region", &side->region);
}

static void add_zoom(cJSON *object, const rc_origin *origin)
{
    cJSON *zoom = cJSON_AddObjectToObject(object, "zoom");
    rc_json_add_count(zoom, "from", origin->zoom.from);
    rc_json_add_count(zoom, "to", origin->zoom.to);
    rc_json_add_strings(zoom, "commands", &origin->commands);
}

void rc_origin_fill_json(cJSON *object, const rc_origin *origin)
{
    rc_json_add_count(object, "step", origin->step);
    if (origin->rank == RC_RANK_UNKNOWN)
        cJSON_AddNullToObject(object, "rank");
    else
        rc_json_add_count(object, "rank", origin->rank);
    cJSON_AddStringToObject(object, "phase", rc_phase_name(origin->sides[origin->culprit].site->phase));
    for (int side = 0; side < 2; side++) {
        if (origin->relation == RC_UNRECORDED)
            cJSON_AddNullToObject(object, rc_side_name(side));
        else
            add_side(object, rc_side_name(side), &origin->sides[side]);
    }
    if (origin->zoom.to)
        add_zoom(object, origin);
    cJSON *sources = cJSON_AddArrayToObject(object, "sources");
    for (size_t i = 0; i < origin->source_count; i++) {
        const rc_source *source = &origin->sources[i];
        cJSON *item = rc_json_append(sources);
        cJSON_AddStringToObject(item, "file", source->file);
        rc_json_add_count(item, "line", source->line);
        cJSON_AddStringToObject(item, "role", source->role);
        cJSON_AddStringToObject(item, "function", source->function);
        cJSON_AddStringToObject(item, "text", source->text);
    }
    cJSON_AddStringToObject(object, "cause", rc_cause_name(origin->cause));
    cJSON_AddStringToObject(object, "confidence", origin->confirmed ? "confirmed" : "suspected");
    rc_json_add_strings(object, "evidence", &origin->evidence);
    cJSON_AddStringToObject(object, "remedy", origin->remedy);
    rc_json_add_strings(object, "source_diff", &origin->source_diff);
    rc_json_add_count(object, "count", origin->count);
}

static void add_verdict(cJSON *object, const char *name, rc_verdict verdict)
{
    rc_json_add_optional(object, name, verdict == RC_ABSENT ? NULL : rc_verdict_name(verdict));
}

static void add_coverage(cJSON *document, const rc_finding *finding)
{
    cJSON *coverage = cJSON_AddObjectToObject(document, "coverage");
    for (int side = 0; side < 2; side++) {
        const rc_summary *summary = &finding->summaries[side];
        cJSON *item = cJSON_AddObjectToObject(coverage, rc_side_name(side));
        rc_json_add_count(item, "kernels", summary->kernels);
        rc_json_add_count(item, "unrecorded_kernels", summary->outlined);
        rc_json_add_count(item, "unseen", rc_counts_total(&summary->unseen));
        rc_json_add_reasons(item, "unseen_reasons", &summary->unseen);
        rc_json_add_count(item, "steps", summary->steps);
        cJSON_AddItemToObject(item, "training",
                              summary->training ? cJSON_CreateNumber((double)summary->training)
                                                : cJSON_CreateNull());
        cJSON_AddBoolToObject(item, "complete", rc_summary_is_complete(summary));
    }
    cJSON *compared = cJSON_AddObjectToObject(document, "compared");
    rc_json_add_count(compared, "first_step", finding->first_step);
    rc_json_add_count(compared, "steps", finding->ledger.matched[RC_COMPARED_STEP]);
    rc_json_add_count(compared, "values", finding->ledger.matched[RC_COMPARED_VALUE]);
    rc_json_add_count(compared, "weights", finding->ledger.matched[RC_COMPARED_WEIGHT]);
    rc_json_add_count(compared, "files", finding->ledger.matched[RC_COMPARED_FILE]);
}

static void add_gap(cJSON *object, const char *name, const rc_gap *gap)
{
    cJSON *item = cJSON_AddObjectToObject(object, name);
    const rc_line *line = rc_describe_line(gap->site);
    rc_json_add_count(item, "step", gap->step);
    cJSON_AddItemToObject(item, "file", line ? cJSON_CreateString(line->file) : cJSON_CreateNull());
    cJSON_AddItemToObject(item, "line", line ? cJSON_CreateNumber(line->number) : cJSON_CreateNull());
    for (int side = 0; side < 2; side++)
        cJSON_AddNumberToObject(item, rc_side_name(side), gap->values[side]);
    cJSON_AddNumberToObject(item, "gap", gap->size);
}

static void add_gaps(cJSON *document, const rc_finding *finding)
{
    cJSON *gaps = finding->first_gap.site ? cJSON_CreateObject() : cJSON_CreateNull();
    cJSON_AddItemToObject(document, "metric_gaps", gaps);
    if (finding->first_gap.site) {
        add_gap(gaps, "first", &finding->first_gap);
        add_gap(gaps, "widest", &finding->widest_gap);
    }
}

static void add_inputs(cJSON *document, const rc_finding *finding)
{
    cJSON *inputs = cJSON_AddArrayToObject(document, "inputs");
    for (size_t i = 0; i < finding->inputs.count; i++) {
        const rc_run_input *const *sides = finding->inputs.items[i].sides, *any = sides[!sides[0]];
        cJSON *item = rc_json_append(inputs);
        cJSON_AddStringToObject(item, "kind", any->kind);
        cJSON_AddStringToObject(item, "name", any->name);
        for (int side = 0; side < 2; side++)
            rc_json_add_optional(item, rc_side_name(side), sides[side] ? sides[side]->version : NULL);
    }
}

cJSON *rc_finding_json(const rc_finding *finding)
{
    cJSON *document = rc_json_document();
    add_verdict(document, "verdict", finding->verdict);
    cJSON *outcomes = cJSON_AddObjectToObject(document, "outcomes");
    add_verdict(outcomes, "weights", finding->weights);
    add_verdict(outcomes, "metrics", finding->metrics);
    add_inputs(document, finding);
    rc_json_add_optional(document, "sweep", finding->choice_of_trial);
    add_gaps(document, finding);
    if (finding->origins.count)
        rc_origin_fill_json(cJSON_AddObjectToObject(document, "first"), &finding->origins.items[0]);
    else
        cJSON_AddNullToObject(document, "first");
    cJSON *origins = cJSON_AddArrayToObject(document, "origins");
    for (size_t i = 0; i < finding->origins.count; i++)
        rc_origin_fill_json(rc_json_append(origins), &finding->origins.items[i]);
    rc_non_finite_add_json(document, &finding->non_finite);
    rc_json_add_strings(document, "doubts", &finding->ledger.open);
    rc_json_add_strings(document, "notes", &finding->notes);
    rc_json_add_strings(document, "not_compared", &finding->ledger.excused);
    rc_json_add_strings(document, "differing_files", &finding->differing_files);
    rc_json_add_strings(document, "could_race", &finding->could_race);
    cJSON *environment = cJSON_AddArrayToObject(document, "environment");
    for (size_t i = 0; i < finding->environment.count; i++) {
        cJSON *item = rc_json_append(environment);
        cJSON_AddStringToObject(item, "key", finding->environment.items[i].key);
        for (int side = 0; side < 2; side++)
            cJSON_AddStringToObject(item, rc_side_name(side), finding->environment.items[i].values[side]);
    }
    cJSON_AddBoolToObject(document, "different_machines", finding->has_other_machines);
    add_coverage(document, finding);
    return document;
}
