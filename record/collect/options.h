/* What a collector is asked to record, and how it reports back. */
#ifndef RC_COLLECT_OPTIONS_H
#define RC_COLLECT_OPTIONS_H

#include "base/error.h"
#include "store/writer.h"

#include <sys/types.h>

typedef struct rc_progress {
    uint64_t kernels, steps;
    pid_t command;
    bool ended;        /* the command has */
    rc_writer *writer; /* to be read only */
} rc_progress;

typedef struct rc_collect_options {
    const char *run; /* the folder */
    const char *part;
    const char *level; /* at "step", no kernels are recorded outside `window` */
    uint64_t first_step;
    rc_window window; /* the only steps whose kernels are recorded, unless it is empty */
    bool force, measure;
    bool shared; /* other collectors write other parts of this run */
    int output;  /* takes the command's standard output in place of this process's, unless it is 0 */
    const rc_strings *results; /* given with --result, or NULL */
    const rc_strings *data;    /* likewise, with --data */
    char *const *command;
    bool reread;
    bool transient;     /* nobody will replay it, so no recipe is kept */
    const char *varied; /* for the fact of that name, or NULL */
    rc_facts variables; /* set for the command: how the front ends get in */

    /* Called about once a second, after a commit. `trouble` is set once, if the recording had to stop. */
    void (*report)(void *context, const rc_progress *progress, const char *trouble);
    void *context;

    /* Called if the disk has no room for the run, once nothing of it or of an older one is left. May be NULL.
     */
    void (*without_room)(const struct rc_collect_options *options, const rc_error *why);
} rc_collect_options;

#endif
