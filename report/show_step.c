#include "base/words.h"
#include "diff/describe.h"
#include "report/show.h"
#include "trace/view.h"

#include <inttypes.h>

static const char *const kind_names[RC_KIND_COUNT] = {"kernel", "allocation", "import",   "readback",
                                                      "state",  "join",       "inspected"};

static void visit_step(rc_run *run, uint64_t step, void (*visit)(void *, rc_run *, rc_node), void *context)
{
    for (uint32_t process = 0; process < rc_run_process_count(run); process++) {
        uint64_t first, end;
        rc_run_step_events(run, process, step, &first, &end);
        for (uint64_t i = first; i < end && !rc_process_is_loader(rc_run_process(run, process)); i++) {
            rc_node node = rc_run_node(run, process, i);
            if (rc_run_is_damaged(run))
                return;
            if (node.site->kind != RC_JOIN)
                visit(context, run, node);
            rc_run_trim(run);
        }
    }
}

static void print_event(void *context, rc_run *run, rc_node node)
{
    rc_terminal out = *(rc_terminal *)context;
    const rc_site *site = node.site;
    uint32_t shown = site->read_count < site->slot_count ? site->read_count : 0;
    bool has_value = site->slot_count && site->kind != RC_STATE;
    const rc_operand *value = has_value ? &node.event->operands[shown] : NULL;
    char digest[17] = "";
    if (value && value->sight == RC_SEEN)
        snprintf(digest, sizeof digest, "%016" PRIx64, value->digest);
    rc_terminal_put(out, RC_FAINT, "%3" PRIu64 " %-9s ", rc_process_rank(rc_run_process(run, node.process)),
                    site->kind == RC_KERNEL ? rc_phase_name(site->phase) : kind_names[site->kind]);
    rc_terminal_line(out, "%-34s %-24s %16s  %s%s%s", rc_describe_name(site->name).text,
                     has_value ? rc_describe_slot(&site->slots[shown]).text : "", digest,
                     rc_describe_place(site).text, *site->module ? "  " : "", site->module);
}

void rc_show_step_print(rc_terminal out, rc_run *run, uint64_t step)
{
    rc_terminal_put(out, RC_BOLD, "step %" PRIu64, step);
    rc_terminal_line(out,
                     ": rank, phase, kernel, its first result and that result's digest, source line, module");
    visit_step(run, step, print_event, &out);
}

static void add_operand(cJSON *list, const rc_slot *slot, const rc_operand *operand)
{
    cJSON *item = rc_json_append(list);
    char digest[17] = "";
    if (operand->sight == RC_SEEN)
        snprintf(digest, sizeof digest, "%016" PRIx64, operand->digest);
    cJSON_AddStringToObject(item, "name", rc_describe_label(slot));
    cJSON_AddStringToObject(item, "dtype", rc_dtype_name(slot->dtype));
    cJSON *sizes = cJSON_AddArrayToObject(item, "sizes");
    for (uint32_t d = 0; d < slot->rank; d++)
        cJSON_AddItemToArray(sizes, cJSON_CreateNumber((double)slot->sizes[d]));
    rc_json_add_optional(item, "digest", digest);
    cJSON_AddBoolToObject(item, "inherited", operand->is_inherited);
}

static void add_event(void *events, rc_run *run, rc_node node)
{
    const rc_site *site = node.site;
    const rc_line *line = rc_describe_line(site);
    cJSON *item = rc_json_append(events);
    cJSON_AddStringToObject(item, "kind", kind_names[site->kind]);
    cJSON_AddStringToObject(item, "name", site->name);
    rc_json_add_count(item, "rank", rc_process_rank(rc_run_process(run, node.process)));
    rc_json_add_count(item, "thread", node.event->thread);
    cJSON_AddStringToObject(item, "phase", rc_phase_name(site->phase));
    rc_json_add_optional(item, "module", site->module);
    rc_json_add_optional(item, "file", line ? line->file : NULL);
    rc_json_add_count(item, "line", line ? line->number : 0);
    cJSON *launches = cJSON_AddArrayToObject(item, "launches");
    for (uint32_t i = 0; i < site->launch_count; i++)
        cJSON_AddItemToArray(launches, cJSON_CreateString(site->launches[i].name));
    cJSON *reads = cJSON_AddArrayToObject(item, "reads"), *writes = cJSON_AddArrayToObject(item, "writes");
    for (uint32_t i = 0; i < site->slot_count; i++)
        if (node.event->operands[i].sight != RC_IGNORED)
            add_operand(site->slots[i].written ? writes : reads, &site->slots[i], &node.event->operands[i]);
}

void rc_show_step_add(cJSON *document, rc_run *run, uint64_t step)
{
    rc_json_add_count(document, "step", step);
    visit_step(run, step, add_event, cJSON_AddArrayToObject(document, "events"));
}
