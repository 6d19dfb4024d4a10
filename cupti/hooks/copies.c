#include "cupti/hooks/copies.h"

#include "cupti/digest/digest.h"
#include "cupti/hooks/captured_copies.h"
#include "cupti/hooks/host_visible.h"
#include "cupti/operands/mask.h"
#include "record/guest/scope.h"

#include <stdlib.h>

typedef struct end {
    rc_copy_side side;
    rc_holder holder;
    rc_contents contents;
    int64_t strides[3];
    uint64_t span;
    bool on_host, tracked;
} end;

struct rc_copy {
    rc_transfer transfer;
    rc_stream stream;
    end to, from;
    int64_t sizes[3];
    bool begun;
    rc_captured_copy *captured; /* then nothing else holds */
};

static end locate(const rc_transfer *transfer, const rc_copy_side *side)
{
    end found = {.side = *side, .strides = {(int64_t)side->slice, (int64_t)side->pitch, 1}};
    if (side->kind == RC_SIDE_NONE || side->kind == RC_SIDE_ARRAY)
        return found;
    found.span = (transfer->depth - 1) * side->slice + (transfer->height - 1) * side->pitch + transfer->width;
    found.tracked = rc_holder_find(side->address, &found.holder);
    if (found.tracked && found.holder.area.kind >= RC_AREA_PINNED)
        found.on_host = transfer->from.kind != RC_SIDE_NONE;
    else if (!found.tracked && side->kind != RC_SIDE_DEVICE)
        found.on_host = rc_area_host_can_read(side->address);
    return found;
}

static bool is_dense(const rc_copy *copy, const end *at)
{
    return at->span == copy->transfer.width * copy->transfer.height * copy->transfer.depth;
}

static bool is_on_device(const end *at)
{
    return at->tracked && !at->on_host;
}

/* A copy can run on through several mappings or blocks; an initial copy cannot. */
static bool fits_allocation(const end *at)
{
    return at->side.address - at->holder.allocation.address + at->span <= at->holder.allocation.size;
}

static bool is_shared(const end *at)
{
    return is_on_device(at) && rc_area_is_host_visible(&at->holder.area);
}

static bool is_readable(const rc_copy *copy, const end *at)
{
    return at->tracked && copy->stream.context &&
           rc_area_are_readable(at->side.address, at->span, copy->stream.context, 0);
}

/* The host's side of a copy that is complete on return can be digested without the device. That also serves
 * where the device cannot be used, but it cannot leave pointers out, and has the host's pitch. */
static bool digests_on_host(const rc_copy *copy)
{
    const end *device = copy->to.on_host ? &copy->from : &copy->to;
    bool alike = !device->contents.span && is_dense(copy, &copy->to) && is_dense(copy, &copy->from);
    return copy->transfer.synchronous && (copy->to.on_host || copy->from.on_host) &&
           (alike || !is_readable(copy, device));
}

/* The tensor at the device's end of the copy, digested from the bytes at `through`. */
static rc_tensor describe(const rc_copy *copy, const end *at, const end *through, const char *name)
{
    uint32_t rank = copy->transfer.depth > 1 ? 3 : copy->transfer.height > 1 ? 2 : 1;
    rc_tensor tensor = {.name = name,
                        .data = (const void *)through->side.address,
                        .rank = rank,
                        .sizes = copy->sizes + 3 - rank,
                        .strides = through->strides + 3 - rank,
                        .device = through->on_host ? RC_HOST : RC_CUDA(rc_stream_device(&copy->stream))};
    if (at->tracked) {
        tensor.buffer = at->holder.allocation.buffer;
        tensor.offset = at->side.address - at->holder.allocation.address;
    }
    if (!through->on_host && !is_readable(copy, at)) {
        /* Another GPU's memory is digested by whatever uses it there. */
        tensor.flags =
            at->tracked && copy->stream.context && !copy->to.on_host ? RC_TENSOR_DEFERRED : RC_TENSOR_OPAQUE;
        if (tensor.flags == RC_TENSOR_OPAQUE)
            rc_unseen_add(copy->stream.refusal ? copy->stream.refusal
                                               : "a copy or fill of a CUDA array or of unknown memory");
    }
    return tensor;
}

static void begin_scope(rc_copy *copy)
{
    const end *from = &copy->from;
    rc_scalar value = {"value", RC_SCALAR_INTEGER, {.integer = (int64_t)copy->transfer.value}};
    rc_operator op = {
        .name = "copy on the device", .flags = RC_OPERATOR_LAUNCH, .stream = copy->stream.handle};
    rc_tensor source;
    rc_mask mask = rc_mask_for(&from->holder, &from->contents, from->side.address, copy->to.on_host);
    if (from->side.kind == RC_SIDE_NONE) {
        op.name = "fill";
        op.scalars = &value;
        op.scalar_count = 1;
    } else if (from->on_host) {
        op.name = "copy from the host";
        op.kind = RC_IMPORT;
    } else {
        source = describe(copy, from, digests_on_host(copy) ? &copy->to : from, "source");
        op.reads = &source;
        op.read_count = 1;
    }
    if (copy->to.on_host) {
        op.name = "copy to the host";
        op.kind = RC_READBACK;
        mask.initial_copy = 0; /* the host gets the leftovers too */
    }
    rc_digest_set_masks(&mask, 1);
    rc_scope_begin(&op);
    rc_digest_set_masks(NULL, 0);
    copy->begun = true;
}

static void end_scope(const rc_copy *copy)
{
    const end *to = &copy->to;
    if (to->on_host) {
        rc_scope_end(NULL);
        return;
    }
    rc_tensor target = describe(copy, to, digests_on_host(copy) ? &copy->from : to, "destination");
    if (is_on_device(&copy->from) && !copy->from.contents.defined)
        target.flags |= RC_TENSOR_SECONDARY;
    rc_mask mask = rc_mask_for(&to->holder, &to->contents, to->side.address, is_shared(to));
    rc_digest_set_masks(&mask, 1);
    rc_scope_end(&(rc_result){.writes = &target, .write_count = 1});
    rc_digest_set_masks(NULL, 0);
}

static void prepare(rc_copy *copy)
{
    end *to = &copy->to, *from = &copy->from;
    if (is_on_device(from))
        from->contents = rc_buffers_prepare(&from->holder, &copy->stream, false);
    if (!fits_allocation(from))
        from->contents.initial_copy = 0;
    if (!is_on_device(to))
        return;
    bool overwrites =
        is_dense(copy, to) && to->span >= to->holder.allocation.size && !from->contents.initial_copy;
    to->contents = rc_buffers_prepare(&to->holder, &copy->stream, overwrites);
}

/* Finds the two ends. False if there is nothing to record. */
static bool locate_ends(rc_copy *copy, const rc_transfer *transfer)
{
    *copy =
        (rc_copy){.transfer = *transfer,
                  .to = locate(transfer, &transfer->to),
                  .from = locate(transfer, &transfer->from),
                  .sizes = {(int64_t)transfer->depth, (int64_t)transfer->height, (int64_t)transfer->width}};
    if (copy->to.on_host && copy->from.on_host && !copy->from.holder.area.exposed)
        return false;
    /* Kernels may have written this pinned memory, so it is the device's end. */
    copy->from.on_host &= !copy->to.on_host;
    return true;
}

rc_copy *rc_copy_begin(const rc_transfer *transfer, bool alone)
{
    if (!transfer->width || !transfer->height || !transfer->depth)
        return NULL;
    CUgraph graph = rc_stream_capture(transfer->stream);
    if (!graph && (!rc_recording() || rc_scope_is_open())) {
        if (transfer->to.kind != RC_SIDE_ARRAY)
            rc_buffers_note_operand(transfer->to.address, UINT64_MAX);
        return NULL;
    }
    rc_copy *copy = calloc(1, sizeof *copy);
    if (!copy) {
        rc_unseen_add("a copy, when memory had run out");
        return NULL;
    }
    if (graph ? !(copy->captured = rc_captured_copy_begin(transfer, graph)) : !locate_ends(copy, transfer)) {
        free(copy);
        return NULL;
    }
    if (graph)
        return copy;
    copy->stream = rc_stream_open(transfer->stream, -1);
    prepare(copy);
    /* Once the host has the bytes, the program may change the source, whatever is still queued. */
    if (alone && copy->to.on_host && !digests_on_host(copy))
        begin_scope(copy);
    rc_stream_close(&copy->stream);
    return copy;
}

/* Leftovers that are copied stay leftovers. */
static void note_contents(rc_copy *copy)
{
    end *to = &copy->to;
    const end *from = &copy->from;
    bool dense = is_dense(copy, to);
    if (from->on_host && dense && is_dense(copy, from) && to->side.address % sizeof(uint64_t) == 0)
        rc_buffers_note_pointers(&to->holder, to->side.address, (const void *)from->side.address, from->span);
    if (dense && !from->contents.initial_copy && (!is_on_device(from) || from->contents.defined))
        rc_buffers_note_defined(&to->holder, to->side.address, to->span);
    to->contents = rc_buffers_prepare(&to->holder, &copy->stream, false);

    uint64_t to_offset = to->side.address - to->holder.allocation.address;
    uint64_t from_offset = from->side.address - from->holder.allocation.address;
    if (!fits_allocation(to))
        to->contents.initial_copy = 0;
    if (to->contents.initial_copy && from->contents.initial_copy && dense && is_dense(copy, from))
        (void)RC_DRIVER(cuMemcpyDtoDAsync_v2, to->contents.initial_copy + to_offset,
                        from->contents.initial_copy + from_offset, to->span, copy->stream.handle);
}

static void record(rc_copy *copy)
{
    if (is_on_device(&copy->to))
        note_contents(copy);
    if (!copy->begun)
        begin_scope(copy);
    end_scope(copy);
    if (is_shared(&copy->to) && !copy->from.on_host)
        rc_host_visible_add(&copy->to.holder, &copy->stream);

    /* The program takes such a call to be finished, and may change the memory at once. */
    bool involves_host =
        copy->to.on_host || copy->from.on_host || is_shared(&copy->to) || is_shared(&copy->from);
    if (!copy->transfer.synchronous || !involves_host)
        return;
    if (!digests_on_host(copy))
        rc_stream_wait(&copy->stream);
    rc_host_visible_note_wait(copy->stream.handle);
    rc_pending_digests_forward();
}

void rc_copy_record_ahead(const rc_transfer *transfer, const rc_stream *stream)
{
    rc_copy copy;
    if (!locate_ends(&copy, transfer))
        return;
    copy.stream = *stream;
    prepare(&copy);
    record(&copy);
}

void rc_copy_end(rc_copy *copy, bool succeeded)
{
    if (copy && copy->captured)
        rc_captured_copy_end(copy->captured, succeeded);
    else if (copy && succeeded)
        record(copy);
    else if (copy && copy->begun)
        rc_scope_cancel();
    free(copy);
}
