/* What a command ran and read, as opposed to a kernel's inputs. */
#ifndef RC_STORE_RUN_INPUT_H
#define RC_STORE_RUN_INPUT_H

#include "base/memory.h"

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

#define RC_INPUT_DATA "data"
#define RC_INPUT_DATASET "dataset" /* this and the next are from a hub */
#define RC_INPUT_MODEL "model"
#define RC_INPUT_SOURCE "source"
#define RC_INPUT_PACKAGE "package"

/* How a source file stands to the run's commit. */
#define RC_GIT_COMMITTED "committed"
#define RC_GIT_CHANGED "changed"
#define RC_GIT_UNTRACKED "untracked"
#define RC_GIT_OUTSIDE "outside" /* the checkout in which the command was started */

/* No text is NULL. */
typedef struct rc_run_input {
    char *kind;
    char *name;     /* of a file or a folder: its path, relative to the command's folder if it is inside */
    char *version;  /* a digest, a revision or a package's version; or "" */
    char *missing;  /* why that is "", as a clause */
    char *git;      /* for a source, or "" */
    uint64_t files; /* in a folder that it stands for, or 0 */
    uint64_t names; /* a digest of their names */
    bool given; /* by the author: a package with an import; data with --data, and then a folder stands for all
                   its files */
} rc_run_input;

typedef RC_ARRAY(rc_run_input) rc_run_inputs;

/* Adds a copy, with "" for each text that is NULL. */
void rc_run_inputs_add(rc_run_inputs *inputs, rc_run_input input);

/* Sorts them as the kinds stand above, and then by name. Drops those that repeat another. */
void rc_run_inputs_tidy(rc_run_inputs *inputs);

void rc_run_inputs_clear(rc_run_inputs *inputs);

/* As `show` and certificates give them: a member that is empty is left out. */
cJSON *rc_run_inputs_json(const rc_run_inputs *inputs);

bool rc_run_input_is(const rc_run_input *input, const char *kind);

/* Whether its name is a path. */
bool rc_run_input_is_file(const rc_run_input *input);

/* "source file", "data folder" and so on. */
const char *rc_run_input_noun(const rc_run_input *input);

#endif
