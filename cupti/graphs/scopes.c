#include "cupti/graphs/scopes.h"

#include "cupti/graphs/handles.h"
#include "record/guest/capture.h"

#include <stdlib.h>

typedef struct scope_work {
    rc_work work;
    rc_saved_scope *saved; /* NULL if it was cancelled */
    rc_work_list inside;   /* only under `replay` */
} scope_work;

static _Thread_local struct {
    rc_template *template;
    scope_work *work;
    CUstream stream;
} here;

static void record(const rc_work *work, const rc_stream *stream)
{
    const scope_work *own = (const scope_work *)work;
    if (own->saved)
        rc_saved_scope_record(own->saved, stream->handle, NULL, NULL);
}

typedef struct running {
    const scope_work *own;
    const rc_stream *stream;
} running;

static void run_inside(void *context)
{
    const running *state = context;
    for (const rc_work *work = state->own->inside.first; work; work = work->next)
        work->kind->run(work, state->stream);
}

static void run(const rc_work *work, const rc_stream *stream)
{
    running state = {(const scope_work *)work, stream};
    if (state.own->saved) {
        rc_saved_scope_record(state.own->saved, stream->handle, run_inside, &state);
    } else {
        rc_pause();
        run_inside(&state);
        rc_resume();
    }
}

/* A step that ends inside the graph is marked after it. */
static void follow(const rc_work *work, const rc_stream *stream)
{
    const rc_saved_scope *saved = ((const scope_work *)work)->saved;
    if (saved && (saved->op.kind == RC_STATE || saved->op.flags & RC_INSPECT_OVERFLOW))
        record(work, stream);
}

static void free_work(rc_work *work)
{
    scope_work *gone = (scope_work *)work;
    rc_saved_scope_free(gone->saved);
    rc_work_list_clear(&gone->inside);
    free(gone);
}

static const rc_work_kind kind = {record, run, free_work, follow};

/* Whether there is a slot depends on the operands' kinds alone, and not on their sizes, so that one capture
 * of a program can update another. */
static void add_slot(const rc_tensor *tensors, size_t count, bool after)
{
    const rc_context *context = here.template->context;
    rc_bytes views = {0};
    bool is_wanted = false;
    for (size_t i = 0; tensors && i < count; i++) {
        rc_view view;
        if (tensors[i].device == RC_HOST || tensors[i].flags & (RC_TENSOR_OPAQUE | RC_TENSOR_DEFERRED))
            continue;
        if (context && (int)tensors[i].device != RC_CUDA(context->device)) {
            rc_template_make_whole(here.template, "it works on several GPUs");
            is_wanted = false;
            break;
        }
        is_wanted = true;
        if (!tensors[i].data || !rc_view_init(&view, &tensors[i]) || !view.bytes)
            continue;
        rc_bytes_put(&views, &view, sizeof view);
        rc_buffers_note_operand((uintptr_t)view.data, rc_view_span(&view));
        rc_template_add_memory(here.template, (uintptr_t)view.data);
    }
    CUcontext current = NULL;
    if (is_wanted && context && here.template->slots && RC_DRIVER_DID(cuCtxGetCurrent, &current)) {
        bool pushed = current != context->handle && RC_DRIVER_DID(cuCtxPushCurrent_v2, context->handle);
        rc_template_add_slot(here.template, here.stream, (const rc_view *)views.data,
                             views.size / sizeof(rc_view), false, &here.work->work, after);
        if (pushed)
            (void)RC_DRIVER(cuCtxPopCurrent_v2, &current);
    }
    rc_bytes_clear(&views);
}

void rc_captured_scope_begin(const rc_saved_scope *scope)
{
    here.stream = scope->op.stream;
    here.template = rc_graphs_template_of(rc_stream_capture(here.stream));
    here.work = here.template ? calloc(1, sizeof *here.work) : NULL;
    if (!here.work) {
        here.template = NULL;
        rc_unseen_add("an operator that was captured into a graph");
        if (scope->op.kind == RC_STATE)
            rc_fact_set("process.missed", "steps inside a CUDA graph");
        return;
    }
    here.template->users++;
    here.work->work.kind = &kind;
    add_slot(scope->op.reads, scope->op.read_count, false);
}

void rc_captured_scope_end(rc_saved_scope *scope)
{
    if (!here.template) {
        rc_saved_scope_free(scope);
        return;
    }
    /* On a stream whose capture has ended or failed meanwhile, a slot would run or fail. */
    if (scope && rc_graphs_template_of(rc_stream_capture(here.stream)) == here.template)
        add_slot(scope->result.writes, scope->result.write_count, true);
    else if (scope)
        rc_template_make_whole(here.template, "its capture ended inside an operator");
    here.work->saved = scope;
    here.work->work.name = scope ? scope->op.name : NULL;
    rc_template_add_work(here.template, &here.work->work, scope && scope->draws);
    rc_template_release(here.template);
    here.template = NULL;
}

bool rc_captured_scope_is_open(const rc_template *template)
{
    return template && template == here.template;
}

void rc_captured_scope_add_work(rc_work *work)
{
    if (rc_capture_awaits(NULL))
        rc_work_list_add(&here.work->inside, work);
    else
        work->kind->free(work);
}
