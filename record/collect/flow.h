/* Turns one process's events into stored ones: finds each read's writers, counts steps, and marks the
 * outcomes. Outside the part's window it stores only outcomes, with no edges. */
#ifndef RC_COLLECT_FLOW_H
#define RC_COLLECT_FLOW_H

#include "record/collect/file_log.h"
#include "record/collect/sites.h"
#include "trace/tick.h"

typedef struct rc_flow rc_flow;

rc_flow *rc_flow_new(rc_writer *writer, rc_sites *sites);
uint32_t rc_flow_process(const rc_flow *flow);

/* From now on, the process's saves go into `files` too. */
void rc_flow_log_files(rc_flow *flow, rc_file_log *files);

/* Takes note of a file that the process has opened. */
void rc_flow_add_file(rc_flow *flow, const char *path, rc_file_use use);

/* Says that the buffers up to serial `last` came from `parent` through fork. NULL when the parent has gone.
 */
void rc_flow_inherit(rc_flow *flow, rc_flow *parent, uint64_t last);

/* Takes an event whose operands have their buffers, offsets, sights and digests, and fills in the rest. */
void rc_flow_add(rc_flow *flow, const rc_known_site *known, rc_event *event);

/* Takes a tick whose stamps are readings. An event's comes just before it, and sets its duration. */
void rc_flow_add_tick(rc_flow *flow, const rc_tick *tick);

/* Brings the process's `last_kernel` up to date. */
void rc_flow_note_last_kernel(rc_flow *flow);

void rc_flow_free_buffer(rc_flow *flow, uint64_t serial);

/* Ends the process and frees the flow. If it `ended` in good order, what it left unread are outcomes. */
void rc_flow_end(rc_flow *flow, bool ended);

#endif
