#include "report/show.h"

#include "base/words.h"

#include <inttypes.h>

static void print_list(rc_terminal out, const char *label, const rc_strings *items)
{
    for (size_t i = 0; i < items->count; i++)
        rc_terminal_field(out, i ? "" : label, "%s", items->items[i]);
}

static void print_in_flight(rc_terminal out, const rc_run *run)
{
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        for (size_t j = 0; j < process->in_flight.count && !rc_process_is_loader(process); j++)
            rc_terminal_field(out, "died in", "%s, in step %" PRIu64 " on rank %" PRIu64,
                              process->in_flight.items[j],
                              rc_run_part_of(run, i)->first_step + process->steps, rc_process_rank(process));
    }
}

void rc_show_print(rc_terminal out, const rc_run *run, const rc_summary *summary)
{
    const rc_part *part = rc_run_part(run, 0);
    bool complete = rc_summary_is_complete(summary);
    rc_terminal_put(out, complete ? RC_GOOD : RC_DOUBTFUL, complete ? "complete" : "incomplete");
    rc_terminal_line(out, " run of %s and %s, in %s", rc_words_count(summary->kernels, "kernel").text,
                     rc_words_count(summary->steps, "step").text,
                     rc_words_count(rc_run_process_count(run), "process").text);
    rc_terminal_end_line(out);
    const char *command = rc_facts_get(&part->facts, "command");
    rc_terminal_field_unwrapped(out, "command", "%s", command ? command : "");
    rc_terminal_field_unwrapped(out, "in", "%s", part->directory);
    rc_terminal_field(out, "started", "%s, with reprocheck %s at level %s", part->started, part->version,
                      part->level);
    print_list(out, "failed", &summary->failures);
    print_list(out, "gaps", &summary->gaps);
    print_list(out, "because", &summary->refusals);
    print_in_flight(out, run);
    for (size_t i = 0; i < summary->unseen.count; i++)
        rc_terminal_field(out, i ? "" : "unseen", "%s (%s)", summary->unseen.items[i].reason,
                          rc_words_count(summary->unseen.items[i].count, "time").text);
    rc_terminal_end_line(out);
    for (size_t i = 0; i < summary->environment.count; i++) {
        const rc_fact *fact = &summary->environment.items[i];
        if (strcmp(fact->key, "command") != 0)
            rc_terminal_line(out, "  %-28s %s", fact->key, fact->value);
    }
}

static void add_processes(cJSON *document, const rc_run *run)
{
    cJSON *processes = cJSON_AddArrayToObject(document, "processes");
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        const char *role = rc_facts_get(&process->facts, RC_FACT_ROLE);
        cJSON *item = rc_json_append(processes);
        rc_json_add_count(item, "rank", rc_process_rank(process));
        cJSON_AddStringToObject(item, "role", role ? role : "main");
        rc_json_add_count(item, "kernels", process->kernels);
        rc_json_add_count(item, "steps", process->steps);
        cJSON_AddBoolToObject(item, "ended", process->ended);
        rc_json_add_strings(item, "in_flight", &process->in_flight);
    }
}

cJSON *rc_show_json(const rc_run *run, const rc_summary *summary)
{
    const rc_part *part = rc_run_part(run, 0);
    cJSON *document = rc_json_document();
    cJSON_AddBoolToObject(document, "complete", rc_summary_is_complete(summary));
    rc_json_add_count(document, "kernels", summary->kernels);
    rc_json_add_count(document, "steps", summary->steps);
    rc_json_add_count(document, "unseen", rc_counts_total(&summary->unseen));
    rc_json_add_reasons(document, "unseen_reasons", &summary->unseen);
    rc_json_add_strings(document, "gaps", &summary->gaps);
    rc_json_add_strings(document, "failures", &summary->failures);
    rc_json_add_strings(document, "command", &part->command);
    cJSON_AddStringToObject(document, "id", part->id);
    cJSON_AddStringToObject(document, "started", part->started);
    cJSON_AddStringToObject(document, "level", part->level);
    rc_json_add_count(document, "format", part->format);
    cJSON_AddStringToObject(document, "digest", part->digest);
    add_processes(document, run);
    cJSON *environment = cJSON_AddObjectToObject(document, "environment");
    for (size_t i = 0; i < summary->environment.count; i++)
        cJSON_AddStringToObject(environment, summary->environment.items[i].key,
                                summary->environment.items[i].value);
    return document;
}
