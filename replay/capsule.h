/* One file that replays an origin with the program and the runs gone. */
#ifndef RC_REPLAY_CAPSULE_H
#define RC_REPLAY_CAPSULE_H

#include "replay/archive.h"
#include "replay/replay.h"

#include <cjson/cJSON.h>

/* `replay` was measured. `finding` is the document of `diff` for the runs. Notes the capsule as this user's.
 */
bool rc_capsule_save(const char *path, const rc_replay *replay, const cJSON *finding, rc_error *error);

/* Adds the files of both captures, without their results. */
void rc_capsule_list(const rc_replay *replay, rc_members *members);

typedef struct rc_capsule {
    cJSON *manifest;
    const cJSON *finding; /* inside it, with an object as "first" */
    rc_origin origin;     /* only its cause, confidence, evidence, remedy and launches */
} rc_capsule;

/* Unpacks and runs it. Someone else's takes `options->trust`. Clear the capsule and the replay either way. */
bool rc_capsule_replay(const char *path, const rc_replay_options *options, rc_capsule *capsule,
                       rc_replay *replay, rc_error *error);
void rc_capsule_clear(rc_capsule *capsule);

#endif
