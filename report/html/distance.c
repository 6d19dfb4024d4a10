/* The sections that `compare` adds: its judgement, and the gap by step and by layer. */
#include "report/distance.h"

#include "diff/describe.h"
#include "report/html/chart.h"
#include "report/html/page.h"

#include <math.h>

enum {
    LISTED_SENTENCES = 30, /* these two bound the page's size: see `sections` in page.c */
    LISTED_LAYERS = 200,
    DECADES = 8 /* that a layer's bar spans, up to a gap of 1 */
};

static void put_headline(rc_html *out, const rc_page *page)
{
    const rc_distance *distance = page->distance;
    const rc_origin *fault = &distance->fault.origin;
    if (distance->fault_jump)
        rc_html_put(out,
                    "<h1>The runs are <em>beyond rounding</em> from step&nbsp;%s</h1>\n<p class=\"lede\">The "
                    "gap jumps from %.1g to %s in "
                    "<a href=\"#origin\"><code>%s</code></a>.</p>\n",
                    rc_words_number(fault->step).text, distance->fault.gap_in,
                    distance->fault.gap_out < RC_GAP_NOT_FINITE
                        ? rc_words_format("%.2g", distance->fault.gap_out).text
                        : "a value that is not finite",
                    rc_describe_name(fault->sides[fault->culprit].site->name).text);
    else if (distance->judgement == RC_DISTANCE_ROUNDING)
        rc_html_put(out,
                    "<h1>The runs differ by <em>rounding</em></h1>\n<p class=\"lede\">It explains all that "
                    "differs in %s. %s</p>\n",
                    rc_distance_describe_extent(distance).text,
                    rc_distance_describe_resolution(distance).text);
    else if (distance->judgement == RC_DISTANCE_IDENTICAL)
        rc_html_put(out, "<h1>The runs are <em>identical</em></h1>\n<p class=\"lede\">Their outcomes agree "
                         "bit for bit.</p>\n");
    else
        rc_html_put(out, "<h1>The answer is <em>unknown</em></h1>\n<p class=\"lede\">No fault was found, and "
                         "rounding cannot be said to explain everything.</p>\n");
}

static void put_tile(rc_html *out, const char *title, double gap, const char *detail)
{
    rc_html_put(out, "<div><dt>%s</dt><dd><strong>%s</strong>%s</dd></div>\n", title,
                gap < 0 ? "Not compared" : rc_words_format("%.2g apart", gap).text, gap < 0 ? "" : detail);
}

void rc_page_put_judgement(rc_html *out, const rc_page *page)
{
    const rc_distance *distance = page->distance;
    rc_html_put(out, "<header id=\"verdict\">\n<p class=\"brand\">reprocheck · rounding or a bug</p>\n");
    put_headline(out, page);
    rc_page_put_inputs(out, page->finding);
    if (distance->doubts.count) {
        rc_html_put(out, "<div class=\"callout caution\"><h4>%s</h4>",
                    distance->fault_jump ? "Caution" : "Why");
        rc_html_put_list(out, &distance->doubts, LISTED_SENTENCES);
        rc_html_put(out, "</div>\n");
    }
    rc_page_put_non_finite(out, page->finding);
    rc_html_put(out, "<dl class=\"tiles\">\n");
    put_tile(out, "Weights", distance->weights, "at the end");
    put_tile(out, "Losses, metrics and outputs", distance->metrics, "at the most");
    rc_page_put_command_tiles(out, page);
    rc_html_put(out, "</dl>\n</header>\n");
}

static void put_curve(rc_html *out, const rc_distance *distance, const rc_bin *bins, const char *title)
{
    rc_html_put(out, "<figure><h4>%s</h4>", title);
    rc_chart_put(out, &(rc_chart){.kind = RC_CHART_GAP,
                                  .title = title,
                                  .is_narrow = true,
                                  .axis = &distance->axis,
                                  .unit = "step",
                                  .lines = {bins},
                                  .mark = distance->fault_jump ? &distance->fault.origin.step : NULL});
    rc_html_put(out, "</figure>\n");
}

static void put_bar(rc_html *out, double gap)
{
    double share = gap > 0 ? fmin(fmax(1 + log10(gap) / DECADES, 0.005), 1) : 0;
    rc_html_put(out,
                "<td>%s</td><td class=\"bars\"><svg><rect class=\"gap\" width=\"%.1f%%\" "
                "height=\"100%%\"/></svg></td>",
                gap < 0 ? "" : rc_words_format("%.2g", gap).text, 100 * share);
}

static void put_layers(rc_html *out, const rc_layers *layers)
{
    rc_html_put(out,
                "<figure id=\"layers\"><h4>The widest gap in each layer, in step %s</h4>\n<table "
                "class=\"times layers\"><tr class=\"heading\"><th>Layer</th>"
                "<th colspan=\"2\">Forward pass</th><th colspan=\"2\">Backward pass</th></tr>\n",
                rc_words_number(layers->step).text);
    size_t shown = 0, left_out = 0;
    for (size_t i = 0; i < layers->rows.count; i++) {
        const rc_layer *layer = &layers->rows.items[i];
        if (layer->gaps[0] < 0 && layer->gaps[1] < 0)
            continue;
        if (shown++ >= LISTED_LAYERS) {
            left_out++;
            continue;
        }
        rc_html_put(out, "<tr><th><code>%.120s</code></th>",
                    *layer->module ? layer->module : "(outside the layers)");
        put_bar(out, layer->gaps[0]);
        put_bar(out, layer->gaps[1]);
        rc_html_put(out, "</tr>\n");
    }
    rc_html_put(out, "</table>\n");
    rc_html_put_rest(out, left_out);
    rc_html_put(out, "<p class=\"aside\">A bar grows by an eighth for each factor of ten. A layer is left "
                     "out if the runs share none of its results.</p></figure>\n");
}

void rc_page_put_gaps(rc_html *out, const rc_page *page)
{
    const rc_distance *distance = page->distance;
    if (distance->judgement == RC_DISTANCE_IDENTICAL && !distance->layers.count)
        return;
    rc_html_put(out, "<section id=\"gaps\">\n<h2>How far apart</h2>\n<p>A gap is the distance between two "
                     "tensors, as a share of the larger one.</p>\n<div class=\"multiples\">");
    if (distance->steps && distance->weights >= 0)
        put_curve(out, distance, distance->weight_curve, "The gap between the weights, by step");
    if (distance->steps && distance->metrics >= 0)
        put_curve(out, distance, distance->metric_curve,
                  "The widest gap between the values read back, by step");
    rc_html_put(out, "</div>\n");
    if (distance->layers.count)
        put_layers(out, &distance->layers.items[distance->fault_jump ? distance->fault_jump->layers : 0]);
    rc_strings sentences = {0};
    for (size_t i = 0; i < distance->amplifiers.count; i++)
        rc_say(&sentences, "An amplifier of rounding is %s.",
               rc_distance_describe_amplifier(&distance->amplifiers.items[i]).text);
    const rc_strings *lists[] = {&distance->settings, &distance->notes};
    for (size_t i = 0; i < RC_COUNT(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            rc_say(&sentences, "%s", lists[i]->items[j]);
    rc_html_put_list(out, &sentences, LISTED_SENTENCES);
    rc_strings_clear(&sentences);
    rc_html_put(out, "</section>\n");
}
