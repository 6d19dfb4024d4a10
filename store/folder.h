/* A run is a folder with a marker file and one database for each part. */
#ifndef RC_STORE_FOLDER_H
#define RC_STORE_FOLDER_H

#include "base/error.h"
#include "base/memory.h"

#define RC_FORMAT 2

/* Makes `path` an empty run. A run that is already there is replaced only with `force`; anything else that
 * holds files is refused, and never touched. `part` is NULL, or names one of several collectors, which may
 * all call it at once. Then the other parts stay, and `force` replaces only this one. */
bool rc_folder_join(const char *path, const char *part, bool force, rc_error *error);

/* Removes one part, and the run if that was its last. */
void rc_folder_leave(const char *path, const char *part);

/* Removes the run's own files, and the folder if nothing else is in it. */
void rc_folder_remove(const char *path);

/* Checks that `path` is a run of a known format, and lists the paths of its parts in order. */
bool rc_folder_parts(const char *path, rc_strings *parts, rc_error *error);

char *rc_folder_part_path(const char *path, const char *part);

#endif
