/* The git checkout that a command starts in. It is asked once, so a commit during the run changes nothing. */
#ifndef RC_COLLECT_GIT_H
#define RC_COLLECT_GIT_H

#include "store/manifest.h"
#include "trace/map.h"

/* All zero is no checkout. */
typedef struct rc_git {
    char *root;
    rc_map committed, changed; /* by absolute path */
} rc_git;

/* Also sets the facts git.commit and git.state. */
void rc_git_read(rc_git *git, rc_facts *facts);
void rc_git_clear(rc_git *git);

/* One of RC_GIT_, for a real path; or "" if git did not say. */
const char *rc_git_state(const rc_git *git, const char *path);

/* A checkout is not called clean if code ran that its commit lacks. */
void rc_git_revise_state(rc_part *part);

#endif
