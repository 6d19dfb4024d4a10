#include "record/guest/operands.h"

#include "record/guest/allocations.h"
#include "record/guest/device.h"
#include "record/guest/device_digests.h"
#include "record/guest/fragile.h"
#include "record/guest/host_digest.h"
#include "record/guest/inheritance.h"

enum {
    REPEAT_FACTOR = 64,     /* a view that is this many times its memory is digested without its repeats, */
    REPEAT_BYTES = 16 << 20 /* unless it is at most this large, and so cheap anyway */
};

/* A write is `is_new`. A read has its digest already, and most often its sketch is known too. */
__attribute__((noinline)) static void add_sketch(rc_record_operand *record, const rc_view *view, bool is_new,
                                                 rc_operand_scratch *scratch)
{
    rc_sketch sketch;
    if (is_new || !rc_sketch_cache_find(scratch->cache, record->digest, view->dtype, &sketch)) {
        record->digest = rc_host_digest_and_sketch(view, &sketch);
        record->is_inherited = false;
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

static rc_use use_of(const rc_tensor *tensor, const rc_view *view, const rc_record_operand *record,
                     rc_operand_role role, const rc_operand_scratch *scratch)
{
    return (rc_use){tensor,         view,           record->buffer, scratch->kind, role == RC_ROLE_WRITE,
                    scratch->maker, scratch->stream};
}

__attribute__((noinline)) static void digest_on_devices(rc_record_operand *records, const rc_tensor *tensors,
                                                        rc_operand_role role,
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
        rc_device_request request = {views + first, end - first, device, scratch->stream,
                                     role == RC_ROLE_WRITE};
        const char *refusal = rc_device() ? rc_device()->digest(&request, &ticket)
                                          : "tensors on a GPU, without the CUDA recorder";
        if (refusal)
            rc_unseen_add(refusal);
        for (size_t i = first; i < end; i++) {
            rc_record_operand *record = &records[owners[i]];
            if (!refusal) {
                rc_use use = use_of(&tensors[owners[i]], &views[i], record, role, scratch);
                record->sight = RC_PENDING;
                record->digest = ticket++;
                rc_host_digest_count(views[i].bytes);
                rc_device_note_ticket(record->digest);
                if (rc_may_inherit(use.tensor, use.view))
                    rc_inheritance_keep(&use, record->digest);
            } else if (views[i].wants_sketch) {
                rc_sketches_want(role, views[i].dtype, record->buffer, false);
            }
        }
    }
}

/* For a tensor whose memory may have gone, or whose digest may be known. */
__attribute__((noinline)) static void digest_with_care(rc_record_operand *record, const rc_use *use)
{
    if (rc_may_inherit(use->tensor, use->view) ? rc_inheritance_digest(use, record)
                                               : rc_fragile_digest(use->view, &record->digest))
        return;
    record->sight = RC_DEFERRED;
    rc_unseen_add("a tensor whose memory is no longer mapped");
}

/* All writes come first, since two may be to one buffer. */
static void locate_all(rc_record_operand *records, const rc_tensor *tensors, size_t count,
                       rc_operand_role role, const rc_operand_scratch *scratch)
{
    for (size_t i = 0; i < count; i++) {
        locate(&records[i], &tensors[i]);
        if (scratch->is_collective)
            rc_inheritance_distrust(records[i].buffer);
        else if (role == RC_ROLE_WRITE)
            rc_inheritance_note_write(&tensors[i], records[i].buffer);
    }
}

static bool is_same_view(const rc_tensor *a, const rc_tensor *b)
{
    return a->data == b->data && a->sizes == b->sizes && a->strides == b->strides && a->rank == b->rank &&
           a->dtype == b->dtype && a->device == b->device;
}

void rc_operands_digest(rc_record_operand *records, const rc_tensor *tensors, size_t count,
                        rc_operand_role role, rc_operand_scratch *scratch)
{
    scratch->views.size = scratch->owners.size = 0;
    locate_all(records, tensors, count, role, scratch);
    for (size_t i = 0; i < count; i++) {
        rc_view view;
        rc_record_operand *record = &records[i];
        rc_sight sight = look(&tensors[i], &view);
        rc_operand_role own = tensors[i].flags & RC_TENSOR_SCORES ? RC_ROLE_OUTPUT : role;
        bool sketched = rc_sketches_apply(own) &&
                        rc_sketches_want(own, tensors[i].dtype, record->buffer,
                                         sight == RC_SEEN || (sight == RC_PENDING && rc_measured));
        rc_use use = use_of(&tensors[i], &view, record, role, scratch);
        record->sight = sight == RC_PENDING ? RC_UNSEEN : sight;
        if (sight == RC_PENDING) {
            view.wants_sketch = sketched;
            if (sketched || !rc_may_inherit(&tensors[i], &view) || !rc_inheritance_find(&use, record))
                leave_to_device(scratch, &view, i);
        } else if (sight != RC_SEEN) {
            continue;
        } else if (sketched && role == RC_ROLE_WRITE && !(tensors[i].flags & RC_TENSOR_FRAGILE)) {
            add_sketch(record, &view, true, scratch);
            if (rc_may_inherit(&tensors[i], &view))
                rc_inheritance_keep(&use, record->digest);
            continue;
        } else if (i && records[i - 1].sight == RC_SEEN && is_same_view(&tensors[i - 1], &tensors[i])) {
            /* As in x * x, or Adam's addcmul_(grad, grad). */
            record->digest = records[i - 1].digest;
            record->is_inherited = records[i - 1].is_inherited;
        } else if (tensors[i].flags & RC_TENSOR_FRAGILE || rc_may_inherit(&tensors[i], &view)) {
            digest_with_care(record, &use);
        } else {
            record->digest = rc_host_digest(&view);
        }
        /* An export that inherits is searched for NaNs when NumPy lets go of it. */
        if (sketched && record->sight == RC_SEEN && (rc_measured || !record->is_inherited))
            add_sketch(record, &view, false, scratch);
    }
    if (scratch->owners.size)
        digest_on_devices(records, tensors, role, scratch);
}

void rc_operands_defer(rc_record_operand *records, const rc_tensor *tensors, size_t count,
                       rc_operand_role role, const rc_operand_scratch *scratch)
{
    locate_all(records, tensors, count, role, scratch);
    for (size_t i = 0; i < count; i++) {
        records[i].sight = why_undigested(&tensors[i]);
        if (rc_measured)
            rc_sketches_want(role, tensors[i].dtype, records[i].buffer, false);
    }
}
