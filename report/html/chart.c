#include "report/html/chart.h"

#include <math.h>

enum {
    FEW_POINTS = 40,   /* each gets a dot */
    LOG_RATIO = 200,   /* past it, a linear scale would flatten the low end of a curve */
    FLOOR_PERCENT = 16 /* of a gap's height, kept for zero */
};

/* Long doubles, so that the range of any doubles is finite. */
typedef struct scale {
    bool is_log, has_floor, is_empty;
    long double low, high, tick; /* exponents, if it is logarithmic */
} scale;

static const char *line_class(const rc_chart *chart, int line)
{
    return chart->kind != RC_CHART_VALUES ? "gap" : line ? "b" : "a";
}

static double value_of(const rc_chart *chart, const rc_bin *bin)
{
    return chart->kind == RC_CHART_VALUES ? bin->mean : bin->high;
}

/* 1, 2 or 5 times a power of ten. */
static long double round_up(long double number)
{
    long double power = powl(10, floorl(log10l(number)));
    return power * (number <= power ? 1 : number <= 2 * power ? 2 : number <= 5 * power ? 5 : 10);
}

static scale choose_scale(const rc_chart *chart)
{
    if (chart->kind == RC_CHART_SHARE)
        return (scale){.high = 1, .tick = 0.5};
    bool is_gap = chart->kind == RC_CHART_GAP;
    long double low = INFINITY, high = -INFINITY, ticks = chart->is_tall ? 7 : 4;
    for (int line = 0; line < 2 && chart->lines[line]; line++) {
        for (const rc_bin *bin = chart->lines[line]; bin < chart->lines[line] + chart->axis->bins; bin++) {
            if (!bin->count || (is_gap && bin->high == 0))
                continue;
            low = fminl(low, is_gap ? bin->high : bin->low);
            high = fmaxl(high, bin->high);
        }
    }
    if (low > high)
        return (scale){.has_floor = is_gap, .is_empty = true, .high = 1, .tick = 1};
    scale found = {.is_log = is_gap || (low > 0 && high > LOG_RATIO * low), .has_floor = is_gap};
    if (found.is_log) {
        found.low = floorl(log10l(low));
        found.high = fmaxl(ceill(log10l(high)), found.low + 1);
        found.tick = ceill((found.high - found.low) / ticks);
        found.low = found.high - found.tick * ceill((found.high - found.low) / found.tick);
        return found;
    }
    /* A range that is lost in the labels' digits is shown as flat. */
    long double size = fmaxl(fabsl(low), fabsl(high));
    long double margin = high - low > size * 1e-5L ? 0 : size > 0 ? size / 10 : 1;
    found.tick = round_up((high - low + 2 * margin) / ticks);
    found.low = floorl((low - margin) / found.tick) * found.tick;
    found.high = ceill((high + margin) / found.tick) * found.tick;
    return found;
}

/* Percent from the top. */
static double level_y(const scale *y, long double level)
{
    return (double)((y->high - level) / (y->high - y->low)) * (y->has_floor ? 100 - FLOOR_PERCENT : 100);
}

static double value_y(const scale *y, double value)
{
    return y->has_floor && value == 0 ? 100 : level_y(y, y->is_log ? log10l(value) : value);
}

/* Percent from the left. */
static double position_x(const rc_axis *axis, double position)
{
    return axis->last > axis->first
               ? 100 * (position - (double)axis->first) / (double)(axis->last - axis->first)
               : 50;
}

static double bin_x(const rc_axis *axis, const rc_bin *bin)
{
    return position_x(axis, ((double)bin->first + (double)bin->last) / 2);
}

static void put_level(rc_html *out, double y, const char *label)
{
    rc_html_put(out,
                "<line class=\"grid\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
                "<text class=\"level\" x=\"-8\" y=\"%.2f%%\" dy=\"4\">%s</text>",
                y, y, y, label);
}

static void put_levels(rc_html *out, const rc_chart *chart, const scale *y)
{
    if (y->has_floor)
        put_level(out, 100, "0");
    for (int i = 0; !y->is_empty && i <= lroundl((y->high - y->low) / y->tick); i++) {
        long double level = y->low + i * y->tick;
        /* Rounding must not label zero as 1e-17. */
        level = fabsl(level) < y->tick / 1000 ? 0 : level;
        rc_phrase label = chart->kind == RC_CHART_SHARE ? rc_words_format("%.0Lf%%", 100 * level)
                          : !y->is_log                  ? rc_words_format("%.7Lg", level)
                          : fabsl(level) <= 3           ? rc_words_format("%Lg", powl(10, level))
                                                        : rc_words_format("1e%.0Lf", level);
        put_level(out, level_y(y, level), label.text);
    }
}

static void put_axis(rc_html *out, const rc_chart *chart)
{
    const rc_axis *axis = chart->axis;
    uint64_t span = axis->last - axis->first, ticks = chart->is_narrow ? 4 : 8;
    uint64_t tick = span > ticks ? (uint64_t)llroundl(round_up((long double)span / (long double)ticks)) : 1;
    uint64_t first = axis->first + (tick - axis->first % tick) % tick;
    for (uint64_t i = 0; i <= ticks && first + i * tick <= axis->last; i++)
        rc_html_put(out, "<text class=\"tick%s\" x=\"%.2f%%\" y=\"100%%\" dy=\"18\">%s</text>",
                    i % 2 ? " odd" : "", position_x(axis, (double)(first + i * tick)),
                    rc_words_number(first + i * tick).text);
    rc_html_put(out, "<text class=\"tick\" x=\"50%%\" y=\"100%%\" dy=\"34\">%s</text>", chart->unit);
}

static void put_range(rc_html *out, const rc_chart *chart, const scale *y, int line)
{
    const rc_bin *bins = chart->lines[line];
    bool is_values = chart->kind == RC_CHART_VALUES, started = false;
    rc_html_put(out, "<path class=\"range %s\" d=\"", line_class(chart, line));
    for (size_t i = 0; i < 2 * chart->axis->bins; i++) {
        bool is_top = i < chart->axis->bins;
        const rc_bin *bin = &bins[is_top ? i : 2 * chart->axis->bins - 1 - i];
        if (!bin->count)
            continue;
        rc_html_put(out, "%s%.2f %.1f", started ? " " : "M", bin_x(chart->axis, bin),
                    value_y(y, is_top      ? bin->high
                               : is_values ? bin->low
                                           : 0));
        started = true;
    }
    rc_html_put(out, "\"/>");
}

/* The line breaks where there is nothing but NaNs and infinities. */
static void put_line(rc_html *out, const rc_chart *chart, const scale *y, int line)
{
    if (chart->kind != RC_CHART_VALUES || chart->axis->width > 1)
        put_range(out, chart, y, line);
    bool is_drawing = false;
    rc_html_put(out, "<path class=\"line %s\" d=\"", line_class(chart, line));
    for (const rc_bin *bin = chart->lines[line]; bin < chart->lines[line] + chart->axis->bins; bin++) {
        if (bin->count)
            rc_html_put(out, "%s%.2f %.2f%s", is_drawing ? "L" : "M", bin_x(chart->axis, bin),
                        value_y(y, value_of(chart, bin)), is_drawing ? "" : "h0");
        is_drawing = bin->count || (is_drawing && !bin->wild);
    }
    rc_html_put(out, "\"/>");
}

/* Returns whether any point is not finite. Those are a strip above the chart. */
static bool put_dots(rc_html *out, const rc_chart *chart, const scale *y, int line)
{
    const rc_bin *bins = chart->lines[line];
    size_t filled = 0;
    bool has_wild = false;
    for (size_t i = 0; i < chart->axis->bins; i++)
        filled += bins[i].count > 0;
    for (size_t i = 0; i < chart->axis->bins; i++) {
        double x = bin_x(chart->axis, &bins[i]);
        if (bins[i].count && filled <= FEW_POINTS)
            rc_html_put(out, "<circle class=\"%s\" cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%g\"/>",
                        line_class(chart, line), x, value_y(y, value_of(chart, &bins[i])),
                        chart->lines[1] && !line ? 4 : 2.5);
        if (!bins[i].wild)
            continue;
        size_t end = i;
        while (!bins[end].count && end + 1 < chart->axis->bins && bins[end + 1].wild && !bins[end + 1].count)
            end++;
        rc_html_put(out, "<line class=\"wild %s\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%d\" y2=\"%d\"/>",
                    line_class(chart, line), x, bin_x(chart->axis, &bins[end]), line ? -7 : -13,
                    line ? -7 : -13);
        has_wild = true;
        i = end;
    }
    return has_wild;
}

static void put_mark(rc_html *out, const rc_chart *chart)
{
    double x = position_x(chart->axis, (double)*chart->mark);
    rc_html_put(out, "<line class=\"mark\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%d\" y2=\"100%%\"/>", x, x,
                chart->is_tall ? -28 : 0);
    if (chart->is_tall)
        rc_html_put(out, "<text class=\"mark%s\" x=\"%.2f%%\" dx=\"%d\" y=\"-19\">diverged at step %s</text>",
                    x > 50 ? " end" : "", x, x > 50 ? -6 : 6, rc_words_number(*chart->mark).text);
}

/* A pointer that rests on the chart shows the values beneath it. */
static void put_hints(rc_html *out, const rc_chart *chart)
{
    const rc_axis *axis = chart->axis;
    double width = 100 / (double)axis->bins;
    for (size_t i = 0; i < axis->bins; i++) {
        const rc_bin *bins[2] = {&chart->lines[0][i], &chart->lines[1][i]}, *any = bins[!bins[0]->count];
        if (!any->count)
            continue;
        rc_html_put(out, "<rect class=\"hint\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"><title>%s %s",
                    fmin(fmax(bin_x(axis, any) - width / 2, 0), 100 - width), width, chart->unit,
                    rc_words_number(any->first).text);
        if (any->last > any->first)
            rc_html_put(out, " to %s, mean", rc_words_number(any->last).text);
        for (int line = 0; line < 2; line++)
            if (bins[line]->count)
                rc_html_put(out, "\n%s: %.9g", line ? "B" : "A", bins[line]->mean);
        rc_html_put(out, "</title></rect>");
    }
}

void rc_chart_put(rc_html *out, const rc_chart *chart)
{
    scale y = choose_scale(chart);
    rc_html_put(out, "<div class=\"chart%s\"><svg role=\"img\" aria-label=\"%s\">",
                chart->is_tall ? " tall" : "", chart->title);
    put_levels(out, chart, &y);
    put_axis(out, chart);
    rc_html_put(out, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">");
    for (int line = 0; line < 2 && chart->lines[line]; line++)
        put_line(out, chart, &y, line);
    rc_html_put(out, "</svg>");
    bool has_wild = false;
    for (int line = 0; line < 2 && chart->lines[line]; line++)
        has_wild |= put_dots(out, chart, &y, line);
    if (has_wild)
        rc_html_put(out, "<text class=\"level\" x=\"-8\" y=\"-9\">NaN, ∞</text>");
    if (chart->mark && *chart->mark >= chart->axis->first && *chart->mark <= chart->axis->last)
        put_mark(out, chart);
    if (chart->is_tall && chart->lines[0] && chart->lines[1])
        put_hints(out, chart);
    rc_html_put(out, "</svg></div>\n");
}
