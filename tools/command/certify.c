#include "certify/certify.h"
#include "disassembly/machine_code.h"
#include "report/certificate.h"
#include "report/finding.h"
#include "tools/command/command.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct output {
    const char *option;
    char *(*render)(const cJSON *certificate);
    const char *path; /* NULL if it was not asked for */
    char *draft;      /* the temporary file, while there is one */
} output;

static char *render_json(const cJSON *certificate)
{
    char *printed = cJSON_Print(certificate);
    if (!printed)
        rc_memory_exhausted();
    char *text = rc_string_format("%s\n", printed);
    free(printed);
    return text;
}

static bool check_paths(const rc_call *call, output *outputs, size_t count, rc_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *path = outputs[i].path = rc_call_value(call, outputs[i].option);
        struct stat status;
        bool exists = path && lstat(path, &status) == 0;
        if (exists && !S_ISREG(status.st_mode))
            return RC_FAIL(error, "'%s' exists and is not a plain file. Choose another name", path);
        if (exists && !rc_call_value(call, "force"))
            return RC_FAIL(error, "'%s' already exists. Choose another name, or replace it with --force",
                           path);
        for (size_t j = 0; path && j < i; j++)
            if (outputs[j].path && strcmp(outputs[j].path, path) == 0)
                return RC_FAIL(error, "--%s and --%s both name '%s'", outputs[j].option, outputs[i].option,
                               path);
    }
    return true;
}

static bool write_draft(output *to, const cJSON *certificate, rc_error *error)
{
    char *text = to->render(certificate), *draft = rc_string_format("%s.%d.partial", to->path, getpid());
    bool fits = strlen(text) < RC_CERTIFICATE_BYTES;
    FILE *file = fits ? fopen(draft, "wxe") : NULL;
    bool written = file && fputs(text, file) >= 0;
    written = file && fclose(file) == 0 && written;
    if (!written)
        rc_error_set(error, "cannot write '%s': %s", to->path,
                     fits ? strerror(errno) : "it would exceed 1 MB");
    to->draft = file ? rc_string_copy(draft) : NULL;
    free(draft);
    free(text);
    return written;
}

/* No file is replaced before all of them are on the disk. */
static bool write_outputs(output *outputs, size_t count, const cJSON *certificate, rc_error *error)
{
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = !outputs[i].path || write_draft(&outputs[i], certificate, error);
    for (size_t i = 0; i < count; i++) {
        if (!outputs[i].draft)
            continue;
        good = good && (rename(outputs[i].draft, outputs[i].path) == 0 ||
                        RC_FAIL(error, "cannot write '%s': %s", outputs[i].path, strerror(errno)));
        if (!good)
            unlink(outputs[i].draft);
        free(outputs[i].draft);
    }
    return good;
}

static int refuse(const rc_finding *finding, const rc_error *error)
{
    if (finding->verdict != RC_ABSENT)
        rc_finding_print(rc_terminal_for(stdout), finding);
    fflush(stdout);
    rc_terminal_complain("nothing was certified: %s", error->message);
    return finding->verdict == RC_DIVERGED       ? RC_EXIT_DIVERGED
           : finding->verdict == RC_INCONCLUSIVE ? RC_EXIT_INCONCLUSIVE
                                                 : RC_EXIT_REFUSED;
}

static int run(const rc_call *call)
{
    if (!rc_call_value(call, "output"))
        return rc_call_misuse(call, "certify needs -o, with the file to write");
    output outputs[] = {{.option = "output", .render = render_json},
                        {.option = "markdown", .render = rc_certificate_markdown},
                        {.option = "latex", .render = rc_certificate_latex}};
    rc_error error;
    rc_run *runs[RC_CERTIFY_RUN_LIMIT] = {0};
    size_t count = (size_t)call->operand_count;
    bool good = check_paths(call, outputs, RC_COUNT(outputs), &error);
    for (size_t i = 0; good && i < count; i++)
        good = (runs[i] = rc_run_open(call->operands[i], &error)) != NULL;
    rc_finding finding = {0};
    rc_certify_options options = {rc_machine_code_read, rc_call_value(call, "whole-command")};
    cJSON *certificate = good ? rc_certify(runs, count, &options, &finding, &error) : NULL;
    good = certificate && write_outputs(outputs, RC_COUNT(outputs), certificate, &error);
    if (good)
        rc_certificate_print(rc_terminal_for(stdout), certificate);
    int status = good ? RC_EXIT_IDENTICAL : refuse(&finding, &error);
    cJSON_Delete(certificate);
    rc_finding_clear(&finding);
    for (size_t i = 0; i < count; i++)
        rc_run_close(runs[i]);
    return status;
}

const rc_command rc_command_certify = {
    .name = "certify",
    .summary = "Write a certificate that says what several runs agreed in",
    .usage = "RUN RUN... -o CERTIFICATE [--markdown FILE] [--latex FILE] [--whole-command] [--force]",
    .description =
        "Compares two or more whole runs. If they agree, it writes their digests, environment and coverage "
        "to\n"
        "one small JSON file, with which anyone can check a run of their own. Otherwise it writes nothing, "
        "and\n"
        "exits with 1 if they diverge, 125 if one is incomplete or failed, and 2 for any other refusal.",
    .example = "reprocheck certify a b -o certificate.json --latex certificate.tex",
    .options = {{"output", 'o', "CERTIFICATE", "The JSON file to write"},
                {"markdown", 0, "FILE", "Also write a paragraph and a table in Markdown"},
                {"latex", 0, "FILE", "Also write them in LaTeX"},
                {"whole-command", 0, NULL,
                 "Publish all of the command, apart from secrets and your home folder"},
                {"force", 0, NULL, "Replace files that exist"}},
    .fewest_operands = 2,
    .most_operands = RC_CERTIFY_RUN_LIMIT,
    .run = run,
};
