/* The container of a capsule: named files, compressed and checksummed. docs/replay.md has the format. */
#ifndef RC_REPLAY_ARCHIVE_H
#define RC_REPLAY_ARCHIVE_H

#include "base/files.h"
#include "base/sha256.h"

#define RC_CAPSULE_FORMAT 1
#define RC_CAPSULE_MANIFEST "capsule.json"
#define RC_CAPSULE_KERNEL "kernel.json" /* of each side */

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

/* A capsule that is open for reading. */
typedef struct rc_archive {
    const char *path;
    rc_mapping file;
    rc_sha256 checksum;
    RC_ARRAY(struct rc_packed) members;
} rc_archive;

/* Checks the whole file and the limits, and unpacks nothing. Close it either way. */
bool rc_archive_open(rc_archive *archive, const char *path, rc_error *error);
void rc_archive_close(rc_archive *archive);

typedef enum rc_unpacking {
    RC_UNPACK_DESCRIPTIONS, /* the three small JSON files that say what it would run */
    RC_UNPACK_REST
} rc_unpacking;

/* `folder` starts out empty, and gets the descriptions first. */
bool rc_archive_unpack(const rc_archive *archive, rc_unpacking which, const char *folder, rc_error *error);

#endif
