/* The source files that a command runs and the files that it reads, as they were when it did.
 *
 * People edit their code while it trains, so a file is digested as soon as it is reported. Where that would
 * hold the collector up, it is digested at the end, if it has not changed. docs/inputs.md has the limits. */
#ifndef RC_COLLECT_INPUT_LOG_H
#define RC_COLLECT_INPUT_LOG_H

#include "record/collect/git.h"

typedef struct rc_input_log rc_input_log;

/* Before the command starts, in its folder. `data` are the paths given with --data, or NULL. `age` is how
 * many seconds the program has been running already. */
rc_input_log *rc_input_log_new(const rc_git *git, const rc_strings *data, double age);
void rc_input_log_free(rc_input_log *log);

/* The path is absolute. */
void rc_input_log_add(rc_input_log *log, const char *path, bool is_source);

/* Takes those in a file of the form of RC_RING_INPUTS_FILE, if it exists. */
void rc_input_log_add_listed(rc_input_log *log, const char *list);

/* Takes the scripts that a command names, which a shell or a notebook's runner does not report. */
void rc_input_log_add_scripts(rc_input_log *log, char *const *command);

/* Fills in the part's inputs. */
void rc_input_log_finish(rc_input_log *log, rc_part *part);

#endif
