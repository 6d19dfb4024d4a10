/* Whole files and scratch folders. */
#ifndef RC_BASE_FILES_H
#define RC_BASE_FILES_H

#include "base/error.h"
#include "base/memory.h"

#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

/* Returned by value. One that would be too long is "", which nothing opens. */
typedef struct rc_path {
    char text[PATH_MAX];
} rc_path;

__attribute__((format(printf, 1, 2))) rc_path rc_path_format(const char *format, ...);

/* Without "./", doubled slashes or a slash at the end, so that two spellings of a path compare equal. */
rc_path rc_path_tidy(const char *path);

/* From the current folder, if it is relative. */
rc_path rc_path_absolute(const char *path);

/* The rest of a path that is below `folder`, or NULL. `folder` may be NULL. */
const char *rc_path_inside(const char *folder, const char *path);

/* Likewise, or else the whole. */
const char *rc_path_shorten(const char *folder, const char *path);

/* What follows the last slash. */
const char *rc_path_name(const char *path);

/* Where temporary files go: TMPDIR, made absolute, or else /tmp. */
rc_path rc_path_temporary(void);

typedef struct rc_mapping {
    const uint8_t *data; /* NULL if nothing is mapped */
    size_t size;
} rc_mapping;

/* Maps a regular file for reading. On failure errno says why. */
bool rc_file_map(const char *path, rc_mapping *mapping);
void rc_file_unmap(rc_mapping *mapping);

/* A regular file's contents with a terminator, for free(), or NULL. */
char *rc_file_text(const char *path);

/* The new file is private to this user. */
bool rc_file_write(const char *path, const void *data, size_t size, rc_error *error);

/* Changes whenever the file does, or another takes its name. */
uint64_t rc_file_stamp(const struct stat *status);

/* -1 if there is no such entry. */
int64_t rc_file_size(const char *path);

/* Adds the names of a folder's entries, sorted, without those that start with a dot. */
void rc_tree_list(const char *path, rc_strings *names);

/* Makes the folder and those above it, with `mode`. On failure errno says why too. */
bool rc_tree_make(const char *path, unsigned mode, rc_error *error);

/* For the value of -o: fails if the folder holds anything already. */
bool rc_tree_make_empty(const char *path, rc_error *error);

/* The absolute path of a new private folder under TMPDIR, for free(), or NULL. */
char *rc_tree_make_scratch(rc_error *error);

/* Removes a folder with all that it holds, and follows no link. `path` may be NULL. */
void rc_tree_remove(const char *path);

/* Fails unless the folder's file system has room for `bytes`. `what` would take them. */
bool rc_tree_check_room(const char *path, double bytes, const char *what, rc_error *error);

#endif
