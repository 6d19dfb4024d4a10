/* Which of the files that a program touches are its own business. `folder` is the command's, and other paths
 * are absolute. */
#ifndef RC_COLLECT_PATH_KINDS_H
#define RC_COLLECT_PATH_KINDS_H

#include <stdbool.h>

/* A cache or a setting, which is not what a program is run for. */
bool rc_path_is_housekeeping(const char *folder, const char *path);

/* For a folder. */
bool rc_path_is_run_or_environment(const char *path);

/* Neither the system's, Python's or a tool's, nor named as a secret is: a digest gives a short secret away.
 */
bool rc_path_may_be_data(const char *folder, const char *path);

#endif
