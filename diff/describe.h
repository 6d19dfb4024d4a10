/* What a site holds, in words. */
#ifndef RC_DIFF_DESCRIBE_H
#define RC_DIFF_DESCRIBE_H

#include "base/words.h"
#include "trace/site.h"

/* The label that the front end gave it, or else its name. */
const char *rc_describe_label(const rc_slot *slot);

/* "float32[40, 32]" */
rc_phrase rc_describe_slot(const rc_slot *slot);

/* "a float32[40, 32]", "an int64[8]" */
rc_phrase rc_describe_a_slot(const rc_slot *slot);

/* "[32, 1]" */
rc_phrase rc_describe_strides(const rc_slot *slot);

/* A long C++ name loses its parameters and template arguments. */
rc_phrase rc_describe_name(const char *name);

rc_phrase rc_describe_scalar(const rc_scalar *scalar, uint64_t bits);

/* The line that a person should look at first, or NULL. */
const rc_line *rc_describe_line(const rc_site *site);

/* "train.py:16" for that line, or "". A library's file keeps its path inside the library. */
rc_phrase rc_describe_place(const rc_site *site);
const char *rc_describe_file(const char *path);

/* " at train.py:16", or "". */
rc_phrase rc_describe_at(const rc_site *site);

/* What reports call the part that a line plays for a site. */
const char *rc_line_role_name(const rc_line *line, const rc_site *site);

bool rc_file_is_library(const char *path);

#endif
