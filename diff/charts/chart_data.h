/* How two runs went, for a report: their curves, and how far a difference spread. It decides no verdict, and
 * its size does not depend on the runs' length. Like a finding, it refers to the runs, which must stay open.
 */
#ifndef RC_CHARTS_CHART_DATA_H
#define RC_CHARTS_CHART_DATA_H

#include "diff/finding.h"

#define RC_BIN_LIMIT 512 /* points of a curve. These four keep the page small however long the runs are */
#define RC_CURVE_LIMIT 9
#define RC_SPREAD_COLUMNS 12
#define RC_SPREAD_ROWS 48

/* The numbers from `first` to `last`, cut into `bins` of `width` each. */
typedef struct rc_axis {
    uint64_t first, last, width;
    size_t bins;
} rc_axis;

rc_axis rc_axis_over(uint64_t first, uint64_t last);
size_t rc_axis_bin(const rc_axis *axis, uint64_t position);

/* The points of one line that fall into one bin. */
typedef struct rc_bin {
    uint64_t count, wild; /* of finite points, and of NaNs and infinities */
    double low, mean, high;
    uint64_t first, last; /* their positions */
} rc_bin;

void rc_bin_add(rc_bin *bin, uint64_t position, double value);

typedef struct rc_point {
    uint64_t position;
    double value;
} rc_point;

/* The numbers that the programs read back at one place. A point is the mean of those of one step. */
typedef struct rc_curve {
    const rc_site *site, *writer; /* the read-back, and the kernel that computed its first value or NULL */
    uint64_t rank;
    uint32_t strand;  /* which of the quantities that this line reads, from 0 */
    bool shares_line; /* there are several */
    bool is_loss;
    bool by_reading; /* all were read in one step, so positions count readings and not steps */
    bool averaged;   /* some step has more than one */
    rc_axis axis;
    rc_bin values[2][RC_BIN_LIMIT];
    rc_bin
        gaps[RC_BIN_LIMIT]; /* |a - b| where both have a point; wild if they differ and one is not finite */
    uint64_t points[2], pairs, differing;
    rc_point last[2];
    rc_point first_gap, widest_gap; /* if any pair differs */
} rc_curve;

typedef enum rc_lane {
    RC_LANE_FORWARD, /* and whatever runs outside the other two */
    RC_LANE_BACKWARD,
    RC_LANE_UPDATE, /* the optimizer's kernels, and the state that they leave */
    RC_LANE_COUNT
} rc_lane;

/* Counts tensors of the state, and results. All that one operator gives on one line of one module in one step
 * counts as one result, or as two if it starts the same and then differs. */
typedef struct rc_spread_cell {
    uint64_t same, differing;
    uint64_t lone; /* the runs do not have equally many, or one has no digest */
} rc_spread_cell;

typedef struct rc_spread_row {
    char *name, *last_name; /* the second is NULL unless the row stands for a range */
    rc_spread_cell cells[RC_SPREAD_COLUMNS][RC_LANE_COUNT];
} rc_spread_row;

/* Of one rank: that of the first origin, or else the lowest. */
typedef struct rc_spread {
    uint64_t rank;
    uint64_t steps[RC_SPREAD_COLUMNS];
    size_t step_count;
    RC_ARRAY(rc_spread_row) rows;
    bool by_kernel; /* the runs have no modules, so rows are kernels */
    bool coarse;    /* some weights were judged together with their neighbours */
    struct {
        bool known;
        size_t row, column;
        rc_lane lane;
    } origin;
    rc_bin shares[RC_BIN_LIMIT]; /* of the state's groups that differ after each step, from 0 to 1 */
} rc_spread;

typedef struct rc_chart_data {
    rc_axis axis;              /* of steps */
    RC_ARRAY(rc_curve) curves; /* the likeliest loss first */
    uint64_t more_curves;      /* that were left out */
    bool bundled;              /* some values were kept only as a digest: see store/bundles.h */
    rc_spread spread;
} rc_chart_data;

void rc_chart_data_clear(rc_chart_data *chart_data);

#endif
