/* Tells a change in time from noise.
 *
 * Neighbouring steps are not independent: a machine is busy for a while, and a loader with four workers may
 * stall on every fourth batch. So a run's steps are cut into a few stretches, and only the stretches' means
 * are judged. A run's range goes from its fastest stretch to its second slowest, which forgives one
 * checkpoint or evaluation, and is then widened on both sides by as much again. The slower run's range also
 * reaches down by the time that it queued for a processor, and by how much slower that processor was than in
 * the other run. A change is clear if a margin remains between the two ranges. */
#ifndef RC_TIMING_NOISE_H
#define RC_TIMING_NOISE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RC_STRETCHES_FEWEST = 5, /* for any judgement */
    RC_STRETCHES_MOST = 10   /* a range widens with their number, so a long run gets longer ones */
};

/* One quantity's mean in each stretch. */
typedef struct rc_stretches {
    double means[RC_STRETCHES_MOST];
} rc_stretches;

/* What holds for all of one run's quantities. */
typedef struct rc_noise {
    size_t stretches;
    double step;     /* its typical length */
    double queueing; /* the most of it that waiting for a processor can explain */
    double starved;  /* and the greatest fraction of any quantity */
    double sluggish; /* the fraction by which its processor was slower than the other run's */
    double running;  /* the processor time of a step, which is all that this can have stretched */
} rc_noise;

typedef enum rc_pace {
    RC_PACE_UNKNOWN, /* too few steps */
    RC_PACE_UNCLEAR,
    RC_PACE_SLOWER, /* B is */
    RC_PACE_FASTER
} rc_pace;

typedef struct rc_timing_change {
    double typical[2]; /* the mean of the middle stretch */
    rc_pace pace;
} rc_timing_change;

static inline double rc_timing_growth(const rc_timing_change *change)
{
    return change->typical[1] - change->typical[0];
}

static inline bool rc_timing_is_clear(const rc_timing_change *change)
{
    return change->pace == RC_PACE_SLOWER || change->pace == RC_PACE_FASTER;
}

size_t rc_noise_stretches(uint64_t steps);

/* Sorts the values, and interpolates between the nearest two. 0 if there are none. */
double rc_noise_quantile(double *values, size_t count, double fraction);

rc_timing_change rc_noise_judge(const rc_stretches quantity[2], const rc_noise noise[2]);

#endif
