#include "report/show.h"

#include "diff/describe.h"

#include <inttypes.h>

static void print_in_flight(rc_terminal out, const rc_run *run)
{
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        const rc_part *part = rc_run_part_of(run, i);
        if (rc_process_is_loader(process))
            continue;
        rc_phrase when = rc_words_format("in step %" PRIu64 " on rank %" PRIu64,
                                         part->first_step + process->steps, rc_process_rank(process));
        for (size_t j = 0; j < process->in_flight.count; j++)
            rc_terminal_field(out, part->finished ? "died in" : "was in", "%s, %s",
                              rc_describe_name(process->in_flight.items[j]).text, when.text);
        /* A collective returns at once, so a rank that waits for the others is between kernels. */
        if (!process->in_flight.count && *process->last_kernel && (!process->ended || part->status))
            rc_terminal_field(out, "stopped", "after %s, %s", rc_describe_name(process->last_kernel).text,
                              when.text);
    }
}

static bool is_listed(const rc_process *process)
{
    return !rc_process_is_idle(process) || process->broken;
}

/* Of one part, or of all if that is NULL. */
static rc_phrase count_processes(const rc_run *run, const rc_part *part)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        count += is_listed(rc_run_process(run, i)) && (!part || rc_run_part_of(run, i) == part);
    return rc_words_count(count, "process");
}

static void print_inputs(rc_terminal out, const rc_run_inputs *inputs)
{
    enum {
        SHOWN = 8
    };
    size_t count = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        const rc_run_input *input = &inputs->items[i];
        bool has_state = *input->git && strcmp(input->git, RC_GIT_COMMITTED) != 0;
        if (!rc_run_input_is(input, RC_INPUT_PACKAGE) && count++ < SHOWN)
            rc_terminal_field(out, count > 1 ? "" : "inputs", "%s %s%s%s", rc_run_input_noun(input),
                              input->name, has_state ? ", " : "", has_state ? input->git : "");
    }
    if (count > SHOWN)
        rc_terminal_field(out, "", "and %zu more, which --json lists", count - SHOWN);
}

void rc_show_print(rc_terminal out, const rc_run *run, const rc_summary *summary)
{
    const rc_part *part = rc_run_part(run, 0);
    bool complete = rc_summary_is_complete(summary);
    rc_terminal_put(out, complete ? RC_GOOD : RC_DOUBTFUL, complete ? "complete" : "incomplete");
    rc_terminal_line(out, " run of %s and %s, in %s", rc_words_count(summary->kernels, "kernel").text,
                     rc_words_count(summary->steps, "step").text, count_processes(run, NULL).text);
    rc_terminal_end_line(out);
    const char *command = rc_facts_get(&part->facts, "command");
    rc_terminal_field_unwrapped(out, "command", "%s", command ? command : "");
    rc_terminal_field_unwrapped(out, "in", "%s", part->directory);
    rc_terminal_field(out, "started", "%s, with reprocheck %s at level %s", part->started, part->version,
                      part->level);
    if (summary->first_step)
        rc_terminal_field(out, "resumed", "at step %" PRIu64, summary->first_step);
    if (summary->outlined)
        rc_terminal_field(out, "left out", "%s, in steps that keep only their outcomes",
                          rc_words_count(summary->outlined, "kernel").text);
    for (uint32_t i = 0; rc_run_part_count(run) > 1 && i < rc_run_part_count(run); i++)
        rc_terminal_field(out, i ? "" : "parts", "%s, with %s", rc_run_part(run, i)->name,
                          count_processes(run, rc_run_part(run, i)).text);
    rc_terminal_list(out, "failed", &summary->failures);
    rc_terminal_list(out, "gaps", &summary->gaps);
    rc_terminal_list(out, "because", &summary->refusals);
    print_in_flight(out, run);
    print_inputs(out, &summary->inputs);
    for (size_t i = 0; i < summary->unseen.count; i++)
        rc_terminal_field(out, i ? "" : "unseen", "%s (%s)", summary->unseen.items[i].reason,
                          rc_words_count(summary->unseen.items[i].count, "time").text);
    rc_terminal_end_line(out);
}

void rc_show_print_environment(rc_terminal out, const rc_summary *summary)
{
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
        if (!is_listed(process))
            continue;
        const char *role = rc_facts_get(&process->facts, RC_FACT_ROLE);
        cJSON *item = rc_json_append(processes);
        rc_json_add_count(item, "rank", rc_process_rank(process));
        cJSON_AddStringToObject(item, "role", role ? role : "main");
        rc_json_add_count(item, "kernels", process->kernels);
        rc_json_add_count(item, "steps", process->steps);
        cJSON_AddBoolToObject(item, "ended", process->ended);
        rc_json_add_strings(item, "in_flight", &process->in_flight);
        rc_json_add_optional(item, "last_kernel", process->last_kernel);
        cJSON_AddStringToObject(item, "part", rc_run_part_of(run, i)->name);
    }
}

cJSON *rc_show_json(const rc_run *run, const rc_summary *summary)
{
    const rc_part *part = rc_run_part(run, 0);
    cJSON *document = rc_json_document();
    cJSON_AddBoolToObject(document, "complete", rc_summary_is_complete(summary));
    rc_json_add_count(document, "kernels", summary->kernels);
    rc_json_add_count(document, "steps", summary->steps);
    rc_json_add_count(document, "first_step", summary->first_step);
    rc_json_add_count(document, "unrecorded_kernels", summary->outlined);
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
    cJSON_AddItemToObject(document, "inputs", rc_run_inputs_json(&summary->inputs));
    cJSON *environment = cJSON_AddObjectToObject(document, "environment");
    for (size_t i = 0; i < summary->environment.count; i++)
        cJSON_AddStringToObject(environment, summary->environment.items[i].key,
                                summary->environment.items[i].value);
    return document;
}
