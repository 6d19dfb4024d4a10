/* Reads the chart data out of two runs. */
#ifndef RC_CHARTS_CHARTS_H
#define RC_CHARTS_CHARTS_H

#include "diff/charts/chart_data.h"

/* Fails only if a run is damaged. Clear the chart data either way. */
bool rc_charts_trace(rc_run *a, rc_run *b, const rc_finding *finding, rc_chart_data *chart_data,
                     rc_error *error);

#endif
