#include "report/certificate_words.h"

#include "base/words.h"
#include "certify/document.h"
#include "certify/inputs.h"

#include <inttypes.h>
#include <time.h>

enum {
    ROW_BYTES = 360 /* after which a list only counts the rest, which the certificate itself has */
};

static const struct {
    const char *label, *key;
} shown_facts[] = {{"PyTorch", "torch"},
                   {"Python", "python"},
                   {"Processor", "cpu"},
                   {"Instruction set", "cpu.capability"},
                   {"Threads", "threads"},
                   {"GPU", "gpu"},
                   {"Deterministic mode", "deterministic"},
                   {"System", "system"}};

/* Clears `items`. NULL if there are none. */
static char *abridge(rc_strings *items, const char *separator)
{
    char *text = NULL;
    size_t shown = 0;
    for (; shown < items->count && (!text || strlen(text) < ROW_BYTES); shown++)
        rc_string_append(&text, "%s%s", shown ? separator : "", items->items[shown]);
    if (shown < items->count)
        rc_string_append(&text, "%sand %zu more in the certificate", separator, items->count - shown);
    rc_strings_clear(items);
    return text;
}

char *rc_certificate_join(const cJSON *item, const char *name, const char *separator)
{
    rc_strings items = {0};
    for (; item; item = item->next)
        RC_PUSH(&items,
                rc_string_copy(*rc_document_text(item, name) ? rc_document_text(item, name) : "unset"));
    return abridge(&items, separator);
}

char *rc_certificate_variation(const cJSON *certificate)
{
    rc_strings items = rc_certified_inputs_list_unlike(certificate);
    for (const cJSON *run = rc_document_first_item(certificate, "runs"); run; run = run->next)
        if (*rc_document_text(run, "varied"))
            rc_say(&items, "%s", rc_document_text(run, "varied"));
    for (const cJSON *fact = rc_document_first_item(certificate, "varied"); fact; fact = fact->next) {
        char *values = rc_certificate_join(fact->child, "value", ", ");
        rc_say(&items, "%s (%s)", fact->string, values ? values : "");
        free(values);
    }
    return abridge(&items, "; ");
}

char *rc_certificate_code(const cJSON *certificate)
{
    const cJSON *code = rc_document_member(certificate, "code");
    const char *commit = rc_document_text(code, "commit"), *state = rc_document_text(code, "state");
    if (!*commit)
        return rc_string_copy("no git commit");
    rc_strings strays = {0};
    size_t committed = 0;
    for (const cJSON *item = rc_document_first_item(certificate, "inputs"); item; item = item->next) {
        const char *git = rc_document_text(item, "git");
        committed += strcmp(git, RC_GIT_COMMITTED) == 0;
        if (*git && strcmp(git, RC_GIT_COMMITTED) != 0)
            rc_say(&strays, "%s is %s", rc_document_text(item, "name"),
                   strcmp(git, RC_GIT_CHANGED) == 0   ? "changed"
                   : strcmp(git, RC_GIT_OUTSIDE) == 0 ? "outside the checkout"
                                                      : "not in it");
    }
    char *list = abridge(&strays, "; ");
    char *text = rc_string_format("git commit %.12s, %s%s", commit,
                                  list                            ? "but "
                                  : !*state                       ? "with changes between the runs"
                                  : strcmp(state, "unknown") == 0 ? "perhaps with changes"
                                  : strcmp(state, "clean") != 0
                                      ? "with changes to files that are not listed as sources"
                                  : committed ? "which holds the source files that were seen to run"
                                              : "with no change to a tracked file",
                                  list ? list : "");
    free(list);
    return text;
}

static char *describe_input(const rc_run_input *input)
{
    if (rc_run_input_is(input, RC_INPUT_PACKAGE) && *input->version)
        return rc_string_format("%s %s", input->name, input->version);
    rc_phrase files =
        input->files ? rc_words_format("%s, ", rc_words_count(input->files, "file").text) : (rc_phrase){0};
    if (!*input->version)
        return rc_string_format("%s (%sno checksum: %s)", input->name, files.text, input->missing);
    return rc_string_format("%s (%s%s %.8s)", input->name, files.text,
                            rc_run_input_is_file(input) ? "checksum" : "revision", input->version);
}

/* Takes over `text`, which may be NULL. */
static void add_row(rc_facts *rows, const char *label, char *text, const char *otherwise)
{
    if (text || otherwise)
        rc_facts_set(rows, label, text ? text : otherwise);
    free(text);
}

/* What the author has named, what has no checksum, and the packages that the environment names too, which are
 * those that compute.
 */
static bool is_prominent(const cJSON *certificate, const rc_run_input *input)
{
    return input->given || !*input->version ||
           rc_document_member(rc_document_member(certificate, "environment"),
                              rc_words_format("package.%s", input->name).text);
}

static void add_inputs(rc_facts *rows, const cJSON *certificate)
{
    static const struct {
        const char *kind, *label, *otherwise;
    } kinds[] = {{RC_INPUT_SOURCE, "Source files", "none recorded"},
                 {RC_INPUT_DATA, "Data files", "none recorded"},
                 {RC_INPUT_DATASET, "Datasets", NULL},
                 {RC_INPUT_MODEL, "Pretrained models", NULL},
                 {RC_INPUT_PACKAGE, "Libraries", NULL}};
    rc_run_inputs inputs = {0};
    rc_certified_inputs_read(certificate, &inputs);
    for (size_t k = 0; k < RC_COUNT(kinds); k++) {
        rc_strings items = {0};
        for (int later = 0; later < 2; later++)
            for (size_t i = 0; i < inputs.count; i++)
                if (rc_run_input_is(&inputs.items[i], kinds[k].kind) &&
                    is_prominent(certificate, &inputs.items[i]) != later)
                    RC_PUSH(&items, describe_input(&inputs.items[i]));
        add_row(rows, kinds[k].label, abridge(&items, "; "), kinds[k].otherwise);
    }
    rc_run_inputs_clear(&inputs);
}

/* "7 March 2026". The command never sets a locale. */
static rc_phrase spell_date(const char *day)
{
    struct tm parts = {0};
    char rest[64];
    if (!strptime(day, "%Y-%m-%d", &parts) || !strftime(rest, sizeof rest, "%B %Y", &parts))
        return rc_words_format("%s", day);
    return rc_words_format("%d %s", parts.tm_mday, rest);
}

static char *describe_runs(const cJSON *certificate)
{
    rc_strings days = {0};
    for (const cJSON *run = rc_document_first_item(certificate, "runs"); run; run = run->next) {
        uint64_t training = rc_document_count(run, "training");
        rc_say(&days, "%s%s", spell_date(rc_document_text(run, "started")).text,
               training ? rc_words_format(" (training %" PRIu64 " of the program)", training).text : "");
    }
    char *list = abridge(&days, " and ");
    char *text = rc_string_format(
        "%d, started on %s", cJSON_GetArraySize(rc_document_member(certificate, "runs")), list ? list : "");
    free(list);
    return text;
}

static void add_coverage(rc_facts *rows, const cJSON *certificate)
{
    const cJSON *coverage = rc_document_member(certificate, "coverage");
    const char *kernels = rc_document_text(coverage, "kernels_compared"),
               *non_finite = rc_document_text(rc_document_member(certificate, "non_finite"), "what");
    add_row(rows, "Intermediate results",
            strcmp(kernels, "none") == 0
                ? NULL
                : rc_string_format("compared in %s", strcmp(kernels, "all") == 0 ? "all steps" : kernels),
            "not compared");
    add_row(rows, "Operations that can vary",
            rc_certificate_join(rc_document_first_item(certificate, "could_race"), "kernel", "; "),
            "none known");
    add_row(rows, "Not certified",
            rc_certificate_join(rc_document_first_item(certificate, "not_certified"), "what", "; "), NULL);
    if (*non_finite)
        rc_facts_set(rows, "Not finite", non_finite);
    add_row(rows, "Not observed",
            rc_certificate_join(rc_document_first_item(coverage, "unseen_reasons"), "reason", "; "), NULL);
}

rc_facts rc_certificate_rows(const cJSON *certificate)
{
    const cJSON *environment = rc_document_member(certificate, "environment");
    const char *command = rc_document_text(certificate, "command");
    command = *command ? command : rc_document_text(environment, "command");
    rc_facts rows = {0};
    rc_facts_set(&rows, "Certified on", spell_date(rc_document_text(certificate, "date")).text);
    add_row(&rows, "Runs", describe_runs(certificate), NULL);
    if (*command)
        rc_facts_set(&rows, "Command", command);
    add_row(&rows, "Code", rc_certificate_code(certificate), NULL);
    add_inputs(&rows, certificate);
    for (size_t i = 0; i < RC_COUNT(shown_facts); i++)
        if (*rc_document_text(environment, shown_facts[i].key))
            rc_facts_set(&rows, shown_facts[i].label, rc_document_text(environment, shown_facts[i].key));
    add_row(&rows, "Varied between runs", rc_certificate_variation(certificate), "nothing");
    add_coverage(&rows, certificate);
    rc_facts_set(&rows, "Checksum of results",
                 rc_document_text(rc_document_member(certificate, "checksums"), "digests"));
    return rows;
}

char *rc_certificate_paragraph(const cJSON *certificate)
{
    char *paragraph = rc_string_format("The experiment was repeated, and the program reprocheck %s compared "
                                       "checksums of its results on %s: %s",
                                       rc_document_text(certificate, "reprocheck"),
                                       spell_date(rc_document_text(certificate, "date")).text,
                                       rc_document_text(certificate, "claim"));
    const cJSON *coverage = rc_document_member(certificate, "coverage");
    if (rc_document_count(coverage, "steps"))
        rc_string_append(&paragraph, " A step is one update of the model's weights.");
    if (rc_document_count(coverage, "values"))
        rc_string_append(&paragraph, " A value is a number or an array that the program or a library read "
                                     "from the computation, or ended with. A loss is one.");
    if (rc_document_count(coverage, "files"))
        rc_string_append(&paragraph, " Of a file that holds a saved model, only the numbers count, since it "
                                     "may also hold a date or a path.");
    for (const cJSON *item = rc_document_first_item(certificate, "limits"); item; item = item->next)
        rc_string_append(&paragraph, " %s", item->valuestring);
    rc_string_append(
        &paragraph,
        " The table names the code that was seen to run and the data files that it was seen to read. With "
        "the "
        "accompanying certificate, a reader can check a run of their own, using the command reprocheck "
        "verify.");
    return paragraph;
}
