#ifndef RC_LISTING_TEXT_DIFF_H
#define RC_LISTING_TEXT_DIFF_H

#include "base/memory.h"
#include "trace/bytes.h"

/* Appends the lines that only `a` has, each after '-', and those that only `b` has, after '+'. Each group
 * follows a line "@ N" with its line number in `a`. A long diff ends in "@ ...". */
void rc_text_diff(const rc_bytes *a, const rc_bytes *b, rc_strings *out);

#endif
