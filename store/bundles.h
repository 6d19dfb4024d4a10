/* A step whose kernels are not recorded has to stay small however many values it reads back. So all that the
 * main thread reads at one place in that step becomes one outcome, a bundle. Other threads are left alone:
 * they prefetch, which moves their reads from step to step.
 *
 * Runs are compared in this form wherever either of them has it. */
#ifndef RC_STORE_BUNDLES_H
#define RC_STORE_BUNDLES_H

#include "store/run.h"
#include "trace/map.h"

typedef void rc_outcome_visitor(void *context, const rc_outcome *outcome);

typedef struct rc_bundle {
    rc_outcome first;
    uint64_t count, digest;
} rc_bundle;

/* The bundles of one step. All zero is empty. */
typedef struct rc_bundles {
    RC_ARRAY(rc_bundle) open;
    rc_map by_place; /* 1 + the index in `open` */
} rc_bundles;

bool rc_bundles_accept(const rc_outcome *outcome);

/* True if it is the first at its place: the one whose event the bundle refers to. */
bool rc_bundles_add(rc_bundles *bundles, const rc_outcome *outcome);

/* Hands over each bundle, a lone value as it came, and releases the memory. */
void rc_bundles_flush(rc_bundles *bundles, rc_outcome_visitor *visit, void *context);

/* How many values an outcome with these flags and this digest stands for, modulo 65,536. */
uint64_t rc_bundle_size(uint64_t flags, uint64_t digest);

/* Visits a process's outcomes from the `first` on, in bundles for the steps outside `window`. Trims the run
 * as it goes. */
void rc_bundles_read(rc_run *run, uint32_t process, uint64_t first, rc_window window,
                     rc_outcome_visitor *visit, void *context);

#endif
