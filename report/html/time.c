/* The answer of --time, if it was asked for. */
#include "diff/describe.h"
#include "report/html/page.h"
#include "report/timing.h"

#include <math.h>

enum {
    MOST_NOTES = 10 /* bounds the page's size: see `sections` in page.c */
};

static const char *const activities[RC_ACTIVITY_ALL + 1] = {
    "Waiting for data", "Forward pass", "Backward pass", "Optimizer",
    "Collectives",      "Compiling",    "The rest",      "In all"};

static rc_phrase figure(double milliseconds)
{
    return rc_words_format(milliseconds >= 999.5 ? "%.0f" : milliseconds < 1 ? "%.3f" : "%.3g", milliseconds);
}

static void put_row(rc_html *out, const char *name, const char *place, const rc_timing_change *change,
                    double longest)
{
    static const char *const words[] = {[RC_PACE_UNKNOWN] = "",
                                        [RC_PACE_UNCLEAR] = "may be noise",
                                        [RC_PACE_SLOWER] = "slower",
                                        [RC_PACE_FASTER] = "faster"};
    rc_html_put(
        out, "<tr><th>%s <span class=\"aside\">%s</span></th><td class=\"bars\"><svg aria-hidden=\"true\">",
        name, place);
    for (int side = 0; side < 2; side++)
        rc_html_put(out, "<rect class=\"%s\" y=\"%d\" height=\"7\" width=\"%.2f%%\"/>", side ? "b" : "a",
                    8 * side, longest > 0 ? fmin(100, 100 * change->typical[side] / longest) : 0);
    rc_html_put(out, "</svg></td><td>%s</td><td>%s</td><td class=\"%s\">%s</td></tr>\n",
                figure(change->typical[0]).text, figure(change->typical[1]).text,
                rc_timing_is_clear(change) ? words[change->pace] : "aside", words[change->pace]);
}

static void put_heading(rc_html *out, const char *title)
{
    rc_html_put(out, "<tr class=\"heading\"><th colspan=\"2\">%s</th>", title);
    for (int side = 0; side < 2; side++) {
        rc_html_put(out, "<td>");
        rc_page_put_side(out, side);
        rc_html_put(out, "</td>");
    }
    rc_html_put(out, "<td></td></tr>\n");
}

static void put_answer(rc_html *out, const rc_page *page, const rc_timing_rank *rank)
{
    const rc_timing_change *whole = &rank->activities[RC_ACTIVITY_ALL].change;
    rc_html_put(out,
                "<p>%s%s: %s ms in A and %s ms in B. The recorder&#39;s own time is left out, and so is the "
                "warm-up.</p>\n",
                whole->pace == RC_PACE_SLOWER    ? "Run B is slower"
                : whole->pace == RC_PACE_FASTER  ? "Run B is faster"
                : whole->pace == RC_PACE_UNCLEAR ? "There is no clear change"
                                                 : "There are too few steps to tell a change from noise",
                rc_page_rank(page, rank->rank).text, figure(whole->typical[0]).text,
                figure(whole->typical[1]).text);
}

void rc_page_put_time(rc_html *out, const rc_page *page)
{
    const rc_timing *timing = page->timing;
    if (!timing)
        return;
    const rc_timing_rank *rank = &timing->ranks.items[timing->chosen];
    const rc_timing_change *whole = &rank->activities[RC_ACTIVITY_ALL].change;
    double longest = fmax(whole->typical[0], whole->typical[1]);
    rc_html_put(out, "<section id=\"time\">\n<h2>Time for one %s</h2>\n", rc_timing_unit_phrase(rank->unit));
    put_answer(out, page, rank);
    rc_html_put(out, "<figure><table class=\"times\">\n");
    put_heading(out, "Milliseconds");
    for (size_t i = 0; i < RC_COUNT(activities); i++)
        if (rank->activities[i].change.typical[0] > 0 || rank->activities[i].change.typical[1] > 0)
            put_row(out, activities[i], "", &rank->activities[i].change, longest);
    rc_timing_notable notable = rc_timing_notable_kernels(timing);
    if (notable.count)
        put_heading(out, "Kernels that changed most");
    for (size_t i = 0; i < notable.count; i++) {
        const rc_timing_kernel *kernel = notable.items[i];
        put_row(out, rc_describe_name(kernel->name).text, rc_describe_place(kernel->place.site).text,
                &kernel->change, longest);
    }
    rc_html_put(out, "</table></figure>\n");
    rc_html_put_list(out, &timing->notes, MOST_NOTES);
    rc_html_put(out, "</section>\n");
}
