#include "cupti/graphs/launch.h"

#include "cupti/graphs/handles.h"
#include "record/guest/graph_launch.h"
#include "record/guest/scope.h"
#include "trace/event.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum treatment {
    IGNORED,
    LISTED, /* under the scope that is open */
    WHOLE,
    BY_KERNEL
} treatment;

typedef struct launch {
    treatment how;
    rc_graph graph;
    rc_stream stream;
    rc_operands operands;
    rc_slots *slots; /* if they are started */
} launch;

void rc_graph_share(const void *handle)
{
    rc_template *template = rc_graphs_get(handle, false).template;
    if (!template)
        return;
    rc_template_make_whole(template, "it also runs inside another graph, or is launched by a kernel");
    template->shared = true;
    rc_slots_wait(template->slots);
    rc_template_release(template);
}

static const char *why_whole(const launch *state)
{
    const rc_template *template = state->graph.template;
    if (!template && !state->graph.whole)
        return "it was not made by capturing a stream";
    if (state->graph.whole || template->whole)
        return state->graph.whole ? state->graph.whole : template->whole;
    if (!rc_template_has_its_memory(template))
        return "memory that it was captured with has been freed";
    return state->slots ? NULL : "no digest could be added to its stream";
}

/* One launch at a time, so that each kernel follows the action that says which launch it is in. */
static void record_kernels(launch *state)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const rc_template *template = state->graph.template;
    rc_stream stream = state->stream;
    stream.is_ahead = true;
    pthread_mutex_lock(&lock);
    rc_graph_launch_begin(state->graph.launches, template->draws);
    for (const rc_work *work = template->work.first; work; work = work->next) {
        stream.branch = work->slots.branch;
        rc_slots_select(work->slots);
        work->kind->record(work, &stream);
    }
    pthread_mutex_unlock(&lock);
    rc_slots_upload();
}

static void begin_whole(launch *state)
{
    const rc_template *template = state->graph.template;
    const rc_pointer *pointers = template ? (const rc_pointer *)template->pointers.data : NULL;
    state->operands.incomplete = state->graph.incomplete || (template && template->incomplete);
    for (size_t i = 0; pointers && i < template->pointers.size / sizeof *pointers; i++)
        rc_operands_add(&state->operands, &pointers[i]);
    rc_operands_prepare(&state->operands, &state->stream);
    rc_operands_begin(&state->operands, &state->stream,
                      &(rc_operator){.name = "CUDA graph", .flags = RC_OPERATOR_LAUNCH | RC_OPERATOR_GRAPH});
}

static void begin(launch *state)
{
    const rc_template *template = state->graph.template;
    if (template && template->slots && state->stream.context)
        rc_slots_start(state->slots = template->slots, &state->stream);
    if (template && state->graph.is_disabled) {
        for (const rc_work *work = template->work.first; work; work = work->next)
            work->kind->run(work, &state->stream);
    } else if (!rc_recording() || rc_scope_is_open()) {
        state->how = rc_recording() ? LISTED : IGNORED;
    } else if ((state->graph.whole = why_whole(state)) ||
               (state->graph.whole = rc_slots_open(state->slots, &state->stream))) {
        state->how = WHOLE;
        begin_whole(state);
    } else {
        state->how = BY_KERNEL;
        record_kernels(state);
    }
}

void rc_graph_enter_launch(rc_driver_call *call)
{
    const cuGraphLaunch_params *asked = call->parameters;
    launch *state = call->state = calloc(1, sizeof *state);
    if (!state) {
        rc_unseen_add("a CUDA graph, when memory had run out");
        return;
    }
    state->graph = rc_graphs_get(asked->hGraph, true);
    state->stream = rc_stream_open(rc_stream_name(asked->hStream, call->per_thread), -1);
    if (state->stream.capture)
        rc_graph_share(asked->hGraph);
    else
        begin(state);
    rc_stream_close(&state->stream);
}

static void end_whole(launch *state)
{
    const rc_template *template = state->graph.template;
    const rc_launch *launches = template ? (const rc_launch *)template->launches.data : NULL;
    for (size_t i = 0; launches && i < template->launches.size / sizeof *launches; i++)
        rc_scope_add_launch(&launches[i]);
    char reason[256];
    snprintf(reason, sizeof reason, "%s, which is compared as a whole: %s",
             state->operands.incomplete ? RC_UNSEEN_GRAPH_BUFFERS : "the kernels inside a CUDA graph",
             state->how == LISTED ? "it is launched inside an operator" : state->graph.whole);
    rc_unseen_add(reason);
    if (state->how == LISTED)
        return;
    rc_operands_end(&state->operands, &state->stream);
    for (const rc_work *work = template ? template->work.first : NULL; work; work = work->next)
        if (work->kind->follow)
            work->kind->follow(work, &state->stream);
}

void rc_graph_exit_launch(rc_driver_call *call)
{
    launch *state = call->state;
    if (!state)
        return;
    if (state->slots) {
        rc_stream stream = rc_stream_open(state->stream.handle, -1);
        rc_slots_finish(state->slots, stream.context ? &stream : &state->stream, call->succeeded);
        rc_stream_close(&stream);
    }
    if (state->how == BY_KERNEL)
        rc_graph_launch_end();
    else if (state->how != IGNORED && call->succeeded)
        end_whole(state);
    else if (state->how == WHOLE)
        rc_scope_cancel();
    rc_operands_clear(&state->operands);
    rc_template_release(state->graph.template);
    free(state);
}
