#ifndef RC_BASE_CLOCK_H
#define RC_BASE_CLOCK_H

#include <time.h>

/* From an arbitrary start; never goes back. */
static inline double rc_clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
