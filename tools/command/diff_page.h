/* `diff --html`. */
#ifndef RC_COMMAND_DIFF_PAGE_H
#define RC_COMMAND_DIFF_PAGE_H

#include "diff/distance/distance.h"
#include "diff/timing/timing.h"

/* Whether a page could be written there. It leaves nothing behind. */
bool rc_diff_page_check(const char *path, rc_error *error);

/* The file is replaced whole, or not at all. `timing` may be NULL. */
bool rc_diff_page_write(const char *path, rc_run *a, rc_run *b, const rc_finding *finding,
                        const rc_timing *timing, const rc_distance *distance, rc_error *error);

#endif
