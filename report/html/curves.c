#include "diff/charts/readings.h"
#include "diff/describe.h"
#include "report/html/chart.h"
#include "report/html/page.h"

#include <math.h>
#include <string.h>

static const char *unit_of(const rc_curve *curve)
{
    return curve->by_reading ? "reading" : "step";
}

static rc_chart chart_of(const rc_page *page, const rc_curve *curve)
{
    const rc_finding *finding = page->finding;
    return (rc_chart){.title = "The values of both runs",
                      .axis = &curve->axis,
                      .unit = unit_of(curve),
                      .lines = {curve->values[0], curve->values[1]},
                      .mark = finding->origins.count && !curve->by_reading ? &finding->origins.items->step
                                                                           : NULL};
}

/* With the digits that tell it from `other`. */
static rc_phrase spell(double value, double other)
{
    if (!isfinite(value))
        return rc_words_format("%s", isnan(value) ? "NaN" : value > 0 ? "∞" : "−∞");
    return rc_words_real_beside(value, other, 6); /* printf's default */
}

static void put_gap_in_words(rc_html *out, const rc_curve *curve)
{
    const char *unit = unit_of(curve);
    if (!curve->points[0] || !curve->points[1]) {
        rc_html_put(out, "Only run %s reads this.", curve->points[0] ? "A" : "B");
    } else if (!curve->pairs) {
        rc_html_put(out, "The runs never read this in the same step.");
    } else if (!curve->differing) {
        rc_html_put(out, "Equal at %s for which both runs have a value.",
                    curve->pairs > 1 ? rc_words_format("all %s", rc_words_count(curve->pairs, unit).text).text
                                     : rc_words_format("the one %s", unit).text);
    } else {
        rc_html_put(out, "The difference first shows here at %s %s", unit,
                    rc_words_number(curve->first_gap.position).text);
        if (isfinite(curve->first_gap.value))
            rc_html_put(out, ", as a gap of %.2g", curve->first_gap.value);
        if (!isfinite(curve->widest_gap.value))
            rc_html_put(out, ". At %s %s, a value is not finite.", unit,
                        rc_words_number(curve->widest_gap.position).text);
        else if (curve->differing > 1)
            rc_html_put(out, ". The gap is widest at %s %s: %.2g.", unit,
                        rc_words_number(curve->widest_gap.position).text, curve->widest_gap.value);
        else
            rc_html_put(out, ", and nowhere else.");
    }
}

static rc_phrase place_of(const rc_site *site)
{
    const rc_line *line = rc_readings_line(site);
    return line ? rc_words_format("%s:%u", rc_describe_file(line->file), line->number)
                : rc_describe_name(site->name);
}

static void put_place(rc_html *out, const rc_page *page, const rc_curve *curve)
{
    const rc_line *line = rc_readings_line(curve->site);
    rc_html_put(out, "<p class=\"aside\">Read at %s%s", place_of(curve->site).text,
                rc_page_rank(page, curve->rank).text);
    if (line && *line->text)
        rc_html_put(out, ": <code>%.200s</code>", line->text);
    if (curve->shares_line)
        rc_html_put(out, " (value %d of that line)", (int)curve->strand + 1);
    rc_html_put(out, "%s</p>\n", curve->averaged ? ". Each point is the mean of one step's values." : "");
}

static void put_legend(rc_html *out, const rc_page *page, const rc_curve *curve)
{
    rc_html_put(out, "<p class=\"legend\">");
    for (int side = 0; side < 2; side++) {
        if (!curve->points[side])
            continue;
        rc_html_put(out, "<span>");
        rc_page_put_side(out, side);
        rc_html_put(out, " %.100s ends at <b>%s</b>", page->finding->paths[side],
                    spell(curve->last[side].value, curve->last[!side].value).text);
        if (curve->last[0].position != curve->last[1].position)
            rc_html_put(out, ", in %s %s", unit_of(curve), rc_words_number(curve->last[side].position).text);
        rc_html_put(out, "</span>");
    }
    rc_html_put(out, "</p>\n");
}

static void put_main_curve(rc_html *out, const rc_page *page, const rc_curve *curve)
{
    rc_html_put(out, "<h2>%s</h2>\n<p>", curve->is_loss ? "Loss" : "Values read back");
    put_gap_in_words(out, curve);
    rc_html_put(out, "</p>\n<figure id=\"curve\">\n");
    put_legend(out, page, curve);
    rc_chart chart = chart_of(page, curve), gap = chart;
    chart.is_tall = true;
    rc_chart_put(out, &chart);
    if (curve->differing) {
        gap.kind = RC_CHART_GAP;
        gap.title = "The gap between them";
        gap.lines[0] = curve->gaps;
        gap.lines[1] = NULL;
        rc_html_put(out, "<h4>%s, |A − B|</h4>\n", gap.title);
        rc_chart_put(out, &gap);
    }
    put_place(out, page, curve);
    if (curve->axis.width > 1)
        rc_html_put(
            out,
            "<p class=\"aside\">The lines show the mean and range of each %s, and their widest gap.</p>\n",
            rc_words_count(curve->axis.width, unit_of(curve)).text);
    rc_html_put(out, "</figure>\n");
}

/* "accuracy", if the line that computed it assigns to that name. */
static rc_phrase title_of(const rc_curve *curve)
{
    enum {
        LONG_NAME = 60 /* would not do as a chart's title */
    };
    const rc_line *line = curve->writer ? rc_readings_line(curve->writer) : NULL;
    size_t length =
        line ? strspn(line->text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.") : 0;
    if (length && length < LONG_NAME && strncmp(line->text + length, " = ", 3) == 0)
        return rc_words_format("%.*s", (int)length, line->text);
    return place_of(curve->site);
}

void rc_page_put_other_curves(rc_html *out, const rc_page *page)
{
    const rc_chart_data *chart_data = &page->chart_data;
    if (chart_data->curves.count < 2)
        return;
    rc_html_put(out, "<section id=\"others\">\n<h2>Other values read back</h2>\n<div class=\"multiples\">\n");
    for (size_t i = 1; i < chart_data->curves.count; i++) {
        const rc_curve *curve = &chart_data->curves.items[i];
        rc_html_put(out, "<figure><h4>%s%s</h4>\n", title_of(curve).text,
                    rc_page_rank(page, curve->rank).text);
        rc_chart chart = chart_of(page, curve);
        chart.is_narrow = true;
        put_legend(out, page, curve);
        if (curve->points[0] > 1 || curve->points[1] > 1)
            rc_chart_put(out, &chart);
        rc_html_put(out, "<p>");
        put_gap_in_words(out, curve);
        rc_html_put(out, "</p>\n");
        put_place(out, page, curve);
        rc_html_put(out, "</figure>\n");
    }
    rc_html_put(out, "</div>\n");
    if (chart_data->more_curves)
        rc_html_put(out, "<p class=\"aside\">Not drawn: %s.</p>\n",
                    rc_words_count(chart_data->more_curves, "more curve").text);
    rc_html_put(out, "</section>\n");
}

void rc_page_put_curves(rc_html *out, const rc_page *page)
{
    const rc_chart_data *chart_data = &page->chart_data;
    rc_html_put(out, "<section id=\"loss\">\n");
    if (chart_data->curves.count)
        put_main_curve(out, page, chart_data->curves.items);
    else
        rc_html_put(out, "<h2>Loss</h2>\n<p>There is no curve to draw. %s</p>\n",
                    chart_data->bundled
                        ? ""
                        : "A run keeps a number only where the program reads it back, as with "
                          "loss.item(), and these runs have none.");
    if (chart_data->bundled)
        rc_html_put(
            out, "<p class=\"aside\">Where a step&#39;s kernels are not recorded, several values that one "
                 "line reads in it are compared together, and their numbers are not kept. To see them, read "
                 "each on a line of its own, or record at level kernel.</p>\n");
    rc_html_put(out, "</section>\n");
}
