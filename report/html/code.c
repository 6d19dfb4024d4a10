#include "report/html/page.h"

#include <stddef.h>
#include <string.h>

static const struct {
    const char *title;
    size_t offset;
} counts[] = {
    {"Instructions", offsetof(rc_code_facts, instructions)},
    {"Fused multiply-adds", offsetof(rc_code_facts, fused)},
    {"Multiplications", offsetof(rc_code_facts, multiplies)},
    {"Additions", offsetof(rc_code_facts, additions)},
    {"Of lower precision", offsetof(rc_code_facts, coarse)},
    {"Atomic float additions", offsetof(rc_code_facts, float_atomics)},
};

static void put_line(rc_html *out, const rc_listing *listing, const rc_listing_row *row, int side)
{
    if (!row->lines[side]) {
        rc_html_put(out, "<th></th><td></td>");
        return;
    }
    const rc_listing_line *line = &listing->sides[side].items[row->lines[side] - 1];
    rc_html_put(out, "<th>%zu</th><td class=\"%s%s\">%.300s</td>", row->lines[side],
                !row->differs ? ""
                : side        ? "b"
                              : "a",
                line->notable ? " notable" : "", line->text);
}

static void put_rows(rc_html *out, const rc_listing *listing, int first, int end)
{
    rc_html_put(out, "<div class=\"scroll\"><table class=\"listing\"><colgroup>");
    for (int side = first; side < end; side++)
        rc_html_put(out, "<col class=\"number\"><col>");
    rc_html_put(out, "</colgroup><tbody>\n");
    for (const rc_listing_row *row = listing->rows.items; row < listing->rows.items + listing->rows.count;
         row++) {
        rc_html_put(out, "<tr>");
        if (row->skipped)
            rc_html_put(out, "<td class=\"skipped\" colspan=\"%d\">%s left out</td>", 2 * (end - first),
                        rc_words_count(row->skipped, "line").text);
        for (int side = first; side < end && !row->skipped; side++)
            put_line(out, listing, row, side);
        rc_html_put(out, "</tr>\n");
    }
    rc_html_put(out, "</tbody></table></div>\n");
}

static bool are_equal(const rc_listing *listing)
{
    const rc_listing_lines *a = &listing->sides[0], *b = &listing->sides[1];
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = strcmp(a->items[i].text, b->items[i].text) == 0;
    return equal;
}

static void put_listing(rc_html *out, const char *title, const rc_listing *listing, const char *alike,
                        bool open)
{
    const rc_listing_lines *sides = listing->sides;
    if (!listing->rows.count)
        return;
    bool is_cut = sides[0].total > sides[0].count || sides[1].total > sides[1].count;
    rc_html_put(out, "<details class=\"code\"%s><summary>%s <span>", open ? " open" : "", title);
    if (!sides[0].count || !sides[1].count)
        rc_html_put(out, "of run %s alone", sides[0].count ? "A" : "B");
    else if (listing->differing)
        rc_html_put(out, "A on the left and B on the right, with %s marked",
                    rc_words_count(listing->differing, "differing line").text);
    else
        rc_html_put(out, "%s", are_equal(listing) ? "the same in both runs" : alike);
    if (is_cut)
        rc_html_put(out, ", as far as line %s", rc_words_number(RC_LISTING_LINES).text);
    rc_html_put(out, "</span></summary>\n");
    bool is_one = !sides[1].count || (sides[0].count && are_equal(listing));
    put_rows(out, listing, !sides[0].count, is_one ? 1 : 2);
    rc_html_put(out, "</details>\n");
}

static void put_counts(rc_html *out, const rc_code_facts facts[2])
{
    rc_html_put(out, "<table class=\"pair\"><tbody>\n");
    for (size_t i = 0; i < RC_COUNT(counts); i++) {
        uint64_t numbers[2];
        for (int side = 0; side < 2; side++)
            numbers[side] = *(const uint64_t *)((const char *)&facts[side] + counts[i].offset);
        if (!numbers[0] && !numbers[1])
            continue;
        rc_html_put(out, "<tr%s><th>%s</th>",
                    facts[0].known && facts[1].known && numbers[0] != numbers[1] ? " class=differs" : "",
                    counts[i].title);
        for (int side = 0; side < 2; side++)
            rc_html_put(out, "<td>%s</td>", facts[side].known ? rc_words_number(numbers[side]).text : "–");
        rc_html_put(out, "</tr>\n");
    }
    rc_html_put(out, "</tbody></table>\n");
}

void rc_page_put_code(rc_html *out, const rc_origin_code *code, bool open)
{
    const rc_code_facts *facts = code->facts;
    bool has_both = code->instructions.sides[0].count && code->instructions.sides[1].count;
    if (facts[0].known || facts[1].known)
        put_counts(out, facts);
    put_listing(out, "Generated code", &code->source, "the same in both runs but for indentation", open);
    put_listing(out, "Machine instructions", &code->instructions,
                "A on the left and B on the right, which differ only in their operands", open && has_both);
    for (int side = 0; side < 2; side++)
        if (facts[side].missing[0])
            rc_html_put(out,
                        "<p class=\"aside\">Not all of run %s&#39;s instructions could be read: %s.</p>\n",
                        side ? "B" : "A", facts[side].missing);
    if (!code->source.rows.count && !code->instructions.rows.count && !facts[0].missing[0] &&
        !facts[1].missing[0])
        rc_html_put(out,
                    "<p class=\"aside\">There is no code to show: a run holds only that of generated kernels "
                    "and of GPU kernels.</p>\n");
}
