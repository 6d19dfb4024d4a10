/* Records the runs that `compare` needs. */
#ifndef RC_COMMAND_COMPARE_RUNS_H
#define RC_COMMAND_COMPARE_RUNS_H

#include "diff/distance/distance.h"
#include "record/collect/recipe.h"

typedef struct rc_measured_runs {
    const char *folder; /* takes the runs */
    const char *scratch;
    bool is_kept, output_to_stderr;
    const rc_strings *results; /* given with --result */
    const rc_strings *data;    /* and with --data */
} rc_measured_runs;

/* Records one with sketches, under this name. */
rc_run *rc_measured_runs_add(const rc_measured_runs *runs, const char *name, const rc_recipe *recipe,
                             rc_error *error);

/* Closes one of those. Unless it is kept, its command is forgotten. `run` may be NULL. */
void rc_measured_runs_close(const rc_measured_runs *runs, rc_run *run);

/* Where one run is compiled and the other not, says what to do next: the bisector's command after a fault,
 * and after mere rounding the settings that may make the bits agree. With `tries`, each of those is recorded.
 */
bool rc_compiler_advise(const rc_measured_runs *runs, rc_distance *distance, bool tries, bool trust,
                        rc_error *error);

#endif
