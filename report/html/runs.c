/* What the runs ran on, and how much of them was seen. */
#include "report/html/page.h"

#include <string.h>

enum {
    LISTED_REASONS = 30 /* bounds the page's size: see `sections` in page.c */
};

void rc_page_put_pair_head(rc_html *out, const rc_page *page)
{
    rc_html_put(out, "<table class=\"pair\"><thead><tr><th></th>");
    for (int side = 0; side < 2; side++) {
        rc_html_put(out, "<th>");
        rc_page_put_side(out, side);
        rc_html_put(out, " %.200s</th>", page->finding->paths[side]);
    }
    rc_html_put(out, "</tr></thead><tbody>\n");
}

static void put_row(rc_html *out, const char *title, const char *a, const char *b)
{
    rc_html_put(out, "<tr><th>%.200s</th><td>%s</td><td>%s</td></tr>\n", title, a, b);
}

static void put_changes(rc_html *out, const rc_page *page)
{
    const rc_finding *finding = page->finding;
    size_t shown = 0;
    rc_page_put_pair_head(out, page);
    for (; shown < finding->environment.count && rc_html_has_room(out); shown++) {
        const rc_change *change = &finding->environment.items[shown];
        put_row(out, change->key, rc_change_describe(change, 0), rc_change_describe(change, 1));
    }
    rc_html_put(out, "</tbody></table>\n");
    rc_html_put_rest(out, finding->environment.count - shown);
}

static void put_common_facts(rc_html *out, const rc_finding *finding)
{
    const rc_facts *facts = &finding->summaries[0].environment;
    size_t next = 0;
    rc_html_put(out, "<details><summary>What both runs have in common</summary><dl class=\"facts\">\n");
    for (; next < facts->count && rc_html_has_room(out); next++) {
        const rc_fact *fact = &facts->items[next];
        const char *other = rc_facts_get(&finding->summaries[1].environment, fact->key);
        if (other && strcmp(other, fact->value) == 0)
            rc_html_put(out, "<div><dt>%.200s</dt><dd>%s</dd></div>\n", fact->key, fact->value);
    }
    rc_html_put(out, "</dl>%s</details>\n", next < facts->count ? "The rest is in reprocheck show." : "");
}

void rc_page_put_environment(rc_html *out, const rc_page *page)
{
    size_t count = page->finding->environment.count;
    rc_html_put(out, "<section id=\"environment\">\n<h2>Environment</h2>\n");
    if (count) {
        rc_html_put(out, "<p>The runs differ in %s.</p>\n", rc_words_count(count, "recorded setting").text);
        put_changes(out, page);
    } else {
        rc_html_put(out, "<p>No recorded version or setting differs.</p>\n");
    }
    put_common_facts(out, page->finding);
    rc_html_put(out, "</section>\n");
}

static void put_counts(rc_html *out, const char *title, uint64_t a, uint64_t b)
{
    put_row(out, title, rc_words_number(a).text, rc_words_number(b).text);
}

static void put_unseen(rc_html *out, const rc_summary summaries[2])
{
    rc_html_put(out, "<tr><th>Marked unseen</th>");
    for (int side = 0; side < 2; side++) {
        const rc_counts *unseen = &summaries[side].unseen;
        rc_html_put(out, "<td>%s", unseen->count ? "" : "nothing");
        for (size_t i = 0; i < unseen->count && i < LISTED_REASONS; i++)
            rc_html_put(out, "<div>%s (%s)</div>", unseen->items[i].reason,
                        rc_words_count(unseen->items[i].count, "time").text);
        if (unseen->count > LISTED_REASONS)
            rc_html_put(out, "<div>and %zu more</div>", unseen->count - LISTED_REASONS);
        rc_html_put(out, "</td>");
    }
    rc_html_put(out, "</tr>\n");
}

static const char *ending_of(const rc_summary *summary)
{
    return summary->gaps.count       ? "incomplete"
           : summary->failures.count ? "complete, of a command that failed"
                                     : "complete";
}

void rc_page_put_coverage(rc_html *out, const rc_page *page)
{
    const rc_summary *a = &page->finding->summaries[0], *b = a + 1;
    const rc_part *parts[2] = {rc_run_part(page->runs[0], 0), rc_run_part(page->runs[1], 0)};
    rc_html_put(out, "<section id=\"coverage\">\n<h2>Coverage</h2>\n");
    rc_page_put_pair_head(out, page);
    put_row(out, "Recording", ending_of(a), ending_of(b));
    put_row(out, "Started", parts[0]->started, parts[1]->started);
    put_row(out, "Level", parts[0]->level, parts[1]->level);
    if (a->first_step || b->first_step)
        put_counts(out, "First step", a->first_step, b->first_step);
    put_counts(out, "Steps", a->steps, b->steps);
    if (a->ranks > 1 || b->ranks > 1)
        put_counts(out, "Ranks", a->ranks, b->ranks);
    put_counts(out, "Kernels recorded", a->kernels, b->kernels);
    if (a->outlined || b->outlined)
        put_counts(out, "Kernels left out", a->outlined, b->outlined);
    put_unseen(out, a);
    rc_html_put(out, "</tbody></table>\n</section>\n");
}
