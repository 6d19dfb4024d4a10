/* All that it takes to run a recorded command again.
 *
 * A whole environment holds secrets, and runs get shared, so the recipe stays in a private file in the user's
 * state folder, under the id of the run's part. That file is also what makes a run the user's own. The
 * command is taken from it and never from the run, which may have been edited on its travels. */
#ifndef RC_COLLECT_RECIPE_H
#define RC_COLLECT_RECIPE_H

#include "base/files.h"
#include "store/manifest.h"

typedef struct rc_recipe {
    char *directory;
    rc_strings command;
    rc_strings environment; /* "NAME=value" */
} rc_recipe;

/* The folder `kind` in the user's state folder. It may not exist yet. "" if the user has no home. */
rc_path rc_state_folder(const char *kind);

/* Keeps the part's command, unmasked, with this process's environment. If that fails, replaying takes
 * --trust. */
void rc_recipe_save(const rc_part *part, char *const *command);

/* False if this user did not record the part. */
bool rc_recipe_load(const rc_part *part, rc_recipe *recipe);

/* For someone else's part: this process's environment, with the variables that the part lists. Where the
 * part's directory does not exist, the current one is used. */
void rc_recipe_guess(const rc_part *part, rc_recipe *recipe);

/* With this process's directory and environment. `command` ends with NULL. */
void rc_recipe_init(rc_recipe *recipe, char *const *command);

/* A NULL `value` unsets the variable. */
void rc_recipe_set(rc_recipe *recipe, const char *name, const char *value);

void rc_recipe_forget(const rc_part *part);
void rc_recipe_clear(rc_recipe *recipe);

#endif
