#include "report/certificate.h"

#include "base/words.h"
#include "certify/document.h"
#include "diff/describe.h"
#include "report/certificate_words.h"

#include <inttypes.h>
#include <string.h>

typedef struct markup {
    void (*escape)(char **out, const char *text);
    const char *table_start, *row_start, *between, *row_end, *table_end;
} markup;

void rc_certificate_print(rc_terminal out, const cJSON *certificate)
{
    rc_terminal_put(out, RC_GOOD, "certified");
    rc_terminal_line(out, ": %s", rc_document_text(certificate, "claim"));
    char *left_out = rc_certificate_join(rc_document_first_item(certificate, "not_certified"), "what", "; ");
    if (left_out)
        rc_terminal_line(out, "not certified: %s", left_out);
    free(left_out);
    rc_terminal_end_line(out);
    char *code = rc_certificate_code(certificate), *varied = rc_certificate_variation(certificate);
    rc_terminal_field(out, "code", "%s", code);
    free(code);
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
    char *paragraph = rc_certificate_paragraph(certificate), *out = NULL;
    style->escape(&out, paragraph);
    rc_string_append(&out, "\n\n%s", style->table_start);
    rc_facts rows = rc_certificate_rows(certificate);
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
        LAST_LETTER = 0xFF,
        LONGEST_WORD = 24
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
    for (size_t unbroken = 0; *text;) {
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
        /* A path or a command has few other places for a line to end. */
        bool may_end =
            point == '/' || point == '_' || point == '=' || (point != ' ' && ++unbroken == LONGEST_WORD);
        if (may_end)
            rc_string_append(out, "\\allowbreak{}");
        unbroken = may_end || point == ' ' ? 0 : unbroken;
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
        "\\begin{table}[htbp]\n\\centering\n\\small\n\\begin{tabular}{lp{0.62\\linewidth}}\n\\hline\n",
        "",
        " & \\raggedright ",
        " \\tabularnewline\n",
        "\\hline\n\\end{tabular}\n\\caption{Conditions under which the runs agreed.}\n\\end{table}\n"};
    return render(certificate, &style);
}
