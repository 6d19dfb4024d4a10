#ifndef RC_COLLECT_ENVIRONMENT_H
#define RC_COLLECT_ENVIRONMENT_H

#include "store/manifest.h"

/* Describes the machine, and the variables that can change results. `variables` are those
 * that the command gets on top of this process's. Runs get shared, so only listed variables are kept. */
void rc_environment_note(rc_facts *facts, const rc_facts *variables);

/* Whether a run would hold this variable. */
bool rc_environment_is_noted(const char *name, const char *value);

#endif
