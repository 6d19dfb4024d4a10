/* The curves in the chart data. A quantity is one strand of one place in one process: see
 * diff/charts/readings.h. */
#ifndef RC_CHARTS_CURVES_H
#define RC_CHARTS_CURVES_H

#include "diff/charts/chart_data.h"
#include "diff/charts/readings.h"
#include "diff/differ.h"

/* One run's readings of a quantity. */
typedef struct rc_quantity_side {
    uint32_t process;
    uint64_t count, steps; /* of readings, and of the steps that have any */
    rc_reading first;
    uint64_t start, end; /* the outcomes to go through */
    uint64_t last_step;
} rc_quantity_side;

typedef struct rc_quantity {
    rc_quantity_side sides[2];
    uint64_t owner; /* equal for the two processes of a pair */
    uint64_t rank;
    uint32_t strand;
    bool shares_line, varies;
    const rc_site *site, *writer;
    int score; /* the higher, the likelier it is the loss */
    bool is_loss;
} rc_quantity;

typedef RC_ARRAY(rc_quantity) rc_quantities;

/* quantities.c: all that the runs read back, the likeliest loss first. Among equals, `rank` comes first. */
rc_quantities rc_quantities_list(const rc_differ *differ, uint64_t rank, bool *bundled);

/* curves.c: fills in the chart data's curves. Its axis is set. */
void rc_curves_trace(const rc_differ *differ, uint64_t rank, rc_chart_data *chart_data);

#endif
