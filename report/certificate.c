#include "report/certificate.h"

#include "base/words.h"
#include "certify/document.h"
#include "diff/describe.h"
#include "store/manifest.h"

#include <inttypes.h>
#include <string.h>

typedef struct markup {
    void (*escape)(char **out, const char *text);
    const char *table_start, *row_start, *between, *row_end, *table_end;
} markup;

static const struct {
    const char *label, *key;
} shown_facts[] = {{"Command", "command"},
                   {"PyTorch", "torch"},
                   {"Python", "python"},
                   {"Processor", "cpu"},
                   {"Instruction set", "cpu.capability"},
                   {"Threads", "threads"},
                   {"GPU", "gpu"},
                   {"Deterministic mode", "deterministic"},
                   {"System", "system"}};

/* Takes over `text`, which may be NULL. */
static void add_row(rc_facts *rows, const char *label, char *text, const char *otherwise)
{
    if (text || otherwise)
        rc_facts_set(rows, label, text ? text : otherwise);
    free(text);
}

static char *join(const cJSON *item, const char *name, const char *separator)
{
    char *text = NULL;
    for (; item; item = item->next)
        rc_string_append(&text, "%s%s", text ? separator : "",
                         *rc_document_text(item, name) ? rc_document_text(item, name) : "unset");
    return text;
}

static char *describe_variation(const cJSON *certificate)
{
    rc_strings items = {0};
    for (const cJSON *run = rc_document_first_item(certificate, "runs"); run; run = run->next)
        if (*rc_document_text(run, "varied"))
            rc_strings_add_once(&items, rc_string_copy(rc_document_text(run, "varied")));
    for (const cJSON *fact = rc_document_first_item(certificate, "varied"); fact; fact = fact->next) {
        char *values = join(fact->child, "value", ", ");
        rc_strings_add_once(&items, rc_string_format("%s (%s)", fact->string, values ? values : ""));
        free(values);
    }
    char *text = NULL;
    for (size_t i = 0; i < items.count; i++)
        rc_string_append(&text, "%s%s", i ? "; " : "", items.items[i]);
    rc_strings_clear(&items);
    return text;
}

static rc_facts list_rows(const cJSON *certificate)
{
    const cJSON *code = rc_document_member(certificate, "code"),
                *coverage = rc_document_member(certificate, "coverage");
    const cJSON *environment = rc_document_member(certificate, "environment");
    rc_facts rows = {0};
    const char *commit = rc_document_text(code, "commit"), *state = rc_document_text(code, "state");
    add_row(&rows, "Code",
            *commit
                ? rc_string_format("commit %.12s, %s", commit, *state ? state : "with changes between runs")
                : NULL,
            "no commit");
    for (size_t i = 0; i < RC_COUNT(shown_facts); i++)
        if (*rc_document_text(environment, shown_facts[i].key))
            rc_facts_set(&rows, shown_facts[i].label, rc_document_text(environment, shown_facts[i].key));
    add_row(&rows, "Varied", describe_variation(certificate), "nothing");
    rc_facts_set(&rows, "Kernels compared", rc_document_text(coverage, "kernels_compared"));
    add_row(&rows, "Could race", join(rc_document_first_item(certificate, "could_race"), "kernel", "; "),
            "no kernel known to");
    add_row(&rows, "Not certified", join(rc_document_first_item(certificate, "not_certified"), "what", "; "),
            NULL);
    const char *non_finite = rc_document_text(rc_document_member(certificate, "non_finite"), "what");
    if (*non_finite)
        rc_facts_set(&rows, "Not finite", non_finite);
    add_row(&rows, "Unseen", join(rc_document_first_item(coverage, "unseen_reasons"), "reason", "; "), NULL);
    const char *checksum = rc_document_text(rc_document_member(certificate, "checksums"), "digests");
    rc_facts_set(&rows, "Digests' checksum", checksum);
    return rows;
}

void rc_certificate_print(rc_terminal out, const cJSON *certificate)
{
    rc_terminal_put(out, RC_GOOD, "certified");
    rc_terminal_line(out, ": %s", rc_document_text(certificate, "claim"));
    char *left_out = join(rc_document_first_item(certificate, "not_certified"), "what", "; ");
    if (left_out)
        rc_terminal_line(out, "not certified: %s", left_out);
    free(left_out);
    rc_terminal_end_line(out);
    char *varied = describe_variation(certificate);
    if (varied)
        rc_terminal_field(out, "varied", "%s", varied);
    free(varied);
    const cJSON *first = rc_document_first_item(certificate, "could_race");
    for (const cJSON *item = first; item; item = item->next)
        rc_terminal_field(out, item == first ? "races" : "", "%s",
                          rc_describe_name(rc_document_text(item, "kernel")).text);
    first = rc_document_first_item(certificate, "limits");
    for (const cJSON *item = first; item; item = item->next)
        rc_terminal_field(out, item == first ? "limits" : "", "%s", item->valuestring);
}

static char *render(const cJSON *certificate, const markup *style)
{
    char *paragraph = rc_string_format(
        "The experiment was repeated under reprocheck %s, which compares digests of tensors: %s",
        rc_document_text(certificate, "reprocheck"), rc_document_text(certificate, "claim"));
    for (const cJSON *item = rc_document_first_item(certificate, "limits"); item; item = item->next)
        rc_string_append(&paragraph, " %s", item->valuestring);
    rc_string_append(
        &paragraph,
        " The accompanying certificate lets a reader check a run of their own with reprocheck verify.");
    char *out = NULL;
    style->escape(&out, paragraph);
    rc_string_append(&out, "\n\n%s", style->table_start);
    rc_facts rows = list_rows(certificate);
    for (size_t i = 0; i < rows.count; i++) {
        rc_string_append(&out, "%s%s%s", style->row_start, rows.items[i].key, style->between);
        style->escape(&out, rows.items[i].value);
        rc_string_append(&out, "%s", style->row_end);
    }
    rc_string_append(&out, "%s", style->table_end);
    rc_facts_clear(&rows);
    free(paragraph);
    return out;
}

/* A certificate's text is valid UTF-8 without control codes. */
static void escape_markdown(char **out, const char *text)
{
    for (; *text; text++) {
        bool makes_dash = *text == '-' && text[1] == '-';
        rc_string_append(out, "%s%c", makes_dash || strchr("\\`*_{}[]<>|~&$#!@^\"", *text) ? "\\" : "",
                         *text);
    }
}

static void escape_latex(char **out, const char *text)
{
    enum {
        FIRST_LETTER = 0xC0, /* LaTeX stops at most characters outside Latin-1's letters */
        LAST_LETTER = 0xFF
    };
    static const char *const forms[128] = {['\\'] = "\\textbackslash{}",
                                           ['{'] = "\\{",
                                           ['}'] = "\\}",
                                           ['$'] = "\\$",
                                           ['&'] = "\\&",
                                           ['#'] = "\\#",
                                           ['%'] = "\\%",
                                           ['_'] = "\\_",
                                           ['^'] = "\\textasciicircum{}",
                                           ['~'] = "\\textasciitilde{}",
                                           ['<'] = "\\textless{}",
                                           ['>'] = "\\textgreater{}",
                                           ['|'] = "\\textbar{}",
                                           ['"'] = "\\texttt{\\char34}",
                                           ['`'] = "\\textasciigrave{}",
                                           ['['] = "{[}",
                                           [']'] = "{]}"};
    while (*text) {
        uint32_t point = '?';
        size_t size = rc_utf8_next(text, &point);
        bool is_eth_or_thorn = (point | 0x20) == 0xF0 || (point | 0x20) == 0xFE; /* not in its default font */
        if (point < RC_COUNT(forms) && forms[point])
            rc_string_append(out, "%s", forms[point]);
        else if (point < RC_COUNT(forms) ||
                 (point >= FIRST_LETTER && point <= LAST_LETTER && !is_eth_or_thorn))
            rc_string_append(out, "%.*s%s", (int)size, text, point == '-' && text[1] == '-' ? "{}" : "");
        else
            rc_string_append(out, "(U+%04" PRIX32 ")", point);
        text += size ? size : 1;
    }
}

char *rc_certificate_markdown(const cJSON *certificate)
{
    static const markup style = {escape_markdown, "| Item | Value |\n|---|---|\n", "| ", " | ", " |\n", ""};
    return render(certificate, &style);
}

char *rc_certificate_latex(const cJSON *certificate)
{
    static const markup style = {
        escape_latex,
        "\\begin{table}[htbp]\n\\centering\n\\begin{tabular}{lp{0.6\\linewidth}}\n\\hline\n",
        "",
        " & ",
        " \\\\\n",
        "\\hline\n\\end{tabular}\n\\caption{Conditions under which the runs agreed.}\n\\end{table}\n"};
    return render(certificate, &style);
}
