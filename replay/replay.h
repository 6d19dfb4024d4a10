/* Replays the origin of a divergence, from its two runs or from a capsule.
 *
 * Everything before the origin repeats, so each run's command is started again, and its front end captures
 * the kernel when it comes with the recorded inputs (capture.c). The front end repeats it and computes a
 * float64 reference; here the results are measured (measurement.c, accuracy.c) and the cause is confirmed or
 * corrected (conclusion.c). judgement.c sums up. A capsule is the two captures in one file (capsule.c). */
#ifndef RC_REPLAY_REPLAY_H
#define RC_REPLAY_REPLAY_H

#include "replay/judgement.h"

typedef struct rc_replay_options {
    const rc_host *host;
    uint64_t repeats; /* 0 for the default, which goes on for a while if a suspected race does not fire */
    bool all, trust;
    const char *destination; /* a folder that must have room for the capsule, or NULL */
} rc_replay_options;

typedef struct rc_replay {
    bool measured; /* if not, `not_replayed` says why, unless the runs do not diverge */
    char *not_replayed;
    rc_subject subject;
    rc_measurement measurement;
    bool surveyed;
    rc_survey survey;
    rc_judged judged; /* it has grounds if anything was measured or surveyed */
    char *scratch;    /* a folder that lasts until the replay is cleared */
    char *kernels[2]; /* the folders in it that hold the captures */
} rc_replay;

/* Revises the finding's first origin. Fails on a refusal or a signal; a kernel that cannot be had again is no
 * failure. Clear the replay either way. */
bool rc_replay_runs(rc_run *runs[2], rc_finding *finding, const rc_replay_options *options, rc_replay *replay,
                    rc_error *error);

/* How often to repeat a kernel whose suspected cause is this. */
rc_repeats rc_replay_repeats(const rc_replay_options *options, rc_cause cause);

/* Reads the results in `kernels`, and revises the origin. The error is a clause. */
bool rc_replay_measure(rc_replay *replay, rc_origin *origin, rc_error *error);

void rc_replay_clear(rc_replay *replay);

#endif
