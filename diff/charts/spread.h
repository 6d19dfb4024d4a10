/* The spread in the chart data: which modules' results and weights differ, in a few chosen steps. */
#ifndef RC_CHARTS_SPREAD_H
#define RC_CHARTS_SPREAD_H

#include "diff/charts/chart_data.h"
#include "diff/differ.h"

/* spread.c */
void rc_spread_trace(const rc_differ *differ, const rc_process_pair *process_pair, const rc_finding *finding,
                     rc_spread *spread);

/* spread_steps.c */
void rc_spread_choose_steps(const rc_differ *differ, const rc_process_pair *process_pair,
                            const rc_finding *finding, rc_spread *spread);

/* spread_shares.c: reads each step's roll-up, and no events. */
void rc_spread_trace_shares(const rc_differ *differ, const rc_process_pair *process_pair, const rc_axis *axis,
                            rc_spread *spread);

/* Whether two steps are those of optimizers that were paired. */
bool rc_spread_steps_pair(const rc_process_pair *process_pair, const rc_step steps[2]);

/* spread_rows.c: gathers names, then folds them into at most RC_SPREAD_ROWS rows. All zero is empty. */
typedef struct rc_name {
    const char *text; /* not terminated, and not copied */
    size_t length;
} rc_name;

typedef struct rc_rows {
    RC_ARRAY(rc_name) names; /* in the order in which they were met */
    rc_map row_of;           /* by the hash of a name */
} rc_rows;

void rc_rows_meet(rc_rows *rows, rc_name name);
void rc_rows_fold(rc_rows *rows, rc_spread *spread);

/* After folding: the row of a name, or NULL if it was not met. */
rc_spread_row *rc_rows_find(const rc_rows *rows, rc_name name, const rc_spread *spread);
void rc_rows_clear(rc_rows *rows);

#endif
