/* What a front end wrote when it ran a captured kernel, and the arithmetic on it. */
#ifndef RC_REPLAY_RESULTS_H
#define RC_REPLAY_RESULTS_H

#include "base/files.h"
#include "record/guest/reprocheck.h"

/* Elements in logical order. `file.data` is NULL if the front end wrote none. */
typedef struct rc_values {
    rc_mapping file;
    rc_dtype dtype;
    size_t count;
} rc_values;

typedef struct rc_output {
    rc_values first, other; /* of the first repeat, and of the first whose results were not the same */
    rc_values reference;    /* from float64 operators */
    rc_values eager;        /* from the same operators in their own types */
    char *launch;           /* after which it was read, or NULL */
    double sensitivity; /* the RMS of its change, for a relative change of 1 in the numbers behind it; or 0 */
    bool is_exact;      /* the kernel has no floats, so nothing is rounded */
} rc_output;

typedef struct rc_results {
    uint64_t repeats, distinct;
    RC_ARRAY(rc_output) outputs;
    char *no_reference; /* why some outputs lack one, or "" */
} rc_results;

/* `folder` is a kernel's. The error is the front end's own reason, if it left one. Clear the results either
 * way. */
bool rc_results_read(const char *folder, rc_results *results, rc_error *error);
void rc_results_clear(rc_results *results);

/* Whether its elements are read as numbers. Others can only be equal or not. */
bool rc_values_are_numbers(const rc_values *values);
double rc_values_at(const rc_values *values, size_t index);

/* As the recorder would have digested them. */
uint64_t rc_values_digest(const rc_values *values);

typedef struct rc_difference {
    uint64_t elements, differing;
    bool measured;    /* some of those that differ are numbers, so the next two hold */
    uint64_t max_ulp; /* representable values apart, in the narrower type */
    double max_absolute;
} rc_difference;

/* Adds two arrays of one length to a difference. */
void rc_difference_add(rc_difference *difference, const rc_values *a, const rc_values *b);

#endif
