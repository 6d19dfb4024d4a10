/* The inside of rc_flow, for the files that implement it. */
#ifndef RC_COLLECT_FLOW_INSIDE_H
#define RC_COLLECT_FLOW_INSIDE_H

#include "record/collect/buffers.h"
#include "record/collect/flow.h"
#include "record/collect/timeline.h"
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
    const rc_site *last_kernel;
    rc_timeline *timeline; /* NULL until a tick has come */
};

static inline uint64_t rc_flow_step(const rc_flow *flow)
{
    return rc_writer_part(flow->writer)->first_step + flow->manifest->steps;
}

static inline bool rc_flow_is_in_window(const rc_flow *flow)
{
    return rc_window_holds(rc_part_window(rc_writer_part(flow->writer)), rc_flow_step(flow));
}

/* links.c gives an event's reads their writers, and notes its writes if it is to be stored whole. */
void rc_links_add(rc_flow *flow, const rc_known_site *known, rc_event *event, bool whole);

/* marks.c stores steps and outcomes, for the event that is about to be stored. */
void rc_marks_add_step(rc_flow *flow, const rc_known_site *known, const rc_event *event);

/* Returns whether an outcome refers to the event. */
bool rc_marks_add_readback(rc_flow *flow, const rc_known_site *known, const rc_event *event);

void rc_marks_add_freed(rc_flow *flow, const rc_buffer *buffer);

/* What is left counts only in a process that `ended` in good order. */
void rc_marks_end(rc_flow *flow, bool ended);

#endif
