#include "cupti/hooks/host_visible.h"

#include "cupti/digest/digest.h"
#include "cupti/hooks/hooks.h"
#include "cupti/operands/mask.h"
#include "record/guest/scope.h"

enum {
    STREAM_LIMIT = 32 /* remembered for one buffer; a second one already makes it `overlapped` */
};

/* A per-thread default stream has one handle in all threads. */
typedef struct lane {
    CUstream stream;
    const rc_thread *thread;
} lane;

typedef struct host_visible {
    rc_holder holder;
    const rc_context *context;
    const rc_thread *thread;  /* that used it last */
    lane lanes[STREAM_LIMIT]; /* that used it, and have not been waited for since */
    size_t lane_count;
    bool dirty;      /* it has not been recorded since it was used */
    bool overlapped; /* by two streams, so no write's digest is known to be the last */
} host_visible;

typedef struct wait {
    CUstream stream;     /* or NULL */
    CUcontext context;   /* all of whose work is done, or NULL */
    const rc_area *area; /* that is being released, or NULL */
    bool everything, may_call_driver;
} wait;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_bytes watched;
static atomic_bool any;

static lane lane_of(CUstream stream)
{
    return (lane){stream, stream == CU_STREAM_PER_THREAD ? &rc_here : NULL};
}

static size_t position_of(const host_visible *own, lane wanted)
{
    size_t i = 0;
    while (i < own->lane_count &&
           (own->lanes[i].stream != wanted.stream || own->lanes[i].thread != wanted.thread))
        i++;
    return i;
}

static host_visible *find(uint64_t buffer)
{
    host_visible *list = (host_visible *)watched.data;
    for (size_t i = 0; i < watched.size / sizeof *list; i++)
        if (list[i].holder.allocation.buffer == buffer)
            return &list[i];
    return NULL;
}

void rc_host_visible_add(const rc_holder *holder, const rc_stream *stream)
{
    pthread_mutex_lock(&lock);
    if (!find(holder->allocation.buffer))
        rc_bytes_put(&watched, &(host_visible){.holder = *holder}, sizeof(host_visible));
    host_visible *own = find(holder->allocation.buffer);
    if (own) {
        lane used = lane_of(stream->handle);
        if (position_of(own, used) == own->lane_count && own->lane_count < STREAM_LIMIT)
            own->lanes[own->lane_count++] = used;
        own->context = stream->context;
        own->thread = &rc_here;
        own->overlapped |= own->lane_count > 1 || stream->branch;
        own->dirty = true;
        any = true;
    }
    pthread_mutex_unlock(&lock);
    if (!own)
        rc_unseen_add("results in memory that the host shares");
}

bool rc_host_visible_is_dirty(const rc_holder *holder)
{
    pthread_mutex_lock(&lock);
    const host_visible *own = find(holder->allocation.buffer);
    bool dirty = own && own->dirty;
    pthread_mutex_unlock(&lock);
    return dirty;
}

static void record(const host_visible *own, uint32_t flags, const rc_stream *stream)
{
    const rc_allocation *allocation = &own->holder.allocation;
    rc_tensor whole = {.name = "memory",
                       .data = (const void *)allocation->address,
                       .rank = 1,
                       .sizes = &(int64_t){(int64_t)allocation->size},
                       .device = RC_CUDA(own->context ? own->context->device : 0),
                       .flags = flags,
                       .buffer = allocation->buffer};
    rc_scope_begin(&(rc_operator){.name = "read by the host",
                                  .kind = RC_READBACK,
                                  .flags = RC_OPERATOR_LAUNCH,
                                  .stream = stream ? stream->handle : NULL,
                                  .reads = &whole,
                                  .read_count = 1});
    rc_scope_end(NULL);
}

void rc_host_visible_add_unknown(void)
{
    record(&(host_visible){0}, RC_TENSOR_OPAQUE, NULL);
}

/* The host is held up meanwhile, so it cannot change the buffer under the digest. */
static void record_afresh(const host_visible *own, const wait *cause)
{
    if (!cause->may_call_driver || !own->context || own->context->dead ||
        (cause->area && !rc_contexts_wait(1, rc_pending_digests_last_job()))) {
        record(own, RC_TENSOR_OPAQUE, NULL);
        return;
    }
    rc_stream stream = rc_stream_open(own->context->probe, -1);
    rc_contents contents = rc_buffers_prepare(&own->holder, &stream, false);
    rc_mask mask = rc_mask_for(&own->holder, &contents, own->holder.allocation.address, true);
    rc_digest_set_masks(&mask, 1);
    record(own, 0, &stream);
    rc_digest_set_masks(NULL, 0);
    rc_stream_wait(&stream);
    rc_stream_close(&stream);
}

/* Returns whether the buffer is to be recorded now. Another thread's buffer is only if this wait covers it,
 * since where its work has got to is otherwise a matter of timing. */
static bool apply(host_visible *own, const wait *cause)
{
    const rc_area *area = &own->holder.area;
    if (cause->area && cause->area->address != area->address)
        return false;
    size_t before = own->lane_count, waited = position_of(own, lane_of(cause->stream));
    if (cause->area || cause->everything || (own->context && own->context->handle == cause->context))
        own->lane_count = 0;
    else if (waited < own->lane_count)
        own->lanes[waited] = own->lanes[--own->lane_count];
    if (own->overlapped)
        return own->dirty && !own->lane_count;
    return own->dirty && (own->lane_count < before || own->thread == &rc_here);
}

static void settle(const wait *cause)
{
    /* Inside an operator or a pause nothing can be recorded, so it is left for the next wait. */
    bool recording = rc_recording() && !rc_scope_is_open();
    if (!any || (!recording && !cause->area))
        return;
    rc_bytes due = {0};
    pthread_mutex_lock(&lock);
    host_visible *list = (host_visible *)watched.data;
    size_t kept = 0;
    for (size_t i = 0; i < watched.size / sizeof *list; i++) {
        if (apply(&list[i], cause)) {
            rc_bytes_put(&due, &list[i], sizeof *list);
            list[i].dirty = false;
        }
        if (list[i].lane_count)
            list[kept++] = list[i];
    }
    watched.size = kept * sizeof *list;
    any = kept > 0;
    pthread_mutex_unlock(&lock);

    for (size_t i = 0; i < due.size / sizeof *list; i++) {
        const host_visible *own = (const host_visible *)due.data + i;
        if (!recording)
            rc_unseen_add("results in memory that the host shares");
        else if (own->overlapped)
            record_afresh(own, cause);
        else
            record(own, RC_TENSOR_DEFERRED, NULL);
    }
    rc_bytes_clear(&due);
}

void rc_host_visible_note_wait(CUstream stream)
{
    settle(&(wait){.stream = stream, .may_call_driver = true});
}

void rc_host_visible_end_area(const rc_area *area, bool may_call_driver)
{
    settle(&(wait){.area = area, .may_call_driver = may_call_driver});
}

void rc_host_visible_end(void)
{
    bool idle = rc_contexts_wait(1, rc_pending_digests_last_job());
    settle(&(wait){.everything = true, .may_call_driver = idle});
    rc_pending_digests_forward();
}

/* What has arrived is forwarded at once, in case the program's next act is to die. */
static void exit_stream_wait(rc_driver_call *call)
{
    const cuStreamSynchronize_params *asked = call->parameters; /* as for a query */
    rc_host_visible_note_wait(call->succeeded ? rc_stream_name(asked->hStream, call->per_thread) : NULL);
    if (call->succeeded)
        rc_pending_digests_forward();
}

static void exit_event_wait(rc_driver_call *call)
{
    (void)call;
    rc_host_visible_note_wait(NULL);
}

static void wait_for_context(const rc_driver_call *call, CUcontext context)
{
    settle(&(wait){.context = call->succeeded ? context : NULL, .may_call_driver = true});
    rc_pending_digests_forward();
}

static void exit_context_wait(rc_driver_call *call)
{
    wait_for_context(call, call->context);
}

static void exit_named_context_wait(rc_driver_call *call)
{
    const cuCtxSynchronize_v2_params *asked = call->parameters;
    wait_for_context(call, asked->ctx ? asked->ctx : call->context);
}

/* A query counts whatever its answer, which depends on timing. A host function reads results too. */
const rc_hook rc_host_visible_hooks[] = {
    {RC_PTSZ(cuStreamSynchronize), .exit = exit_stream_wait, .waits = true},
    {RC_PTSZ(cuStreamQuery), .exit = exit_stream_wait},
    {RC_PLAIN(cuEventSynchronize), .exit = exit_event_wait, .waits = true},
    {RC_PLAIN(cuEventQuery), .exit = exit_event_wait},
    {RC_PTSZ(cuLaunchHostFunc), .exit = exit_event_wait},
    {831, 832, .exit = exit_event_wait}, /* cuLaunchHostFunc_v2, from CUDA 13.2 */
    {RC_PTSZ(cuStreamAddCallback), .exit = exit_event_wait},
    {RC_PLAIN(cuCtxSynchronize), .exit = exit_context_wait, .waits = true},
    {RC_PLAIN(cuCtxSynchronize_v2), .exit = exit_named_context_wait, .waits = true},
    {0},
};
