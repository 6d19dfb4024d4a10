#include "cupti/hooks/captured_copies.h"

#include "cupti/graphs/handles.h"
#include "cupti/graphs/scopes.h"

#include <stdlib.h>

struct rc_captured_copy {
    rc_work work;
    rc_template *template;
    rc_transfer transfer;
};

static void record(const rc_work *work, const rc_stream *stream)
{
    rc_copy_record_ahead(&((const rc_captured_copy *)work)->transfer, stream);
}

static bool issue_fill(const rc_transfer *fill)
{
    CUdeviceptr to = fill->to.address;
    size_t pitch = fill->height > 1 ? fill->to.pitch : fill->width, count = fill->width / fill->value_bytes;
    if (fill->value_bytes == 1)
        return RC_DRIVER_DID(cuMemsetD2D8Async, to, pitch, fill->value, count, fill->height, fill->stream);
    if (fill->value_bytes == 2)
        return RC_DRIVER_DID(cuMemsetD2D16Async, to, pitch, fill->value, count, fill->height, fill->stream);
    return RC_DRIVER_DID(cuMemsetD2D32Async, to, pitch, fill->value, count, fill->height, fill->stream);
}

static bool issue_copy(const rc_transfer *copy)
{
    size_t from_pitch = copy->from.pitch ? copy->from.pitch : copy->width;
    size_t to_pitch = copy->to.pitch ? copy->to.pitch : copy->width;
    CUDA_MEMCPY3D volume = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                            .srcDevice = copy->from.address,
                            .srcPitch = from_pitch,
                            .srcHeight = copy->depth > 1 ? copy->from.slice / from_pitch : copy->height,
                            .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                            .dstDevice = copy->to.address,
                            .dstPitch = to_pitch,
                            .dstHeight = copy->depth > 1 ? copy->to.slice / to_pitch : copy->height,
                            .WidthInBytes = copy->width,
                            .Height = copy->height,
                            .Depth = copy->depth};
    return RC_DRIVER_DID(cuMemcpy3DAsync_v2, &volume, copy->stream);
}

static void run(const rc_work *work, const rc_stream *stream)
{
    rc_transfer transfer = ((const rc_captured_copy *)work)->transfer;
    transfer.stream = stream->handle;
    rc_copy *copy = rc_copy_begin(&transfer, true);
    rc_copy_end(copy, transfer.from.kind == RC_SIDE_NONE ? issue_fill(&transfer) : issue_copy(&transfer));
}

static void free_work(rc_work *work)
{
    free(work);
}

static const rc_work_kind kind = {.record = record, .run = run, .free = free_work};

static void add_slot(rc_captured_copy *own, const rc_copy_side *side, bool after)
{
    rc_operands operands = {0};
    rc_operands_add(&operands, &(rc_pointer){.address = side->address});
    if (side->kind != RC_SIDE_NONE && !rc_captured_scope_is_open(own->template))
        rc_template_add_slot_for(own->template, own->transfer.stream, &operands, &own->work, after);
    rc_operands_clear(&operands);
}

rc_captured_copy *rc_captured_copy_begin(const rc_transfer *transfer, CUgraph capture)
{
    rc_template *template = rc_graphs_template_of(capture);
    rc_captured_copy *own = template ? malloc(sizeof *own) : NULL;
    if (!own)
        return NULL;
    *own = (rc_captured_copy){{.kind = &kind}, template, *transfer};
    if (transfer->to.kind == RC_SIDE_ARRAY || transfer->from.kind == RC_SIDE_ARRAY)
        template->can_run = false;
    add_slot(own, &transfer->from, false);
    return own;
}

/* For the graph as a whole, the host's end is an operand too: if it is pinned, what the graph leaves there
 * counts as read back. */
static void add_node(const rc_captured_copy *own)
{
    rc_operands operands = {0};
    rc_operands_add(&operands, &(rc_pointer){"source", own->transfer.from.address, false});
    if (!rc_operands_add(&operands, &(rc_pointer){"destination", own->transfer.to.address, false}))
        operands.incomplete = true;
    rc_template_add_node(own->template, NULL, &operands);
    rc_operands_clear(&operands);
}

void rc_captured_copy_end(rc_captured_copy *captured, bool succeeded)
{
    if (!succeeded) {
        free(captured);
        return;
    }
    add_node(captured);
    add_slot(captured, &captured->transfer.to, true);
    if (rc_captured_scope_is_open(captured->template)) {
        rc_buffers_note_operand(captured->transfer.to.address, UINT64_MAX);
        rc_captured_scope_add_work(&captured->work);
    } else {
        rc_template_add_work(captured->template, &captured->work, false);
    }
}
