/* The first NaN or infinity that reached an outcome, for people and for programs. */
#ifndef RC_REPORT_NON_FINITE_H
#define RC_REPORT_NON_FINITE_H

#include "report/finding.h"

/* "a NaN reached an outcome of both runs, from step 3". `paths` is NULL for a report on one run. */
rc_phrase rc_non_finite_headline(const rc_non_finite *found, const char *const *paths);

/* A paragraph and a blank line, or nothing if there is none. */
void rc_non_finite_print(rc_terminal out, const rc_non_finite *found, const char *const *paths);

/* Adds the member `non_finite`, which is null if there is none. */
void rc_non_finite_add_json(cJSON *document, const rc_non_finite *found);

#endif
