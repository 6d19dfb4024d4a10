/* Launches the digest kernel, and catches what it would send to a collector. */
#ifndef RC_PROBE_RESULTS_H
#define RC_PROBE_RESULTS_H

#include "trace/sketch.h"
#include "trace/view.h"

#include <cuda.h>

enum {
    RC_PROBE_TICKETS = 256 /* whose results are kept at once */
};

typedef struct rc_probe_result {
    uint64_t digest;
    rc_sketch sketch;
    bool has_sketch;
} rc_probe_result;

void rc_probe_launch(const rc_view *views, size_t count, CUstream stream, uint64_t first_ticket);

/* Until every launch's results are in. It does not synchronise. */
void rc_probe_wait(void);

/* Gives it once; after that, it is all zero. */
rc_probe_result rc_probe_result_of(uint64_t ticket);

#endif
