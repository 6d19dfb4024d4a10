/* A finding as one HTML file, with no script and nothing to fetch. */
#ifndef RC_HTML_PAGE_H
#define RC_HTML_PAGE_H

#include "diff/charts/chart_data.h"
#include "diff/distance/distance.h"
#include "diff/listing/listing.h"
#include "diff/timing/timing.h"
#include "report/html/html.h"

#define RC_PAGE_CODES 4 /* origins whose code is shown */

typedef struct rc_page {
    const rc_finding *finding;
    const rc_timing *timing;     /* or NULL */
    const rc_distance *distance; /* or NULL. With one, the page is that of `compare` */
    const rc_origin *origins;    /* to show: the finding's, or the distance's fault */
    size_t origin_count;
    const rc_run *runs[2];
    rc_chart_data chart_data;
    rc_origin_code codes[RC_PAGE_CODES]; /* of the first origins */
} rc_page;

/* Writes less than 5 MB, whatever the runs hold: text is cut, and each section has an allowance. */
void rc_page_print(FILE *file, const rc_page *page);

/* The rest is for the sections. */

extern const char *const rc_page_style[]; /* ends with NULL */

/* The badge of a run: "A" or "B". */
void rc_page_put_side(rc_html *out, int side);

/* Opens a table with a column for each run, and its body. */
void rc_page_put_pair_head(rc_html *out, const rc_page *page);

/* " on rank 3" in a run of several, or "". */
rc_phrase rc_page_rank(const rc_page *page, uint64_t rank);

/* One for each run. */
void rc_page_put_command_tiles(rc_html *out, const rc_page *page);

void rc_page_put_judgement(rc_html *out, const rc_page *page);
void rc_page_put_gaps(rc_html *out, const rc_page *page);
/* A callout, if a NaN or an infinity reached an outcome. */
void rc_page_put_inputs(rc_html *out, const rc_finding *finding);
void rc_page_put_non_finite(rc_html *out, const rc_finding *finding);

void rc_page_put_verdict(rc_html *out, const rc_page *page);
void rc_page_put_time(rc_html *out, const rc_page *page);
void rc_page_put_curves(rc_html *out, const rc_page *page);
void rc_page_put_other_curves(rc_html *out, const rc_page *page);
void rc_page_put_origins(rc_html *out, const rc_page *page);
void rc_page_put_code(rc_html *out, const rc_origin_code *code, bool open);
void rc_page_put_spread(rc_html *out, const rc_page *page);
void rc_page_put_environment(rc_html *out, const rc_page *page);
void rc_page_put_coverage(rc_html *out, const rc_page *page);

#endif
