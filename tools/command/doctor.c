#include "report/json/json.h"
#include "report/text/terminal.h"
#include "tools/command/checkup.h"
#include "tools/command/command.h"

static const struct {
    const char *word;
    rc_style style;
} healths[RC_HEALTH_COUNT] = {
    [RC_HEALTH_OK] = {"ok", RC_GOOD},
    [RC_HEALTH_ABSENT] = {"absent", RC_FAINT},
    [RC_HEALTH_FAILED] = {"failed", RC_BAD},
};

static void print_json(const rc_checkup *checkup, bool well)
{
    cJSON *document = rc_json_document();
    cJSON_AddBoolToObject(document, "ok", well);
    cJSON_AddStringToObject(document, "version", RC_VERSION);
    cJSON *checks = cJSON_AddArrayToObject(document, "checks");
    for (size_t i = 0; i < checkup->checks.count; i++) {
        const rc_check *check = &checkup->checks.items[i];
        cJSON *item = rc_json_append(checks);
        cJSON_AddStringToObject(item, "name", check->name);
        cJSON_AddStringToObject(item, "status", healths[check->health].word);
        cJSON_AddStringToObject(item, "detail", check->detail);
    }
    rc_json_print(document, stdout);
}

static void print_text(const rc_checkup *checkup, size_t failures)
{
    rc_terminal out = rc_terminal_for(stdout);
    if (failures)
        rc_terminal_put(out, RC_BAD, "%zu of %zu checks failed", failures, checkup->checks.count);
    else
        rc_terminal_put(out, RC_GOOD, "reprocheck " RC_VERSION " found nothing wrong");
    rc_terminal_end_line(out);
    rc_terminal_end_line(out);
    for (size_t i = 0; i < checkup->checks.count; i++) {
        const rc_check *check = &checkup->checks.items[i];
        rc_terminal_put(out, healths[check->health].style, "  %-7s", healths[check->health].word);
        rc_terminal_line(out, "%-11s %s", check->name, check->detail);
    }
}

static int run(const rc_call *call)
{
    rc_checkup checkup = {0};
    rc_checkup_files(&checkup);
    rc_checkup_python(&checkup, rc_call_value(call, "prepare"));
    rc_checkup_disassemblers(&checkup);
    rc_checkup_cuda(&checkup);
    if (rc_call_value(call, "gpu"))
        rc_checkup_gpu(&checkup);

    size_t failures = 0;
    for (size_t i = 0; i < checkup.checks.count; i++)
        failures += checkup.checks.items[i].health == RC_HEALTH_FAILED;
    if (rc_call_value(call, "json"))
        print_json(&checkup, !failures);
    else
        print_text(&checkup, failures);
    rc_checkup_clear(&checkup);
    return failures > 0;
}

const rc_command rc_command_doctor = {
    .name = "doctor",
    .summary = "Say what is installed, and what would be recorded here",
    .usage = "[--json] [--gpu] [--prepare]",
    .description =
        "Looks at the Python on PATH and its PyTorch, the disassemblers, the GPU's driver and CUPTI.\n"
        "Exits with 1 if a check fails. What is merely absent, such as a GPU, is no failure.",
    .example = "reprocheck doctor --gpu",
    .options = {{"json", 0, NULL, "Print one JSON document"},
                {"gpu", 0, NULL, "Also try on the GPU all that the CUDA recorder relies on"},
                {"prepare", 0, NULL, "Build the PyTorch binding now, for nodes without a compiler"}},
    .run = run,
};
