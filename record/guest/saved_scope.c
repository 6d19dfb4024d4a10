#include "record/guest/saved_scope.h"

#include "record/guest/allocations.h"
#include "record/guest/graph_buffers.h"
#include "record/guest/graph_launch.h"
#include "record/guest/scope.h"
#include "trace/view.h"

#include <stdlib.h>

static void *copy_of(rc_saved_scope *saved, const void *data, size_t size)
{
    if (!data || !size)
        return NULL;
    void *copy = rc_bytes_reserve(&saved->blocks, sizeof copy) ? malloc(size) : NULL;
    if (copy)
        rc_bytes_put(&saved->blocks, &copy, sizeof copy);
    saved->failed |= !copy;
    return copy ? memcpy(copy, data, size) : NULL;
}

static const char *copy_text(rc_saved_scope *saved, const char *text)
{
    return text ? copy_of(saved, text, strlen(text) + 1) : NULL;
}

static const char *copy_name(rc_saved_scope *saved, const char *name)
{
    return saved->lasting ? name : copy_text(saved, name);
}

static const rc_scalar *copy_scalars(rc_saved_scope *saved, const rc_scalar *scalars, size_t count)
{
    rc_scalar *copies = copy_of(saved, scalars, count * sizeof *scalars);
    for (size_t i = 0; copies && i < count; i++)
        copies[i].name = copy_name(saved, copies[i].name);
    return copies;
}

static void keep_buffer(rc_saved_scope *saved, rc_tensor *tensor)
{
    rc_allocation allocation;
    if (!tensor->buffer && rc_allocation_find(tensor->data, &allocation)) {
        tensor->buffer = allocation.buffer;
        tensor->offset = (uintptr_t)tensor->data - allocation.address;
    }
    if (tensor->buffer && rc_bytes_reserve(&saved->buffers, sizeof tensor->buffer)) {
        rc_bytes_put_word(&saved->buffers, tensor->buffer);
        rc_graph_buffers_add(tensor->buffer, (uintptr_t)tensor->data - tensor->offset);
    }
}

/* A single number from the host goes into the graph by value. Other host memory is read whenever the device
 * gets there, so its writers have to stand for it. */
static void keep_host_tensor(rc_saved_scope *saved, rc_tensor *tensor, bool written)
{
    const uint32_t undigested = RC_TENSOR_WORKSPACE | RC_TENSOR_OPAQUE | RC_TENSOR_DEFERRED;
    if (written || tensor->rank || tensor->flags & undigested || tensor->dtype >= RC_DTYPE_COUNT)
        tensor->flags |= RC_TENSOR_DEFERRED;
    else
        tensor->data = copy_of(saved, tensor->data, rc_dtype_size(tensor->dtype));
}

static const rc_tensor *copy_tensors(rc_saved_scope *saved, const rc_tensor *tensors, size_t count,
                                     bool written)
{
    rc_tensor *copies = copy_of(saved, tensors, count * sizeof *tensors);
    for (size_t i = 0; copies && i < count; i++) {
        rc_tensor *copy = &copies[i];
        copy->reserved[0] = 0;
        copy->name = copy_name(saved, copy->name);
        copy->label = copy_name(saved, copy->label);
        copy->sizes = copy_of(saved, copy->sizes, copy->rank * sizeof *copy->sizes);
        copy->strides = copy_of(saved, copy->strides, copy->rank * sizeof *copy->strides);
        if (copy->data)
            keep_buffer(saved, copy);
        if (copy->device == RC_HOST)
            keep_host_tensor(saved, copy, written);
    }
    return copies;
}

rc_saved_scope *rc_saved_scope_new(const rc_operator *op, bool lasting)
{
    rc_saved_scope *saved = malloc(sizeof *saved);
    if (!saved)
        return NULL;
    *saved = (rc_saved_scope){.op = *op, .lasting = lasting};
    saved->op.name = copy_name(saved, op->name);
    saved->op.variant = copy_name(saved, op->variant);
    saved->op.origins = copy_name(saved, op->origins);
    saved->op.arguments = copy_text(saved, op->arguments);
    saved->op.settings = copy_text(saved, op->settings);
    saved->op.reads = copy_tensors(saved, op->reads, op->read_count, false);
    saved->op.scalars = copy_scalars(saved, op->scalars, op->scalar_count);
    return saved;
}

void rc_saved_scope_set_variant(rc_saved_scope *saved, const char *variant)
{
    saved->lasting = false;
    saved->op.variant = copy_text(saved, variant);
}

void rc_saved_scope_set_result(rc_saved_scope *saved, const rc_result *result)
{
    saved->result = (rc_result){.writes = copy_tensors(saved, result->writes, result->write_count, true),
                                .write_count = result->write_count,
                                .scalars = copy_scalars(saved, result->scalars, result->scalar_count),
                                .scalar_count = result->scalar_count};
    saved->draws = result->draw != NULL;
}

void rc_saved_scope_record(const rc_saved_scope *saved, void *stream, void (*run)(void *context),
                           void *context)
{
    rc_operator op = saved->op;
    op.stream = stream;
    if (op.kind == RC_STATE) {
        (saved->lasting ? rc_step_mark_lasting : rc_step_mark)(op.name, saved->signature, op.reads,
                                                               op.read_count, stream);
        return;
    }
    (saved->lasting ? rc_scope_begin_lasting : rc_scope_begin)(&op);
    const rc_launch *launches = (const rc_launch *)saved->launches.data;
    for (size_t i = 0; !run && i < saved->launches.size / sizeof *launches; i++)
        rc_scope_add_launch(&launches[i]);
    if (run)
        run(context);
    rc_draw draw;
    rc_result result = saved->result;
    result.draw = saved->draws && rc_graph_launch_take_draw(&draw) ? &draw : NULL;
    rc_scope_end(&result);
}

void rc_saved_scope_free(rc_saved_scope *saved)
{
    if (!saved)
        return;
    for (rc_cursor in = {.at = saved->buffers.data, .left = saved->buffers.size}; in.left;)
        rc_graph_buffers_remove(rc_cursor_word(&in));
    for (size_t i = 0; i < saved->blocks.size / sizeof(void *); i++)
        free(((void **)saved->blocks.data)[i]);
    rc_bytes_clear(&saved->launches);
    rc_bytes_clear(&saved->blocks);
    rc_bytes_clear(&saved->buffers);
    free(saved);
}
