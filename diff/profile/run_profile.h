/* What a run really did, from a sample of its leading process's steps. The cost does not depend on the run's
 * length. It refers to the run's sites, so the run must stay open. */
#ifndef RC_PROFILE_RUN_PROFILE_H
#define RC_PROFILE_RUN_PROFILE_H

#include "base/table.h"
#include "base/words.h"
#include "store/summary.h"

#define RC_RUN_PROFILE_DIMENSIONS 8 /* a tensor with more is not taken for a batch */
#define RC_RUN_PROFILE_LARGEST 3

/* A tensor that enters the model or the loss in most steps, and is no weight. */
typedef struct rc_input {
    const rc_site *site; /* its first reader */
    const rc_slot *slot;
    int64_t least[RC_RUN_PROFILE_DIMENSIONS], most[RC_RUN_PROFILE_DIMENSIONS]; /* of each size */
    bool changes;                                                              /* from step to step */
    uint64_t steps, last_step, first_digest;
} rc_input;

typedef struct rc_result_of {
    const rc_site *site;
    const rc_slot *slot;
} rc_result_of;

/* One place at which the host waits for a tensor. */
typedef struct rc_wait {
    const rc_site *site;
    uint64_t count, steps; /* so many times in so many steps that were looked at */
    uint64_t busy_steps;   /* those in which it waits */
    uint64_t last_step;
    bool on_device; /* if not, it would wait only in a run on a GPU */
} rc_wait;

typedef struct rc_optimizer {
    const rc_site *state;
    uint64_t tensors, parameters, buffers;
    rc_counts types;  /* parameters of each */
    rc_strings keeps; /* the kinds of state beside each parameter */
} rc_optimizer;

typedef struct rc_run_profile {
    uint64_t rank;
    uint64_t first_step, steps;             /* the sample; no steps if no kernel was recorded */
    bool is_partial;                        /* its only step was too long to be read to the end */
    uint64_t setup_kernels;                 /* in the run's first step, if the sample starts after it */
    uint64_t kernels, fewest, median, most; /* in all, and in one step */
    uint64_t phases[RC_PHASE_COUNT];
    uint64_t generated, bare, graphs, collectives, launches, draws; /* bare: outside any operator */
    uint32_t threads;
    rc_counts types, devices; /* results of each, the commonest first */
    rc_strings settings;
    rc_result_of largest[RC_RUN_PROFILE_LARGEST]; /* of different shapes; NULL where there are fewer */
    RC_ARRAY(rc_input) batch;
    RC_ARRAY(rc_wait) waits; /* the most frequent first */
    RC_ARRAY(rc_optimizer) optimizers;
} rc_run_profile;

/* No answer may be trusted without rc_run_check. */
void rc_run_profile_init(rc_run_profile *profile, rc_run *run, const rc_summary *summary);
void rc_run_profile_clear(rc_run_profile *profile);

/* "compiled" if a compiler generated any of the sample's kernels, "native" if all are bare, or else "eager".
 * NULL without a sample. */
const char *rc_run_profile_mode(const rc_run_profile *profile);

/* "cpu" or "cuda:0" */
rc_phrase rc_slot_device(const rc_slot *slot);

/* The rest is for the files that build a profile. */

/* batch.c. All zero is empty. */
typedef struct rc_batch_finder {
    rc_map of_model; /* buffers that are weights, or were computed from them */
    rc_map taken;    /* in the current step */
    rc_map by_reader;
    uint64_t step;
} rc_batch_finder;

void rc_batch_finder_add_state(rc_batch_finder *finder, rc_node node);
void rc_batch_finder_add(rc_batch_finder *finder, rc_node node, rc_run_profile *profile);
void rc_batch_finder_end(rc_batch_finder *finder, rc_run_profile *profile);

/* waits.c: counts those among the outcomes, then the others in the sample's events. */
typedef struct rc_wait_finder {
    rc_map by_place;
    size_t outcomes; /* the waits that were found among them */
} rc_wait_finder;

void rc_wait_finder_begin(rc_wait_finder *finder, rc_run *run, uint32_t process, rc_run_profile *profile);
void rc_wait_finder_add(rc_wait_finder *finder, rc_node node, rc_run_profile *profile);
void rc_wait_finder_end(rc_wait_finder *finder, rc_run_profile *profile);

#endif
