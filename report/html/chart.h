/* Line charts in SVG. Text and dots are placed by percentages and only the lines are stretched, so a chart
 * fits any width without a script. */
#ifndef RC_HTML_CHART_H
#define RC_HTML_CHART_H

#include "diff/charts/chart_data.h"
#include "report/html/html.h"

typedef enum rc_chart_kind {
    RC_CHART_VALUES, /* each bin's mean and range, on a scale that suits them */
    RC_CHART_GAP,    /* each bin's greatest, on a logarithmic scale with a floor for zero */
    RC_CHART_SHARE   /* each bin's greatest, from 0 to 1 */
} rc_chart_kind;

typedef struct rc_chart {
    rc_chart_kind kind;
    const char *title;
    bool is_tall, is_narrow;
    const rc_axis *axis;
    const char *unit;       /* "step" or "reading" */
    const rc_bin *lines[2]; /* of run A and run B; only the first for a gap or a share */
    const uint64_t *mark;   /* the first divergent step, or NULL */
} rc_chart;

void rc_chart_put(rc_html *out, const rc_chart *chart);

#endif
