/* The inside of rc_flow, for the files that implement it. */
#ifndef RC_COLLECT_FLOW_INSIDE_H
#define RC_COLLECT_FLOW_INSIDE_H

#include "base/table.h"
#include "record/collect/buffers.h"
#include "record/collect/flow.h"
#include "record/collect/timeline.h"
#include "record/collect/trainings.h"
#include "store/bundles.h"

struct rc_flow {
    rc_writer *writer;
    rc_sites *sites;
    uint32_t process;
    rc_process *manifest;
    rc_buffers buffers;
    rc_flow *parent;
    uint64_t inherited;
    rc_refs writers;
    RC_ARRAY(unsigned) writer_kinds; /* for each read of the current event */
    rc_step step;                    /* the one under way */
    rc_bundles bundles;              /* of that step, if it is outside the window */
    uint64_t parameters_used;
    bool overflowed;    /* the optimizer has skipped the step under way */
    rc_map saves;       /* by thread: a digest of what it has saved into its current file */
    rc_file_log *files; /* or NULL */
    const rc_site *last_kernel;
    rc_training_finder trainings;
    bool has_scaler;
    rc_non_finite_outcome non_finite_beside_gradients; /* the first, in case a loss scaler turns up */
    rc_timeline *timeline;                             /* NULL until a tick has come */
};

static inline uint64_t rc_flow_step(const rc_flow *flow)
{
    return rc_writer_part(flow->writer)->first_step + flow->manifest->steps;
}

static inline bool rc_flow_is_in_window(const rc_flow *flow)
{
    return rc_window_holds(rc_part_window(rc_writer_part(flow->writer)), rc_flow_step(flow));
}

/* edges.c gives an event's reads their writers, and notes its writes if it is to be stored whole. */
void rc_edges_add(rc_flow *flow, const rc_known_site *known, rc_event *event, bool whole);

/* history.c follows every event, stored or not. It comes last, so the others see what was before. */
void rc_history_add(rc_flow *flow, const rc_known_site *known, const rc_event *event);

/* That of a buffer which nothing has used is blank in every field. */
const rc_history *rc_history_of(const rc_flow *flow, uint64_t serial);

/* steps.c and outcomes.c store the marks of the event that is about to be stored. */
void rc_steps_add(rc_flow *flow, const rc_known_site *known, const rc_event *event);

/* These two return whether an outcome refers to the event. */
bool rc_outcomes_add_readback(rc_flow *flow, const rc_known_site *known, const rc_event *event);
bool rc_outcomes_add_inspection(rc_flow *flow, const rc_known_site *known, const rc_event *event);

/* non_finite.c follows every event before history.c does. */
void rc_non_finite_follow(rc_flow *flow, const rc_site *site, const rc_event *event);

/* Takes a read that is an outcome, and returns whether the manifest may now refer to the event. */
bool rc_non_finite_add_outcome(rc_flow *flow, const rc_known_site *known, const rc_event *event,
                               uint32_t slot);

/* Stores the bundles of the step that ends. */
void rc_outcomes_flush(rc_flow *flow);

/* unread_results.c stores the writes that count although the program never read them back. */
void rc_unread_results_add_freed(rc_flow *flow, const rc_buffer *buffer);
void rc_unread_results_add_live(rc_flow *flow);

#endif
