/* Records a command under a plan (trace/plan.h), and ends it where the plan says. */
#ifndef RC_REPLAY_SESSION_H
#define RC_REPLAY_SESSION_H

#include "record/collect/collect.h"
#include "record/collect/recipe.h"
#include "replay/host.h"
#include "store/run.h"
#include "trace/plan.h"

typedef struct rc_session {
    const rc_host *host;
    const rc_recipe *recipe;
    const char *activity;      /* for the progress line */
    rc_collect_options record; /* `run` is absolute; the command, the part and the report are filled in */
    const char *folder;        /* of the plan: absolute, and made here */
    rc_plan plan;
    const uint64_t *words; /* that follow the plan */
    uint64_t ranks;
    rc_run *reference; /* if set, the command is stopped after a step whose state differs from this run's */
    bool quiet;        /* the command's output goes to RC_SESSION_LOG in `folder` */
} rc_session;

#define RC_SESSION_LOG "log"

/* False if the command could not be started, or a signal came. */
bool rc_session_make(const rc_session *recording, rc_error *error);

/* Whether the plan, and not the command itself, ended the recording that was made in this folder. */
bool rc_session_was_stopped(const char *folder);

/* The last line of a log, for free(). "" if it has none. */
char *rc_session_last_words(const char *log);

#endif
