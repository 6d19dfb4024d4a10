/* The container of a capsule: named files, compressed and checksummed. docs/replay.md has the format. */
#ifndef RC_REPLAY_ARCHIVE_H
#define RC_REPLAY_ARCHIVE_H

#include "base/files.h"
#include "base/sha256.h"

#define RC_CAPSULE_FORMAT 1

typedef struct rc_member {
    char *name; /* "file", "a/file" or "b/file" */
    char *path; /* where it is read from */
} rc_member;

typedef RC_ARRAY(rc_member) rc_members;

void rc_members_clear(rc_members *members);

/* `path` appears whole or not at all. It replaces only another capsule. */
bool rc_archive_write(const char *path, const rc_members *members, rc_sha256 *checksum, rc_error *error);

/* Whether rc_archive_write would refuse `path`, as far as can be told ahead. */
bool rc_archive_check_target(const char *path, rc_error *error);

/* Checks the whole file, and then unpacks it into an empty folder. */
bool rc_archive_unpack(const char *path, const char *folder, rc_sha256 *checksum, rc_error *error);

#endif
