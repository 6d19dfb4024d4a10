#include "diff/timing/noise.h"

#include "base/memory.h"

/* The margin is the greatest of these. */
#define MARGIN 0.10             /* of the top of the faster run's range */
#define LEAST_SHARE 0.02        /* of the longer step */
#define LEAST_MILLISECONDS 0.01 /* so that a tiny quantity's jitter is no change */

enum {
    WANTED_LENGTH = 4 /* steps in a stretch, so that a stall on every fourth batch falls into each */
};

size_t rc_noise_stretches(uint64_t steps)
{
    uint64_t wanted = steps / WANTED_LENGTH;
    if (wanted < RC_STRETCHES_FEWEST)
        return steps < RC_STRETCHES_FEWEST ? steps : RC_STRETCHES_FEWEST;
    return wanted < RC_STRETCHES_MOST ? wanted : RC_STRETCHES_MOST;
}

static int ascending(const void *a, const void *b)
{
    return RC_ORDER(*(const double *)a, *(const double *)b);
}

double rc_noise_quantile(double *values, size_t count, double fraction)
{
    if (!count)
        return 0;
    rc_memory_sort(values, count, sizeof *values, ascending);
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position, above = below + (below + 1 < count);
    return values[below] + (position - (double)below) * (values[above] - values[below]);
}

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

/* Downwards it is widened by a ratio, since noise stretches a time and never makes one negative. */
static double bottom(const double *sorted, double typical, const rc_noise *noise)
{
    double low = sorted[0] * sorted[0] / typical;
    low -= lesser(low * noise->starved, noise->queueing);
    return low - lesser(low, noise->running) * noise->sluggish;
}

static double top(const double *sorted, double typical, const rc_noise *noise)
{
    return 2 * sorted[noise->stretches - 2] - typical;
}

rc_timing_change rc_noise_judge(const rc_stretches quantity[2], const rc_noise noise[2])
{
    rc_stretches sorted[2] = {quantity[0], quantity[1]};
    rc_timing_change change = {.pace = RC_PACE_UNKNOWN};
    for (int side = 0; side < 2; side++)
        change.typical[side] = rc_noise_quantile(sorted[side].means, noise[side].stretches, 0.5);
    if (noise[0].stretches < RC_STRETCHES_FEWEST || noise[1].stretches < RC_STRETCHES_FEWEST)
        return change;
    int slow = change.typical[1] > change.typical[0], fast = !slow;
    double step = greater(noise[0].step, noise[1].step);
    double bar = top(sorted[fast].means, change.typical[fast], &noise[fast]);
    double margin = greater(greater(bar * MARGIN, step * LEAST_SHARE), LEAST_MILLISECONDS);
    change.pace = RC_PACE_UNCLEAR;
    if (change.typical[slow] > 0 &&
        bottom(sorted[slow].means, change.typical[slow], &noise[slow]) > bar + margin)
        change.pace = slow ? RC_PACE_SLOWER : RC_PACE_FASTER;
    return change;
}
