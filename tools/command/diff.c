#include "diff/diff.h"
#include "base/limits.h"
#include "disassembly/machine_code.h"
#include "report/json/text_copy.h"
#include "report/timing.h"
#include "tools/command/command.h"
#include "tools/command/diff_page.h"

#include <errno.h>

static bool read_accept_list(const char *path, rc_accept_list *list, rc_error *error)
{
    FILE *file = fopen(path, "re");
    size_t room = RC_LIMIT_ACCEPT_BYTES.most + 1; /* enough for the parser to refuse a longer one */
    char *text = rc_memory_new(room, 1);
    size_t size = file ? fread(text, 1, room, file) : 0;
    bool good = (file && !ferror(file)) ||
                RC_FAIL(error, "cannot read the accept list '%s': %s", path, strerror(errno));
    good = good && rc_accept_parse(list, path, text, size, error);
    if (file)
        fclose(file);
    free(text);
    return good;
}

static void print_text(rc_terminal out, const rc_call *call, const rc_finding *finding,
                       const rc_timing *timing)
{
    /* `replay` has neither --accept nor --strict, so after those it might find another origin. */
    if (timing)
        rc_timing_print(out, timing, finding);
    else if (rc_call_value(call, "accept") || rc_call_value(call, "strict"))
        rc_finding_print(out, finding);
    else
        rc_finding_print_with_next(out, finding);
}

static void print(const rc_call *call, const rc_finding *finding, const rc_timing *timing)
{
    if (rc_call_value(call, "json")) {
        cJSON *document = rc_finding_json(finding);
        if (timing)
            rc_timing_add_json(document, timing);
        rc_text_copy copy;
        print_text(rc_text_copy_open(&copy), call, finding, timing);
        rc_text_copy_add(&copy, document);
        rc_json_print(document, stdout);
        return;
    }
    rc_terminal out = rc_terminal_for(stdout);
    print_text(out, call, finding, timing);
    if (rc_call_value(call, "html"))
        rc_terminal_field_unwrapped(out, "report", "%s", rc_call_value(call, "html"));
}

static int run(const rc_call *call)
{
    const char *accept_path = rc_call_value(call, "accept"), *page = rc_call_value(call, "html");
    rc_accept_list accept = {0};
    rc_diff_options options = {.all = rc_call_value(call, "all"),
                               .strict = rc_call_value(call, "strict"),
                               .lines_up = true,
                               .matches_trial = !rc_call_value(call, "time"),
                               .accept = accept_path ? &accept : NULL,
                               .code = rc_machine_code_read};
    rc_error error;
    rc_run *a = NULL, *b = NULL;
    rc_finding finding = {0};
    rc_timing timing = {0};
    bool timed = rc_call_value(call, "time");
    bool compared =
        (!page || rc_diff_page_check(page, &error)) &&
        (!accept_path || read_accept_list(accept_path, &accept, &error)) &&
        (a = rc_run_open(call->operands[0], &error)) && (b = rc_run_open(call->operands[1], &error)) &&
        (!timed || rc_timing_compare(a, b, &timing, &error)) && rc_diff(a, b, &options, &finding, &error);
    compared =
        compared && (!page || rc_diff_page_write(page, a, b, &finding, timed ? &timing : NULL, NULL, &error));
    if (compared)
        print(call, &finding, timed ? &timing : NULL);
    int status = compared ? rc_verdict_status(finding.verdict) : rc_call_fail(call, &error);
    rc_finding_clear(&finding);
    rc_timing_clear(&timing);
    rc_accept_clear(&accept);
    rc_run_close(a);
    rc_run_close(b);
    return status;
}

const rc_command rc_command_diff = {
    .name = "diff",
    .summary = "Compare two runs, and name the first kernel at which they part",
    .usage = "A B [--json] [--html FILE] [--all] [--strict] [--accept FILE] [--time]",
    .description =
        "Compares the weights after each step and the values that the programs read back. If they differ,\n"
        "it names the kernel where that began, its source line, the cause and a remedy.\n"
        "Exits with 0 for identical, 1 for diverged, 125 for inconclusive and 2 for an error.",
    .example = "reprocheck diff a b",
    .options = {{"json", 0, NULL, "Print one JSON document"},
                {"html", 0, "FILE", "Also write a report to share: one page, with curves and code"},
                {"all", 0, NULL, "List every independent origin, not only the first"},
                {"strict", 0, NULL, "Also count a difference that dies out before any outcome"},
                {"accept", 0, "FILE", "Pass over known origins: a kernel, FILE:LINE or cause on each line"},
                {"time", 0, NULL, "Also compare step and kernel times, of runs recorded with --time"}},
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
