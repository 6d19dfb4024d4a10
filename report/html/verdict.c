/* The top of the page, for a reader who knows training and not this tool. */
#include "diff/describe.h"
#include "report/finding.h"
#include "report/html/page.h"
#include "report/non_finite.h"

#include <inttypes.h>

enum {
    LISTED_INPUTS = 10,
    LISTED_DOUBTS = 30 /* these bound the page's size: see `sections` in page.c */
};

static void put_divergence(rc_html *out, const rc_page *page)
{
    const rc_origin *origin = page->finding->origins.items;
    const rc_site *site = origin->sides[origin->culprit].site;
    rc_html_put(out, "<h1>The runs <em>diverged</em> at step&nbsp;%s%s</h1>\n<p class=\"lede\">",
                rc_words_number(origin->step).text, rc_page_rank(page, origin->rank).text);
    if (origin->relation == RC_UNRECORDED) {
        if (origin->zoom.to || origin->rank == RC_RANK_UNKNOWN)
            rc_html_put(out,
                        "The difference shows there first, but the kernel that made it was not recorded. ");
        else
            rc_html_put(out, "A file that the runs wrote differs, and no recorded kernel explains that. ");
        rc_html_put(out, "<a href=\"#origin\">How to find it</a> is below.</p>\n");
        return;
    }
    rc_html_put(out, "The difference begins in <a href=\"#origin\"><code>%s</code></a>",
                rc_describe_name(site->name).text);
    if (origin->source_count)
        rc_html_put(out, ", at line %d of <code>%.200s</code>", (int)origin->sources[0].line,
                    rc_describe_file(origin->sources[0].file));
    if (rc_cause_words(origin->cause))
        rc_html_put(out, ". The %s is that %s.", origin->confirmed ? "cause" : "likely cause",
                    rc_cause_words(origin->cause));
    else
        rc_html_put(out, ". Nothing that was recorded explains why.");
    if (page->finding->origins.count > 1)
        rc_html_put(out, " It is the first of %zu independent origins.", page->finding->origins.count);
    rc_html_put(out, "</p>\n");
}

static void put_agreement(rc_html *out, const rc_finding *finding)
{
    if (finding->metrics == RC_DIVERGED) {
        rc_html_put(out, "<h1>The runs are <em>identical</em>, apart from accepted differences</h1>\n"
                         "<p class=\"lede\">The weights agree bit for bit. Some other values differ, from "
                         "origins that were accepted beforehand: the notes list them.");
    } else {
        rc_html_put(out,
                    "<h1>The runs are <em>identical</em></h1>\n<p class=\"lede\">They agree bit for bit in ");
        uint64_t steps = finding->ledger.matched[RC_COMPARED_STEP];
        rc_phrase others = rc_finding_list_matches(finding, RC_COMPARED_WEIGHT);
        if (steps)
            rc_html_put(out, "the weights after %s%s%s", steps > 1 ? "each of " : "",
                        rc_words_count(steps, "step").text, *others.text ? ", and in " : ".");
        if (*others.text)
            rc_html_put(out, "%s.", others.text);
        if (!steps && !*others.text)
            rc_html_put(out, "every kernel&#39;s result.");
    }
    if (finding->could_race.count)
        rc_html_put(out,
                    " Another run may still differ, since <a href=\"#notes\">some kernels</a> can add in no "
                    "fixed order.");
    rc_html_put(out, "</p>\n");
}

static void put_tile(rc_html *out, const char *title, rc_verdict verdict, const char *detail)
{
    static const char *const words[] = {[RC_ABSENT] = "Not compared",
                                        [RC_IDENTICAL] = "Identical",
                                        [RC_INCONCLUSIVE] = "No difference seen",
                                        [RC_DIVERGED] = "Different"};
    rc_html_put(out, "<div><dt>%s</dt><dd><strong class=\"%s\">%s</strong>%s</dd></div>\n", title,
                rc_verdict_name(verdict), words[verdict], detail);
}

void rc_page_put_command_tiles(rc_html *out, const rc_page *page)
{
    for (int side = 0; side < 2; side++) {
        const char *command = rc_facts_get(&rc_run_part(page->runs[side], 0)->facts, "command");
        rc_html_put(out, "<div><dt>");
        rc_page_put_side(out, side);
        rc_html_put(out, " %.200s</dt><dd><code>%.160s</code></dd></div>\n", page->finding->paths[side],
                    command ? command : "");
    }
}

static void put_tiles(rc_html *out, const rc_page *page)
{
    const rc_finding *finding = page->finding;
    rc_phrase weights =
        rc_words_format("in %s", rc_words_count(finding->ledger.matched[RC_COMPARED_STEP], "step").text);
    if (finding->weights == RC_DIVERGED && finding->weights_step != RC_AT_THE_END)
        weights = rc_words_format("first after step %s", rc_words_number(finding->weights_step).text);
    else if (finding->weights == RC_DIVERGED || !finding->ledger.matched[RC_COMPARED_STEP])
        weights = rc_words_format("%s", finding->weights ? "at the end" : "no optimizer step in common");
    rc_html_put(out, "<dl class=\"tiles\">\n");
    put_tile(out, "Weights", finding->weights, weights.text);
    put_tile(out, "Losses, metrics and outputs", finding->metrics,
             finding->metrics
                 ? rc_words_format("%s compared",
                                   rc_words_count(finding->ledger.matched[RC_COMPARED_VALUE], "value").text)
                       .text
                 : "none in common");
    rc_page_put_command_tiles(out, page);
    rc_html_put(out, "</dl>\n");
}

void rc_page_put_non_finite(rc_html *out, const rc_finding *finding)
{
    if (!rc_non_finite_exists(&finding->non_finite))
        return;
    const rc_origin *origin = &finding->non_finite.origin;
    rc_phrase headline = rc_non_finite_headline(&finding->non_finite, finding->paths);
    rc_html_put(out, "<div class=\"callout caution\" id=\"non-finite\"><h4>A%s</h4>", headline.text + 1);
    if (origin->relation != RC_UNRECORDED) {
        rc_html_put(out, "<p>It begins in <code>%s</code>",
                    rc_describe_name(origin->sides[origin->culprit].site->name).text);
        if (origin->source_count)
            rc_html_put(out, ", at line %d of <code>%.200s</code>: <code>%.200s</code>",
                        (int)origin->sources[0].line, rc_describe_file(origin->sources[0].file),
                        origin->sources[0].text);
        rc_html_put(out, "</p>");
    }
    rc_html_put_list(out, &origin->evidence, LISTED_DOUBTS);
    rc_html_put(out, "<p>%s</p></div>\n", origin->remedy);
}

void rc_page_put_inputs(rc_html *out, const rc_finding *finding)
{
    if (finding->choice_of_trial)
        rc_html_put(out, "<div class=\"callout\" id=\"sweep\"><p>%s</p></div>\n", finding->choice_of_trial);
    rc_strings sentences = {0};
    for (size_t i = 0; i < finding->inputs.count; i++)
        RC_PUSH(&sentences, finding->inputs.items[i].sentence);
    if (sentences.count) {
        rc_html_put(out, "<div class=\"callout caution\" id=\"inputs\"><h4>The inputs differ</h4>");
        rc_html_put_list(out, &sentences, LISTED_INPUTS);
        rc_html_put(out, "</div>\n");
    }
    free(sentences.items);
}

void rc_page_put_verdict(rc_html *out, const rc_page *page)
{
    const rc_finding *finding = page->finding;
    rc_html_put(out, "<header id=\"verdict\">\n<p class=\"brand\">reprocheck · two runs compared</p>\n");
    if (finding->origins.count)
        put_divergence(out, page);
    else if (finding->verdict == RC_IDENTICAL)
        put_agreement(out, finding);
    else
        rc_html_put(
            out, "<h1>The comparison is <em>inconclusive</em></h1>\n<p class=\"lede\">Nothing was found to "
                 "blame, but that is not enough to call the runs identical.</p>\n");
    rc_page_put_inputs(out, finding);
    if (finding->ledger.open.count) {
        rc_html_put(out, "<div class=\"callout caution\"><h4>%s</h4>",
                    finding->verdict == RC_INCONCLUSIVE ? "Why" : "Caution");
        rc_html_put_list(out, &finding->ledger.open, LISTED_DOUBTS);
        rc_html_put(out, "</div>\n");
    }
    if (finding->verdict == RC_IDENTICAL && finding->differing_files.count) {
        rc_html_put(out, "<div class=\"callout caution\"><h4>But these files differ</h4>");
        rc_html_put_list(out, &finding->differing_files, LISTED_DOUBTS);
        rc_html_put(out, "</div>\n");
    }
    rc_page_put_non_finite(out, finding);
    put_tiles(out, page);
    rc_html_put(out, "</header>\n");
}
