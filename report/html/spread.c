#include "report/html/chart.h"
#include "report/html/page.h"

static const struct {
    const char *letter, *name;
} lanes[RC_LANE_COUNT] = {{"F", "forward"}, {"B", "backward"}, {"W", "weights"}};

static const char *class_of(const rc_spread_cell *cell)
{
    if (cell->differing)
        return cell->same ? "some" : "all";
    return cell->lone ? (cell->same ? "same lone" : "lone") : cell->same ? "same" : "none";
}

static void put_cell(rc_html *out, const rc_spread_cell *cell, rc_lane lane, bool is_origin)
{
    rc_html_put(out, "<i class=\"%s%s\"", class_of(cell), is_origin ? " origin" : "");
    if (cell->same || cell->differing || cell->lone)
        rc_html_put(out, " title=\"%s: %s different, %s identical, %s not comparable\"", lanes[lane].name,
                    rc_words_number(cell->differing).text, rc_words_number(cell->same).text,
                    rc_words_number(cell->lone).text);
    rc_html_put(out, "></i>");
}

static void put_row(rc_html *out, const rc_spread *spread, size_t index)
{
    const rc_spread_row *row = &spread->rows.items[index];
    bool has_origin = spread->origin.known && spread->origin.row == index;
    rc_html_put(out, "<tr><th%s><span title=\"%.300s\">%.120s", has_origin ? " class=origin" : "", row->name,
                row->name);
    if (row->last_name)
        rc_html_put(out, " to %.120s", row->last_name);
    rc_html_put(out, "</span></th>");
    for (size_t column = 0; column < spread->step_count; column++) {
        rc_html_put(out, "<td><div>");
        for (rc_lane lane = 0; lane < RC_LANE_COUNT; lane++)
            put_cell(out, &row->cells[column][lane], lane,
                     has_origin && spread->origin.column == column && spread->origin.lane == lane);
        rc_html_put(out, "</div></td>");
    }
    rc_html_put(out, "</tr>\n");
}

static void put_table(rc_html *out, const rc_spread *spread)
{
    rc_html_put(
        out, "<figure>\n<p class=\"legend keys\"><span><i class=\"same\"></i>identical</span>"
             "<span><i class=\"some\"></i>partly different</span><span><i class=\"all\"></i>different</span>"
             "<span><i class=\"lone\"></i>no counterpart</span>");
    if (spread->origin.known)
        rc_html_put(out, "<span><i class=\"origin\"></i>the origin</span>");
    rc_html_put(out, "</p>\n<div class=\"scroll\"><table class=\"spread%s\">\n<thead><tr><th>step</th>",
                spread->step_count < RC_SPREAD_COLUMNS / 2 ? " few" : "");
    for (size_t column = 0; column < spread->step_count; column++)
        rc_html_put(out, "<td>%s</td>", rc_words_number(spread->steps[column]).text);
    rc_html_put(out, "</tr>\n<tr class=\"lanes\"><th></th>");
    for (size_t column = 0; column < spread->step_count; column++)
        rc_html_put(out, "<td><div><b>%s</b><b>%s</b><b>%s</b></div></td>", lanes[0].letter, lanes[1].letter,
                    lanes[2].letter);
    rc_html_put(out, "</tr></thead>\n<tbody>\n");
    for (size_t i = 0; i < spread->rows.count; i++)
        put_row(out, spread, i);
    rc_html_put(
        out,
        "</tbody></table></div>\n<p class=\"aside\">Each step shows the results of the forward pass and of "
        "any other work (F), those of the backward pass (B), and the weights and optimizer state that it "
        "leaves (W). A blank means that nothing was recorded there.%s</p>\n</figure>\n",
        spread->coarse ? " In steps whose kernels were not recorded, neighbouring weights share one check, "
                         "and show as different if any of them is."
                       : "");
}

static bool shares_vary(const rc_spread *spread)
{
    rc_bin all = {0};
    for (const rc_bin *bin = spread->shares; bin < spread->shares + RC_BIN_LIMIT; bin++)
        if (bin->count)
            rc_bin_add(&all, 0, bin->high);
    return all.low < all.high;
}

void rc_page_put_spread(rc_html *out, const rc_page *page)
{
    const rc_finding *finding = page->finding;
    const rc_spread *spread = &page->chart_data.spread;
    if (!spread->rows.count)
        return;
    rc_html_put(out, "<section id=\"spread\">\n<h2>%s</h2>\n<p>Each row is a %s, compared%s in %s.</p>\n",
                finding->origins.count ? "How the difference spread" : "Through the model",
                spread->by_kernel ? "kernel or a weight" : "module", rc_page_rank(page, spread->rank).text,
                spread->step_count == 1  ? "one step"
                : finding->origins.count ? "the steps around the origin, and then at growing distances"
                                         : "steps from the first to the last");
    put_table(out, spread);
    if (shares_vary(spread)) {
        rc_chart chart = {.kind = RC_CHART_SHARE,
                          .title = "Groups of weights that differ, after every step",
                          .axis = &page->chart_data.axis,
                          .unit = "step",
                          .lines = {spread->shares},
                          .mark = finding->origins.count ? &finding->origins.items->step : NULL};
        rc_html_put(out, "<figure id=\"shares\"><h4>%s</h4>\n", chart.title);
        rc_chart_put(out, &chart);
        rc_html_put(out, "</figure>\n");
    }
    rc_html_put(out, "</section>\n");
}
