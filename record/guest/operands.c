#include "record/guest/operands.h"

#include "record/guest/allocations.h"
#include "record/guest/device.h"
#include "record/guest/fragile.h"
#include "trace/digest/digest.h"

enum {
    SHARED_CHUNKS = 32,     /* the least that is worth waking a thread for */
    SKETCH_PARTS = 32,      /* the most that a sketch is cut into, and so the most threads that share it */
    WORKER_LIMIT = 256,     /* threads that share one digest, however many the program lends */
    REPEAT_FACTOR = 64,     /* a view that is this many times its memory is digested without its repeats, */
    REPEAT_BYTES = 16 << 20 /* unless it is at most this large, and so cheap anyway */
};

static rc_workers lent;
static atomic_bool has_workers;

void rc_workers_set(const rc_workers *workers)
{
    has_workers = false;
    if (workers && workers->width && workers->run) {
        lent = *workers;
        has_workers = true;
    }
}

typedef struct shared_digest {
    const rc_view *view;
    uint32_t parts;
    _Atomic uint64_t sum;
} shared_digest;

static void digest_part(void *context, uint32_t part)
{
    shared_digest *job = context;
    uint64_t chunks = rc_digest_chunks(job->view);
    job->sum += rc_digest_sum(job->view, chunks * part / job->parts, chunks * (part + 1) / job->parts, NULL);
}

__attribute__((noinline)) static uint64_t digest_shared(const rc_view *view, uint64_t parts)
{
    uint64_t width = has_workers ? lent.width() : 1;
    parts = parts < width ? parts : width;
    if (parts < 2)
        return rc_digest_view(view);
    shared_digest job = {.view = view, .parts = (uint32_t)(parts < WORKER_LIMIT ? parts : WORKER_LIMIT)};
    lent.run(job.parts, digest_part, &job);
    return rc_digest_finish(job.sum, view->bytes);
}

static uint64_t digest_on_host(const rc_view *view)
{
    uint64_t parts = rc_digest_chunks(view) / SHARED_CHUNKS;
    return parts > 1 ? digest_shared(view, parts) : rc_digest_view(view);
}

/* Its parts depend on the view's size alone, so that any number of threads gives the same sums. */
typedef struct shared_sketch {
    const rc_view *view;
    uint32_t parts, workers;
    _Atomic uint64_t sum;
    rc_sketch sketches[SKETCH_PARTS];
} shared_sketch;

static void sketch_parts(void *context, uint32_t worker)
{
    shared_sketch *job = context;
    uint64_t chunks = rc_digest_chunks(job->view), sum = 0;
    for (uint32_t part = job->parts * worker / job->workers; part < job->parts * (worker + 1) / job->workers;
         part++) {
        rc_sketch sketch = {0};
        sum +=
            rc_digest_sum(job->view, chunks * part / job->parts, chunks * (part + 1) / job->parts, &sketch);
        job->sketches[part] = sketch;
    }
    job->sum += sum;
}

static uint64_t digest_and_sketch(const rc_view *view, rc_sketch *sketch)
{
    shared_sketch job;
    job.view = view;
    job.sum = 0;
    for (job.parts = 1; job.parts < SKETCH_PARTS && rc_digest_chunks(view) / job.parts >= 2 * SHARED_CHUNKS;)
        job.parts *= 2;
    uint32_t width = job.parts > 1 && has_workers ? lent.width() : 1;
    job.workers = width < 2 ? 1 : width < job.parts ? width : job.parts;
    if (job.workers > 1)
        lent.run(job.workers, sketch_parts, &job);
    else
        sketch_parts(&job, 0);
    *sketch = (rc_sketch){0};
    for (uint32_t part = 0; part < job.parts; part++)
        rc_sketch_join(sketch, &job.sketches[part]);
    return rc_digest_finish(job.sum, view->bytes);
}

/* A write is `is_new`. A read has its digest already, and most often its sketch is known too. */
__attribute__((noinline)) static void add_sketch(rc_record_operand *record, const rc_view *view, bool is_new,
                                                 rc_operand_scratch *scratch)
{
    rc_sketch sketch;
    if (is_new || !rc_sketch_cache_find(scratch->cache, record->digest, view->dtype, &sketch)) {
        record->digest = digest_and_sketch(view, &sketch);
        rc_sketch_cache_keep(&scratch->cache, record->digest, view->dtype, &sketch);
    }
    rc_bytes_put(&scratch->sketches, &sketch, sizeof sketch);
    record->has_sketch = true;
}

static bool repeats_too_often(const rc_view *view)
{
    return view->bytes > REPEAT_BYTES && view->bytes / REPEAT_FACTOR > rc_view_span(view);
}

/* A broadcast can have terabytes of elements, of which its kernel reads a few. Such a view is digested
 * without its repeats. False if it is still too large, as a view whose rows overlap can be. */
__attribute__((noinline)) static bool bound_repeats(rc_view *view)
{
    if (!repeats_too_often(view))
        return true;
    uint32_t kept = 0;
    for (uint32_t d = 0; d < view->rank; d++) {
        if (view->strides[d]) {
            view->sizes[kept] = view->sizes[d];
            view->strides[kept++] = view->strides[d];
        } else {
            view->bytes /= (uint64_t)view->sizes[d];
        }
    }
    if (!kept) {
        view->sizes[0] = 1;
        view->strides[kept++] = view->element_size;
    }
    view->rank = kept;
    return !repeats_too_often(view);
}

__attribute__((noinline)) static void locate_by_address(rc_record_operand *record, const void *data)
{
    rc_allocation allocation;
    if (data && rc_allocation_find(data, &allocation)) {
        record->buffer = allocation.buffer;
        record->offset = (uintptr_t)data - allocation.address;
    }
}

static void locate(rc_record_operand *record, const rc_tensor *tensor)
{
    *record = (rc_record_operand){.buffer = tensor->buffer, .offset = tensor->offset};
    if (!tensor->buffer)
        locate_by_address(record, tensor->data);
}

static rc_sight why_undigested(const rc_tensor *tensor)
{
    return tensor->flags & RC_TENSOR_WORKSPACE ? RC_IGNORED
           : tensor->flags & RC_TENSOR_OPAQUE  ? RC_UNSEEN
                                               : RC_DEFERRED;
}

/* RC_PENDING means that `view` is for the device. */
static rc_sight look(const rc_tensor *tensor, rc_view *view)
{
    if (tensor->flags & (RC_TENSOR_WORKSPACE | RC_TENSOR_OPAQUE | RC_TENSOR_DEFERRED))
        return why_undigested(tensor);
    if (!rc_view_init(view, tensor) || (view->bytes && !view->data) ||
        (view->bytes > REPEAT_BYTES && !bound_repeats(view)))
        return RC_UNSEEN;
    return tensor->device == RC_HOST || !view->bytes ? RC_SEEN : RC_PENDING;
}

__attribute__((noinline)) static void leave_to_device(rc_operand_scratch *scratch, const rc_view *view,
                                                      size_t owner)
{
    if (rc_bytes_reserve(&scratch->views, sizeof *view) && rc_bytes_reserve(&scratch->owners, sizeof owner)) {
        rc_bytes_put(&scratch->views, view, sizeof *view);
        rc_bytes_put(&scratch->owners, &owner, sizeof owner);
    }
}

__attribute__((noinline)) static void digest_on_devices(rc_record_operand *records, const rc_tensor *tensors,
                                                        rc_operand_role role, void *stream,
                                                        const rc_operand_scratch *scratch)
{
    const rc_view *views = (const rc_view *)scratch->views.data;
    const size_t *owners = (const size_t *)scratch->owners.data;
    size_t count = scratch->owners.size / sizeof *owners;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t device = tensors[owners[first]].device;
        while (end < count && tensors[owners[end]].device == device)
            end++;
        uint64_t ticket = 0;
        rc_device_request request = {views + first, end - first, device, stream, role == RC_ROLE_WRITE};
        const char *refusal = rc_device() ? rc_device()->digest(&request, &ticket)
                                          : "tensors on a GPU, without the CUDA recorder";
        if (refusal)
            rc_unseen_add(refusal);
        for (size_t i = first; i < end; i++) {
            rc_record_operand *record = &records[owners[i]];
            if (!refusal) {
                record->sight = RC_PENDING;
                record->digest = ticket++;
            } else if (views[i].wants_sketch) {
                rc_sketches_want(role, views[i].dtype, record->buffer, false);
            }
        }
    }
}

__attribute__((noinline)) static void digest_fragile(rc_record_operand *record, const rc_view *view)
{
    if (rc_fragile_digest(view, &record->digest))
        return;
    record->sight = RC_DEFERRED;
    rc_unseen_add("a tensor whose memory is no longer mapped");
}

static bool is_same_view(const rc_tensor *a, const rc_tensor *b)
{
    return a->data == b->data && a->sizes == b->sizes && a->strides == b->strides && a->rank == b->rank &&
           a->dtype == b->dtype && a->device == b->device;
}

void rc_operands_digest(rc_record_operand *records, const rc_tensor *tensors, size_t count,
                        rc_operand_role role, void *stream, rc_operand_scratch *scratch)
{
    scratch->views.size = scratch->owners.size = 0;
    for (size_t i = 0; i < count; i++) {
        rc_view view;
        locate(&records[i], &tensors[i]);
        rc_sight sight = look(&tensors[i], &view);
        rc_operand_role own = tensors[i].flags & RC_TENSOR_SCORES ? RC_ROLE_OUTPUT : role;
        bool sketched = rc_sketches_apply(own) &&
                        rc_sketches_want(own, tensors[i].dtype, records[i].buffer,
                                         sight == RC_SEEN || (sight == RC_PENDING && rc_measured));
        records[i].sight = sight == RC_PENDING ? RC_UNSEEN : sight;
        if (sight == RC_SEEN && tensors[i].flags & RC_TENSOR_FRAGILE) {
            digest_fragile(&records[i], &view);
        } else if (sight == RC_SEEN && !(sketched && role == RC_ROLE_WRITE)) {
            /* As in x * x, or Adam's addcmul_(grad, grad). */
            bool repeated =
                i && records[i - 1].sight == RC_SEEN && is_same_view(&tensors[i - 1], &tensors[i]);
            records[i].digest = repeated ? records[i - 1].digest : digest_on_host(&view);
        } else if (sight == RC_PENDING) {
            view.wants_sketch = sketched;
            leave_to_device(scratch, &view, i);
        }
        if (sketched && records[i].sight == RC_SEEN)
            add_sketch(&records[i], &view, role == RC_ROLE_WRITE, scratch);
    }
    if (scratch->owners.size)
        digest_on_devices(records, tensors, role, stream, scratch);
}

void rc_operands_defer(rc_record_operand *records, const rc_tensor *tensors, size_t count,
                       rc_operand_role role)
{
    for (size_t i = 0; i < count; i++) {
        locate(&records[i], &tensors[i]);
        records[i].sight = why_undigested(&tensors[i]);
        if (rc_measured)
            rc_sketches_want(role, tensors[i].dtype, records[i].buffer, false);
    }
}
