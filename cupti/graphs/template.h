/* What was captured into one graph: the kernels to record at each launch, in the order of their capture.
 * The graph, its clones and its executables share it. */
#ifndef RC_GRAPHS_TEMPLATE_H
#define RC_GRAPHS_TEMPLATE_H

#include "cupti/graphs/slots.h"
#include "cupti/operands/operands.h"

/* With the value "whole", nothing is added to any graph. */
#define RC_GRAPHS_VARIABLE "REPROCHECK_CUDA_GRAPHS"

/* A launch, a copy or a scope. Each kind's own struct starts with this one. */
typedef struct rc_work {
    const struct rc_work_kind *kind;
    const char *name;
    rc_slot_pair slots;
    struct rc_work *next;
} rc_work;

typedef struct rc_work_kind {
    /* Records it, as part of a graph that is about to be launched on an open stream. */
    void (*record)(const rc_work *work, const rc_stream *stream);
    /* Does it now, and records it as if there were no graph. Only under `replay`. */
    void (*run)(const rc_work *work, const rc_stream *stream);
    void (*free)(rc_work *work);
    /* Records what is left of it after a launch that was recorded as a whole. It may be NULL. */
    void (*follow)(const rc_work *work, const rc_stream *stream);
} rc_work_kind;

typedef struct rc_work_list {
    rc_work *first, *last;
} rc_work_list;

void rc_work_list_add(rc_work_list *list, rc_work *work);
void rc_work_list_clear(rc_work_list *list);

typedef struct rc_template {
    pthread_mutex_t lock; /* several threads may capture into it */
    _Atomic unsigned users;
    CUstream origin; /* on which the capture began */
    rc_context *context;
    rc_slots *slots;             /* or NULL */
    _Atomic(const char *) whole; /* why its launches are recorded as one kernel, or NULL */
    rc_work_list work;
    uint64_t draws; /* how many of its scopes draw random numbers */
    rc_map areas;   /* that its work uses: their serials, by their addresses */
    bool shared;    /* it went into another graph, or to the device */
    bool can_run;   /* all of its work can be done without the graph */

    /* For a launch as one kernel. */
    rc_bytes launches, pointers;
    size_t nodes;    /* that do work, and whose capture was seen */
    bool incomplete; /* it may use buffers that were not named */
} rc_template;

/* It has one user. With a reason to be `whole`, nothing is added to its graph. NULL if memory ran out. */
rc_template *rc_template_new(rc_context *context, CUstream origin, const char *whole);
void rc_template_release(rc_template *template);

/* Keeps the first reason. */
void rc_template_make_whole(rc_template *template, const char *reason);

/* Captures a slot before or after a piece of work, unless the graph is to have none. */
void rc_template_add_slot(rc_template *template, CUstream stream, const rc_view *views, size_t count,
                          bool may_gain, rc_work *work, bool after);

/* Likewise, for whole buffers. */
void rc_template_add_slot_for(rc_template *template, CUstream stream, const rc_operands *operands,
                              rc_work *work, bool after);

/* Notes one captured node. `launch` is NULL for a copy or a fill; its strings must last. */
void rc_template_add_node(rc_template *template, const rc_launch *launch, const rc_operands *operands);

/* Takes the work over. */
void rc_template_add_work(rc_template *template, rc_work *work, bool draws);

/* Notes that its work uses this memory. */
void rc_template_add_memory(rc_template *template, uint64_t address);

/* Whether all such memory is still there. */
bool rc_template_has_its_memory(const rc_template *template);

#endif
