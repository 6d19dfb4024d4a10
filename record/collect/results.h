/* The files and folders that the user names with --result. */
#ifndef RC_COLLECT_RESULTS_H
#define RC_COLLECT_RESULTS_H

#include "store/manifest.h"

typedef struct rc_results rc_results;

/* Notes how they are before the command starts. `paths` may be NULL. */
rc_results *rc_results_new(const rc_strings *paths);
void rc_results_free(rc_results *results);

/* Digests them, and adds one file for each, in the order given. */
void rc_results_list(const rc_results *results, rc_files *files);

#endif
