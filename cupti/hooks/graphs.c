#include "cupti/hooks/graphs.h"

#include "cupti/hooks/hooks.h"
#include "record/guest/scope.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct graph {
    rc_bytes launches, pointers;
    size_t nodes;
    bool incomplete; /* it may use buffers that were not named */
} graph;

typedef struct replay {
    rc_stream stream;
    rc_operands operands;
    graph contents;
    bool own_scope;
} replay;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_map graphs; /* by the handle of a graph or of an executable graph */
static atomic_bool captured;

bool rc_graphs_are_captured(void)
{
    return captured;
}

static void clear(graph *gone)
{
    rc_bytes_clear(&gone->launches);
    rc_bytes_clear(&gone->pointers);
}

static graph *find(const void *handle)
{
    return (graph *)(uintptr_t)rc_map_get(&graphs, (uintptr_t)handle);
}

static graph *find_or_add(const void *handle)
{
    uint64_t *entry = rc_map_insert(&graphs, (uintptr_t)handle);
    if (entry && !*entry)
        *entry = (uintptr_t)calloc(1, sizeof(graph));
    return find(handle); // NOLINT(clang-analyzer-unix.Malloc): the map owns it
}

static void append(graph *to, const graph *from)
{
    if (from) {
        rc_bytes_put(&to->launches, from->launches.data, from->launches.size);
        rc_bytes_put(&to->pointers, from->pointers.data, from->pointers.size);
    }
    to->incomplete |= !from || from->incomplete || from->pointers.failed;
}

void rc_graphs_add_node(CUgraph handle, const rc_launch *launch, const rc_operands *operands)
{
    pthread_mutex_lock(&lock);
    graph *own = find_or_add(handle);
    for (size_t i = 0; own && i < rc_operands_count(operands); i++) {
        rc_pointer pointer = *rc_operands_pointer(operands, i);
        snprintf(pointer.name, sizeof pointer.name, "node %u, %.40s", (unsigned)own->nodes,
                 rc_operands_pointer(operands, i)->name);
        pointer.doubtful = true; /* by the time that it runs, the program may have updated the node */
        rc_bytes_put(&own->pointers, &pointer, sizeof pointer);
    }
    if (own) {
        rc_bytes_put(&own->launches, launch, launch ? sizeof *launch : 0);
        own->incomplete |= operands->incomplete;
        own->nodes++;
    }
    pthread_mutex_unlock(&lock);
}

static void forget(const void *handle)
{
    graph *gone = find(handle);
    if (gone)
        clear(gone);
    free(gone);
    rc_map_remove(&graphs, (uintptr_t)handle);
}

/* Nodes that the program added by hand raised no launch callback. */
static void instantiate(CUgraphExec executable, CUgraph source)
{
    size_t nodes = SIZE_MAX;
    (void)RC_DRIVER(cuGraphGetNodes, source, NULL, &nodes);
    pthread_mutex_lock(&lock);
    forget(executable);
    graph *made = find_or_add(executable);
    const graph *from = find(source);
    if (made) {
        append(made, from);
        made->incomplete |= from && nodes > from->nodes;
    }
    pthread_mutex_unlock(&lock);
}

static void enter_capture(rc_driver_call *call)
{
    (void)call;
    captured = true;
}

/* All its forms start with the result and the graph. */
static void exit_instantiate(rc_driver_call *call)
{
    const cuGraphInstantiateWithFlags_params *asked = call->parameters;
    if (call->succeeded)
        instantiate(*asked->phGraphExec, asked->hGraph);
}

static void exit_update(rc_driver_call *call)
{
    const cuGraphExecUpdate_v2_params *asked = call->parameters;
    if (call->succeeded)
        instantiate(asked->hGraphExec, asked->hGraph);
}

/* These start with the handle. */
static const void *handle_of(const rc_driver_call *call)
{
    const void *handle;
    memcpy(&handle, call->parameters, sizeof handle);
    return handle;
}

static void enter_destroy(rc_driver_call *call)
{
    pthread_mutex_lock(&lock);
    forget(handle_of(call));
    pthread_mutex_unlock(&lock);
}

static void exit_update_node(rc_driver_call *call)
{
    pthread_mutex_lock(&lock);
    graph *changed = find(handle_of(call));
    if (changed)
        changed->incomplete = true;
    pthread_mutex_unlock(&lock);
}

static void enter_launch(rc_driver_call *call)
{
    const cuGraphLaunch_params *asked = call->parameters;
    replay *state = call->state = rc_recording() ? calloc(1, sizeof *state) : NULL;
    if (!state)
        return;
    pthread_mutex_lock(&lock);
    append(&state->contents, find(asked->hGraph));
    pthread_mutex_unlock(&lock);
    if (rc_scope_is_open())
        return;

    state->stream = rc_stream_open(rc_stream_name(asked->hStream, call->per_thread), -1);
    state->operands.incomplete = state->contents.incomplete;
    const rc_pointer *pointers = (const rc_pointer *)state->contents.pointers.data;
    for (size_t i = 0; i < state->contents.pointers.size / sizeof *pointers; i++)
        rc_operands_add(&state->operands, &pointers[i]);
    if ((state->own_scope = !state->stream.capture)) {
        rc_operands_prepare(&state->operands, &state->stream);
        rc_operands_begin(
            &state->operands, &state->stream,
            &(rc_operator){.name = "CUDA graph", .flags = RC_OPERATOR_LAUNCH | RC_OPERATOR_GRAPH});
    }
    rc_stream_close(&state->stream);
}

static void exit_launch(rc_driver_call *call)
{
    replay *state = call->state;
    if (!state)
        return;
    const rc_launch *launches = (const rc_launch *)state->contents.launches.data;
    if (call->succeeded && state->stream.capture) {
        rc_graphs_add_node(state->stream.capture, NULL, &state->operands);
    } else if (call->succeeded) {
        for (size_t i = 0; i < state->contents.launches.size / sizeof *launches; i++)
            rc_scope_add_launch(&launches[i]);
        if (state->own_scope)
            rc_operands_end(&state->operands, &state->stream);
        rc_unseen_add(state->operands.incomplete
                          ? "a CUDA graph whose buffers are not all known"
                          : "the kernels inside a CUDA graph, which is compared as a whole");
    } else if (state->own_scope) {
        rc_scope_cancel();
    }
    rc_operands_clear(&state->operands);
    clear(&state->contents);
    free(state);
}

const rc_hook rc_graph_hooks[] = {
    {RC_PTSZ(cuStreamBeginCapture), .enter = enter_capture},
    {RC_PTSZ(cuStreamBeginCapture_v2), .enter = enter_capture},
    {RC_PTSZ(cuStreamBeginCaptureToGraph), .enter = enter_capture},
    {RC_PLAIN(cuGraphInstantiate), .exit = exit_instantiate},
    {RC_PLAIN(cuGraphInstantiate_v2), .exit = exit_instantiate},
    {RC_PLAIN(cuGraphInstantiateWithFlags), .exit = exit_instantiate},
    {RC_PTSZ(cuGraphInstantiateWithParams), .exit = exit_instantiate},
    {RC_PLAIN(cuGraphExecUpdate), .exit = exit_update},
    {RC_PLAIN(cuGraphExecUpdate_v2), .exit = exit_update},
    {RC_PLAIN(cuGraphExecKernelNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecKernelNodeSetParams_v2), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecMemcpyNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecMemsetNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecChildGraphNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphExecNodeSetParams), .exit = exit_update_node},
    {RC_PLAIN(cuGraphDestroy), .enter = enter_destroy},
    {RC_PLAIN(cuGraphExecDestroy), .enter = enter_destroy},
    {RC_PTSZ(cuGraphLaunch), .enter = enter_launch, .exit = exit_launch},
    {0},
};
