#include "base/files.h"
#include "certify/certify.h"
#include "record/collect/collect.h"
#include "report/finding.h"
#include "store/folder.h"
#include "tools/command/command.h"
#include "tools/command/installation.h"

#include <errno.h>
#include <unistd.h>

static void report_trouble(void *context, const rc_progress *progress, const char *trouble)
{
    (void)context;
    (void)progress;
    if (trouble)
        rc_terminal_complain("%s. The recording stops here, and the command runs on", trouble);
}

static bool record(const rc_call *call, const rc_certificate *certificate, const char *path, rc_error *error)
{
    rc_strings certified = {0}, data = {0};
    rc_certificate_data(certificate, &data);
    for (size_t i = 0; i < call->data.count; i++)
        rc_say(&data, "%s", call->data.items[i]);
    rc_certificate_results(certificate, &certified);
    rc_collect_options options = {.run = path,
                                  .part = "0",
                                  .level = rc_certificate_needs_kernels(certificate) ? "kernel" : "step",
                                  .output = rc_call_value(call, "json") ? STDERR_FILENO : 0,
                                  .results = call->results.count ? &call->results : &certified,
                                  .data = &data,
                                  .transient = !rc_call_value(call, "output"),
                                  .command = call->words,
                                  .report = report_trouble};
    int status;
    bool started = rc_installation_inject(&options.variables, error) && rc_collect(&options, &status, error);
    rc_facts_clear(&options.variables);
    rc_strings_clear(&certified);
    rc_strings_clear(&data);
    return started;
}

static int verify_run(const rc_call *call, const rc_certificate *certificate, const char *path)
{
    rc_error error;
    rc_finding finding = {0};
    rc_run *run = rc_run_open(path, &error);
    bool compared = run && rc_certificate_verify(certificate, run, &finding, &error);
    if (compared && rc_call_value(call, "json"))
        rc_json_print(rc_finding_json(&finding), stdout);
    else if (compared)
        rc_finding_print(rc_terminal_for(stdout), &finding);
    int status = compared ? rc_verdict_status(finding.verdict) : rc_call_fail(call, &error);
    rc_finding_clear(&finding);
    rc_run_close(run);
    return status;
}

/* The run may have taken days, so it is removed only when it has nothing more to tell. */
static int verify_command(const rc_call *call, const rc_certificate *certificate)
{
    const char *kept = rc_call_value(call, "output");
    char *path = kept ? rc_string_copy(kept)
                      : rc_string_format("%s/reprocheck-verify-XXXXXX", rc_path_temporary().text);
    rc_error error;
    bool has_folder =
        kept || mkdtemp(path) ||
        RC_FAIL(&error, "cannot make '%s': %s. Name a folder for the run with -o", path, strerror(errno));
    bool recorded = has_folder && record(call, certificate, path, &error);
    int status = recorded ? verify_run(call, certificate, path) : rc_call_fail(call, &error);
    if (!kept && has_folder && !recorded)
        remove(path);
    else if (!kept && status == RC_EXIT_IDENTICAL)
        rc_folder_remove(path);
    else if (!kept && recorded)
        rc_terminal_complain("the run is kept in %s", path);
    free(path);
    return status;
}

static int run(const rc_call *call)
{
    if ((call->operand_count == 2) == (call->words != NULL))
        return rc_call_misuse(call, "verify needs either a run, or a command after --");
    if (!call->words && (rc_call_value(call, "output") || call->results.count || call->data.count))
        return rc_call_misuse(call, "%s is for the run of a command after --",
                              call->results.count ? "--result"
                              : call->data.count  ? "--data"
                                                  : "-o");
    rc_error error;
    rc_certificate certificate;
    int status = !rc_certificate_read(&certificate, call->operands[0], &error) ? rc_call_fail(call, &error)
                 : call->words ? verify_command(call, &certificate)
                               : verify_run(call, &certificate, call->operands[1]);
    rc_certificate_clear(&certificate);
    return status;
}

const rc_command rc_command_verify = {
    .name = "verify",
    .summary = "Check a run, or a command, against a certificate",
    .usage = "CERTIFICATE [--json] (RUN | [-o RUN] [--data PATH]... [--result PATH]... -- COMMAND...)",
    .description =
        "Checks that RUN, or a new run of COMMAND, has every outcome that the certificate holds. If not, it "
        "gives\n"
        "the inputs that differ, the first step that does, and the environment. Nothing in the file is run.\n"
        "Exits with 0 for identical, 1 for diverged, 125 for inconclusive and 2 for an error.",
    .example = "reprocheck verify certificate.json -- python train.py",
    .options = {{"json", 0, NULL, "Print one JSON document"},
                {"output", 'o', "RUN", "Keep the run of COMMAND in this folder"},
                {"data", 0, "PATH", "Data of COMMAND, besides what the certificate names in this folder"},
                {"result", 0, "PATH", "A result of COMMAND, in place of those that the certificate names"}},
    .fewest_operands = 1,
    .most_operands = 2,
    .takes_command = true,
    .run = run,
};
