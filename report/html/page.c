#include "report/html/page.h"

#include "base/sha256.h"

#include <inttypes.h>
#include <string.h>

enum {
    LISTED_NOTES = 100 /* bounds the page's size: see `sections` */
};

void rc_page_put_side(rc_html *out, int side)
{
    rc_html_put(out, side ? "<b class=\"side b\">B</b>" : "<b class=\"side a\">A</b>");
}

rc_phrase rc_page_rank(const rc_page *page, uint64_t rank)
{
    const rc_summary *summaries = page->finding->summaries;
    bool several = summaries[0].ranks > 1 || summaries[1].ranks > 1;
    return several && rank != RC_RANK_UNKNOWN ? rc_words_format(" on rank %" PRIu64, rank) : (rc_phrase){0};
}

static rc_phrase base64_of(rc_sha256 hash)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    rc_phrase text = {0};
    size_t length = 0;
    for (size_t bit = 0; bit < 8 * sizeof hash.bytes; bit += 6) {
        size_t at = bit / 8;
        unsigned pair = (unsigned)hash.bytes[at] << 8 | (at + 1 < sizeof hash.bytes ? hash.bytes[at + 1] : 0);
        text.text[length++] = digits[pair >> (10 - bit % 8) & 63];
    }
    text.text[length] = '=';
    return text;
}

/* The policy allows this one style sheet, and nothing else. */
static void put_head(rc_html *out, const rc_finding *finding, const char *answer)
{
    char *style = rc_string_copy("\n");
    for (const char *const *rule = rc_page_style; *rule; rule++)
        rc_string_append(&style, "%s\n", *rule);
    rc_html_put(out,
                "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'sha256-%s'; base-uri 'none'; form-action 'none'\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta name=\"generator\" content=\"reprocheck " RC_VERSION "\">\n"
                "<title>%s: %.200s and %.200s</title>\n<style>",
                base64_of(rc_sha256_of(style, strlen(style))).text, answer, finding->paths[0],
                finding->paths[1]);
    fputs(style, out->file);
    rc_html_put(out, "</style>\n</head>\n");
    free(style);
}

static void put_notes(rc_html *out, const rc_page *page)
{
    const rc_finding *finding = page->finding;
    if (!finding->notes.count && !finding->could_race.count)
        return;
    rc_html_put(out, "<section id=\"notes\">\n<h2>Notes</h2>\n");
    rc_html_put_list(out, &finding->notes, LISTED_NOTES);
    if (finding->could_race.count)
        rc_html_put(out, "<p>These kernels can add floats in no fixed order, so another run may differ:</p>");
    rc_html_put_list(out, &finding->could_race, LISTED_NOTES);
    rc_html_put(out, "</section>\n");
}

/* Those without an allowance have lists of a fixed length, and come to less than 1.5 MB together. The others
 * may overrun theirs by one entry, of at most 700 KB for an origin with its code. So a page stays
 * under 5 MB. */
static const struct {
    void (*put)(rc_html *, const rc_page *);
    size_t allowance;
    enum {
        IN_BOTH,
        IN_DIFF,
        IN_COMPARE
    } pages;
} sections[] = {
    {rc_page_put_verdict, 0, IN_DIFF},
    {rc_page_put_judgement, 0, IN_COMPARE},
    {rc_page_put_time, 0, IN_DIFF},
    {rc_page_put_curves, 0, IN_DIFF},
    {rc_page_put_gaps, 0, IN_COMPARE},
    {rc_page_put_origins, 2000000, IN_BOTH},
    {rc_page_put_spread, 0, IN_DIFF},
    {rc_page_put_other_curves, 0, IN_DIFF},
    {put_notes, 0, IN_DIFF},
    {rc_page_put_environment, 300000, IN_BOTH},
    {rc_page_put_coverage, 0, IN_BOTH},
};

void rc_page_print(FILE *file, const rc_page *page)
{
    rc_html out = {.file = file};
    const char *answer = page->distance ? rc_distance_judgement_name(page->distance->judgement)
                                        : rc_verdict_name(page->finding->verdict);
    put_head(&out, page->finding, answer);
    rc_html_put(&out, "<body class=\"%s\">\n<main>\n", answer);
    for (size_t i = 0; i < RC_COUNT(sections); i++) {
        rc_html_allow(&out, sections[i].allowance);
        if (sections[i].pages != (page->distance ? IN_DIFF : IN_COMPARE))
            sections[i].put(&out, page);
    }
    rc_html_put(&out, "<footer>Written by reprocheck " RC_VERSION
                      ". A <em>kernel</em> is one operation on tensors. "
                      "A <em>step</em> ends when the optimizer updates the weights, and the first is step 0. "
                      "Tensors are compared by 64-bit digests of their bits.</footer>\n"
                      "</main>\n</body>\n</html>\n");
}
