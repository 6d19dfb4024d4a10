#include "diff/describe.h"
#include "report/finding.h"
#include "report/html/page.h"

#include <inttypes.h>
#include <string.h>

enum {
    LISTED_EVIDENCE = 16, /* these bound the size of an origin: see `sections` in page.c */
    LISTED_ITEMS = 12     /* in one cell of the table of kernels */
};

typedef void describer(const rc_side *side, rc_strings *items);

static void add_text(rc_strings *items, const char *text)
{
    if (*text)
        RC_PUSH(items, rc_string_copy(text));
}

static void describe_kernel(const rc_side *side, rc_strings *items)
{
    RC_PUSH(items, rc_string_format("%s%s%s", rc_describe_name(side->site->name).text,
                                    *side->site->variant ? " · " : "", side->site->variant));
}

static void describe_module(const rc_side *side, rc_strings *items)
{
    add_text(items, side->site->module);
}

static void describe_region(const rc_side *side, rc_strings *items)
{
    for (size_t i = 0; i < side->region.count; i++)
        add_text(items, rc_describe_name(side->region.items[i]).text);
}

static void describe_origins(const rc_side *side, rc_strings *items)
{
    add_text(items, side->site->origins);
}

static void add_slots(const rc_site *site, uint32_t first, uint32_t end, rc_strings *items)
{
    for (const rc_slot *slot = site->slots + first; first < end; first++, slot++)
        if (!(slot->flags & RC_TENSOR_TRACE))
            RC_PUSH(items, rc_string_format("%s: %s", rc_describe_label(slot), rc_describe_slot(slot).text));
}

static void describe_reads(const rc_side *side, rc_strings *items)
{
    add_slots(side->site, 0, side->site->read_count, items);
}

static void describe_writes(const rc_side *side, rc_strings *items)
{
    add_slots(side->site, side->site->read_count, side->site->slot_count, items);
}

static void describe_arguments(const rc_side *side, rc_strings *items)
{
    add_text(items, side->site->arguments);
}

static void describe_settings(const rc_side *side, rc_strings *items)
{
    add_text(items, side->site->settings);
}

static void describe_threads(const rc_side *side, rc_strings *items)
{
    if (side->site->threads)
        add_text(items, rc_words_number(side->site->threads).text);
}

static void describe_launches(const rc_side *side, rc_strings *items)
{
    for (uint32_t i = 0; i < side->site->launch_count; i++) {
        const rc_launch *launch = &side->site->launches[i];
        bool is_guilty =
            side->site->launch_count > 1 && side->launch && strcmp(side->launch, launch->name) == 0;
        RC_PUSH(items, rc_string_format("%s, grid %u×%u×%u, block %u×%u×%u%s",
                                        rc_describe_name(launch->name).text, launch->grid[0], launch->grid[1],
                                        launch->grid[2], launch->block[0], launch->block[1], launch->block[2],
                                        is_guilty ? " (the one that differs)" : ""));
    }
}

static const struct {
    const char *title;
    describer *describe;
} aspects[] = {
    {"Kernel", describe_kernel},       {"Module", describe_module},     {"Same job", describe_region},
    {"Made from", describe_origins},   {"Reads", describe_reads},       {"Writes", describe_writes},
    {"Arguments", describe_arguments}, {"Settings", describe_settings}, {"Threads", describe_threads},
    {"Launches", describe_launches},
};

static bool are_equal(const rc_strings *a, const rc_strings *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = strcmp(a->items[i], b->items[i]) == 0;
    return equal;
}

static void put_aspect(rc_html *out, const char *title, const rc_strings items[2])
{
    rc_html_put(out, "<tr%s><th>%s</th>", are_equal(&items[0], &items[1]) ? "" : " class=differs", title);
    for (int side = 0; side < 2; side++) {
        rc_html_put(out, "<td>");
        for (size_t i = 0; i < items[side].count && i < LISTED_ITEMS; i++)
            rc_html_put(out, "<div>%.400s</div>", items[side].items[i]);
        if (items[side].count > LISTED_ITEMS)
            rc_html_put(out, "<div>and %zu more</div>", items[side].count - LISTED_ITEMS);
        rc_html_put(out, "%s</td>", items[side].count ? "" : "–");
    }
    rc_html_put(out, "</tr>\n");
}

static void put_kernels(rc_html *out, const rc_page *page, const rc_origin *origin)
{
    rc_page_put_pair_head(out, page);
    for (size_t i = 0; i < RC_COUNT(aspects); i++) {
        rc_strings items[2] = {0};
        for (int side = 0; side < 2; side++)
            aspects[i].describe(&origin->sides[side], &items[side]);
        if (items[0].count || items[1].count)
            put_aspect(out, aspects[i].title, items);
        rc_strings_clear(&items[0]);
        rc_strings_clear(&items[1]);
    }
    rc_html_put(out, "</tbody></table>\n");
}

static void put_sources(rc_html *out, const rc_origin *origin)
{
    for (size_t i = 0; i < origin->source_count; i++) {
        const rc_source *source = &origin->sources[i];
        rc_html_put(out, "<div class=\"source%s\"><p>%.200s:%" PRIu64, i ? "" : " first",
                    rc_describe_file(source->file), (uint64_t)source->line);
        if (*source->function && strcmp(source->function, "<module>") != 0)
            rc_html_put(out, " in %.200s", source->function);
        if (i)
            rc_html_put(out, " (%s)", source->role);
        rc_html_put(out, "</p>");
        if (*source->text)
            rc_html_put(out, "<pre>%s</pre>", source->text);
        rc_html_put(out, "</div>\n");
    }
}

static void put_explanation(rc_html *out, const rc_origin *origin)
{
    bool is_recorded = origin->relation != RC_UNRECORDED;
    rc_html_put(out, "<div class=\"explanation\"><div class=\"callout\">");
    if (is_recorded)
        rc_html_put(out, "<h4>Cause: %s (%s)</h4>", rc_cause_name(origin->cause),
                    origin->confirmed ? "confirmed" : "suspected");
    else
        rc_html_put(out, "<h4>What was seen</h4>");
    rc_html_put_list(out, &origin->evidence, LISTED_EVIDENCE);
    rc_html_put(out, "</div>\n<div class=\"callout remedy\"><h4>What to do</h4><p>%s</p></div></div>\n",
                origin->remedy ? origin->remedy : "");
    for (size_t i = 0; i < origin->commands.count && i < LISTED_ITEMS; i++)
        rc_html_put(out, "<div class=\"source\"><pre>%.20000s</pre></div>\n", origin->commands.items[i]);
}

static void put_when(rc_html *out, const rc_page *page, const rc_origin *origin)
{
    const rc_site *site = origin->sides[origin->culprit].site;
    if (origin->relation != RC_UNRECORDED)
        rc_html_put(out, "<code>%s</code>, at step ", rc_describe_name(site->name).text);
    else
        rc_html_put(out, "A kernel that was not recorded, at or before step ");
    rc_html_put(out, "%s%s%s", rc_words_number(origin->step).text, rc_page_rank(page, origin->rank).text,
                rc_finding_phase_phrase(site->phase));
    if (page->finding->lists_all)
        rc_html_put(out, " (seen %s)", rc_words_count(origin->count, "time").text);
}

static void put_origin(rc_html *out, const rc_page *page, size_t index)
{
    const rc_origin *origin = &page->origins[index];
    put_sources(out, origin);
    put_explanation(out, origin);
    if (origin->relation == RC_UNRECORDED)
        return;
    put_kernels(out, page, origin);
    if (index < RC_PAGE_CODES)
        rc_page_put_code(out, &page->codes[index], index == 0);
}

void rc_page_put_origins(rc_html *out, const rc_page *page)
{
    if (!page->origin_count)
        return;
    rc_html_put(out, "<section id=\"origin\">\n<h2>Where it began</h2>\n<p>");
    put_when(out, page, page->origins);
    rc_html_put(out, ".</p>\n");
    put_origin(out, page, 0);
    rc_html_put(out, "</section>\n");
    if (page->origin_count == 1)
        return;
    rc_html_put(out, "<section id=\"origins\">\n<h2>Further origins</h2>\n"
                     "<p>Each of these makes a difference of its own, which no earlier one explains.</p>\n");
    size_t shown = 1;
    for (; shown < page->origin_count && rc_html_has_room(out); shown++) {
        rc_html_put(out, "<details><summary>%zu. ", shown + 1);
        put_when(out, page, &page->origins[shown]);
        rc_html_put(out, ": %s</summary>\n", rc_cause_name(page->origins[shown].cause));
        put_origin(out, page, shown);
        rc_html_put(out, "</details>\n");
    }
    rc_html_put_rest(out, page->origin_count - shown);
    rc_html_put(out, "</section>\n");
}
