#include "report/replay_check.h"

#include "base/words.h"

void rc_check_add_json(cJSON *document, const rc_check_report *report)
{
    cJSON *check = cJSON_AddObjectToObject(document, "check");
    rc_json_add_count(check, "runs", report->runs->count);
    rc_json_add_strings(check, "kept", report->kept ? report->runs : &(rc_strings){0});
    rc_json_add_strings(check, "varied", report->varied);
    rc_json_add_strings(check, "printed", report->printed);
    rc_json_add_strings(check, "warnings", report->warnings);
    cJSON_AddBoolToObject(check, "stopped_early", report->stopped_early);
    cJSON *trials = cJSON_AddArrayToObject(check, "remedies");
    for (size_t i = 0; i < report->trials.count; i++) {
        const rc_trial *trial = &report->trials.items[i];
        cJSON *item = rc_json_append(trials);
        cJSON_AddStringToObject(item, "remedy", trial->remedy);
        cJSON_AddBoolToObject(item, "worked", trial->verdict == RC_IDENTICAL);
        cJSON_AddStringToObject(item, "result", trial->result);
    }
}

static void print_joined(rc_terminal out, const char *label, const rc_strings *items)
{
    char *text = rc_string_copy("");
    for (size_t i = 0; i < items->count; i++)
        rc_string_append(&text, "%s%s", i ? ", " : "", items->items[i]);
    rc_terminal_field(out, label, "%s", text);
    free(text);
}

void rc_check_print_warnings(rc_terminal out, const rc_check_report *report)
{
    rc_terminal_list(out, "warning", report->warnings);
    if (report->warnings->count)
        rc_terminal_end_line(out);
}

void rc_check_print(rc_terminal out, const rc_check_report *report, rc_verdict verdict)
{
    if (report->printed->count)
        rc_terminal_field(out, "printed", "The first lines that differ%s:",
                          verdict == RC_IDENTICAL ? ", which decide nothing" : "");
    for (size_t i = 0; i < report->printed->count; i++)
        rc_terminal_field_unwrapped(out, "", "%s", report->printed->items[i]);
    rc_terminal_field(out, "made", "%s%s%s", rc_words_count(report->runs->count, "run").text,
                      report->stopped_early ? ", and stopped the last once it had diverged" : "",
                      report->kept || verdict == RC_INCONCLUSIVE ? "" : "; -o DIR would keep them");
    print_joined(out, "varied", report->varied);
    if (report->kept)
        print_joined(out, "kept", report->runs);
    if (report->tried && !report->trials.count)
        rc_terminal_field(out, "tried", "Nothing: no remedy for this cause can be applied from outside.");
    for (size_t i = 0; i < report->trials.count; i++) {
        const rc_trial *trial = &report->trials.items[i];
        rc_terminal_field(out, i ? "" : "tried", "%s %s: %s", trial->remedy,
                          trial->verdict == RC_IDENTICAL ? "works" : "does not work", trial->result);
    }
}
