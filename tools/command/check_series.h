/* Records one command several times, varying what must not matter, until a run diverges from the first. */
#ifndef RC_COMMAND_CHECK_SERIES_H
#define RC_COMMAND_CHECK_SERIES_H

#include "diff/finding.h"

typedef struct rc_series_options {
    char *const *command;
    uint64_t count;     /* of runs to make */
    const char *folder; /* takes the runs and their compile caches */
    const char *scratch;
    const char *prefix;           /* of the runs' names */
    const char *const *variables; /* "NAME=value", set for every run; ends with NULL. May be NULL */
    const char *against;          /* a kept run to compare with, in place of the first; or NULL */
    const char *level;
    rc_window zoom; /* unless it is empty: the only steps with kernels, after which the runs are stopped */
    bool output_to_stderr;
    const rc_strings *results; /* given with --result */
    const rc_strings *data;    /* and with --data */
} rc_series_options;

typedef struct rc_run_series {
    rc_run *runs[2];    /* the last two that were compared */
    rc_finding finding; /* of those */
    rc_strings paths;   /* of all that were made */
    rc_strings varied;
    rc_strings printed;  /* the first lines of output that differ, in pairs */
    rc_strings warnings; /* that a run did not start afresh */
    bool stopped_early;
} rc_run_series;

/* Clear the series either way. */
bool rc_run_series_record(rc_run_series *series, const rc_series_options *options, rc_error *error);

/* With `forget`, the runs can no longer be replayed without --trust: for those about to be removed. */
void rc_run_series_clear(rc_run_series *series, bool forget);

#endif
