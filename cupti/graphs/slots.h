/* The digests inside a graph.
 *
 * While the graph is captured, a launch of the digest kernel goes in before and after each kernel. It is a
 * slot: it names no memory, and does nothing until the host has filled it. Before each launch of the graph,
 * the host records its kernels as it would outside, and what would have been launched goes into their slots.
 * One upload then takes all of that to the device, and one word tells the slots where it is. That word is 0
 * again after the graph, so a launch that the recorder does not prepare reads nothing. */
#ifndef RC_GRAPHS_SLOTS_H
#define RC_GRAPHS_SLOTS_H

#include "cupti/streams.h"
#include "record/guest/device.h"

typedef struct rc_slots rc_slots;

/* The numbers, from 1, of the slots before and after one kernel. 0 where it has none. */
typedef struct rc_slot_pair {
    uint32_t at[2];
    uint32_t branch; /* as in rc_stream */
} rc_slot_pair;

/* NULL if the context has no room for another graph. Calls no driver function that a capture forbids. */
rc_slots *rc_slots_new(rc_context *context);

/* If the graph is `shared`, copies of it may still be launched, and so its word is never used again. */
void rc_slots_free(rc_slots *slots, bool shared);

/* Captures a slot for these views on a stream, which `may_gain` others by the time that it runs. False if
 * that fails. */
bool rc_slots_add(rc_slots *slots, CUstream stream, const rc_view *views, size_t count, bool may_gain,
                  rc_slot_pair *pair, bool after);

size_t rc_slots_count(const rc_slots *slots);

/* Whether a node of a graph is a slot. */
bool rc_slots_has_node(const rc_slots *slots, CUgraphNode node);

/* Every launch of the graph starts with this, and ends with rc_slots_finish, on an open stream. Copies of one
 * graph share its word, so they are made to run one after the other. */
void rc_slots_start(rc_slots *slots, const rc_stream *stream);

/* From here until rc_slots_upload, this thread's digests go into the slots that are selected. Returns NULL,
 * or why they cannot. */
const char *rc_slots_open(rc_slots *slots, const rc_stream *stream);
void rc_slots_select(rc_slot_pair pair);
void rc_slots_upload(void);

void rc_slots_finish(rc_slots *slots, const rc_stream *stream, bool launched);

/* Waits for the digests of its last launch. */
void rc_slots_wait(const rc_slots *slots);

/* Whether this thread has slots open, and if so the backend's `digest`. */
bool rc_slots_are_open(void);
const char *rc_slots_fill(const rc_device_request *request, uint64_t *first_ticket);

#endif
