/* A step whose kernels are not recorded has to stay small however many values it reads back. So all that the
 * main thread reads at one place in that step becomes one outcome, a bundle. Other threads are left alone:
 * they prefetch, which moves their reads from step to step.
 *
 * Runs are compared in this form wherever either of them has it. */
#ifndef RC_STORE_BUNDLES_H
#define RC_STORE_BUNDLES_H

#include "store/run.h"
#include "store/step_list.h"
#include "trace/map.h"

/* The low bits of a bundle's digest are those of its count, which format 1 kept nowhere else. */
#define RC_BUNDLE_SIZE_MASK ((uint64_t)0xFFFF)

typedef void rc_outcome_visitor(void *context, const rc_outcome *outcome);

typedef struct rc_bundle {
    rc_outcome first;
    uint64_t members, count, digest;
    uint64_t source;           /* of the members that are loose */
    uint64_t firm, firm_count; /* of the others */
    bool is_loose;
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

/* The digest of an outcome's values that are not loose; 0 if it has none. */
static inline uint64_t rc_outcome_firm(const rc_outcome *outcome)
{
    return outcome->flags & RC_OUTCOME_LOOSE ? outcome->firm : outcome->digest;
}

static inline uint64_t rc_outcome_firm_count(const rc_outcome *outcome)
{
    return outcome->flags & RC_OUTCOME_LOOSE ? outcome->firm_count : outcome->count;
}

/* How to read a process's outcomes. */
typedef struct rc_outcome_view {
    uint64_t first;
    rc_window window;              /* outside it they come in bundles */
    const rc_step_list *uncounted; /* steps that shift no outcome after them */
    bool as_format_1;              /* only what that format had */
} rc_outcome_view;

/* Visits them, with their steps counted as the view says. Trims the run as it goes. */
void rc_bundles_read(rc_run *run, uint32_t process, const rc_outcome_view *view, rc_outcome_visitor *visit,
                     void *context);

#endif
