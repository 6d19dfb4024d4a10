/* Runs a recorded command again, to have its front end capture kernels and repeat them. */
#ifndef RC_REPLAY_CAPTURE_H
#define RC_REPLAY_CAPTURE_H

#include "replay/session.h"
#include "trace/plan.h"

typedef struct rc_repeats {
    uint64_t count;
    double patience; /* seconds to go on for, while every result is the same */
} rc_repeats;

typedef struct rc_capture {
    const rc_host *host;
    rc_run *run;
    rc_recipe *recipe; /* of the part that holds `at` */
    rc_ref at;
    rc_repeats repeats;
    const char *folder; /* made here; what was in it is removed. The capture is RC_PLAN_KERNEL inside */
} rc_capture;

typedef enum rc_capture_end {
    RC_CAPTURED,
    RC_CAPTURE_MISSED, /* the error says why, as a clause */
    RC_CAPTURE_FAILED
} rc_capture_end;

/* The recipe by which a process of the run may be started again. Someone else's takes `trust`. */
bool rc_capture_recipe(rc_run *run, uint32_t process, bool trust, rc_recipe *recipe, rc_error *error);

/* About how many bytes of disk the capture of one call takes, with its results. */
double rc_capture_size(const rc_site *site);

/* If the kernel races earlier this time, `at` is moved to that call of the same site. */
rc_capture_end rc_capture_kernel(rc_capture *capture, rc_error *error);

/* Captures every generated kernel of the step that holds `at`. */
bool rc_capture_step(const rc_capture *capture, rc_error *error);

/* Runs the command under any plan. `words` follow that. */
bool rc_capture_rerun(const rc_capture *capture, rc_plan plan, const uint64_t *words, rc_error *error);

/* How many steps the process had marked before this event. */
uint64_t rc_capture_steps_before(rc_run *run, rc_ref at);

#endif
