#include "cupti/hooks/captured_launches.h"

#include "cupti/graphs/handles.h"
#include "cupti/graphs/scopes.h"
#include "record/guest/capture.h"
#include "record/guest/graph_buffers.h"
#include "record/guest/scope.h"

#include <stdlib.h>

struct rc_captured_launch {
    rc_work work;
    rc_template *template;
    CUstream stream;
    rc_function function;
    rc_launch launch;
    rc_launch_operands found;
    size_t kept; /* how many of those buffers it keeps alive */

    /* Only under `replay`. */
    rc_bytes arguments, attributes;
};

static void record(const rc_work *work, const rc_stream *stream)
{
    const rc_captured_launch *own = (const rc_captured_launch *)work;
    rc_operands operands = {0};
    rc_operands_copy(&operands, &own->found.operands);
    rc_launch_begin_scope(own->launch.name, &own->found, &operands, stream);
    rc_scope_add_launch(&own->launch);
    rc_launch_end_scope(&own->found, &operands, stream);
    rc_operands_clear(&operands);
}

static void run(const rc_work *work, const rc_stream *stream)
{
    const rc_captured_launch *own = (const rc_captured_launch *)work;
    const uint32_t *grid = own->launch.grid, *block = own->launch.block;
    CUlaunchConfig configuration = {grid[0],
                                    grid[1],
                                    grid[2],
                                    block[0],
                                    block[1],
                                    block[2],
                                    own->launch.shared_bytes,
                                    stream->handle,
                                    (CUlaunchAttribute *)own->attributes.data,
                                    (unsigned)(own->attributes.size / sizeof(CUlaunchAttribute))};
    void **values = calloc(own->function.parameter_count + 1, sizeof *values);
    for (size_t i = 0; values && i < own->function.parameter_count; i++)
        values[i] = own->arguments.data + own->function.parameters[i].offset;
    for (size_t i = 0; i < own->kept; i++) {
        const rc_allocation *used = &rc_operands_holder(&own->found.operands, i)->allocation;
        if (used->is_located)
            rc_buffer_locate(used->buffer, (const void *)used->address, used->size, used->device);
    }
    rc_driver_call call = {.symbol = own->function.symbol, .context = own->function.context};
    rc_launch_enter(&call, &(rc_launch_request){own->function.handle, own->launch, stream->handle, values,
                                                NULL, &configuration, false});
    call.succeeded =
        values && RC_DRIVER_DID(cuLaunchKernelEx, &configuration, own->function.handle, values, NULL);
    rc_launch_exit(&call);
    free(values);
}

static void free_work(rc_work *work)
{
    rc_captured_launch *gone = (rc_captured_launch *)work;
    for (size_t i = 0; i < gone->kept; i++)
        rc_graph_buffers_remove(rc_operands_holder(&gone->found.operands, i)->allocation.buffer);
    rc_operands_clear(&gone->found.operands);
    rc_bytes_clear(&gone->arguments);
    rc_bytes_clear(&gone->attributes);
    free(gone);
}

static const rc_work_kind kind = {.record = record, .run = run, .free = free_work};

/* False if it cannot be launched again. */
static bool keep_request(rc_captured_launch *own, const rc_launch_request *asked)
{
    static const uint8_t zero;
    for (size_t i = 0; i < own->function.parameter_count; i++) {
        const rc_parameter *parameter = &own->function.parameters[i];
        rc_cursor given = rc_arguments_bytes(&own->function, asked->values, asked->extra, i);
        while (own->arguments.size < parameter->offset + parameter->size && !own->arguments.failed)
            rc_bytes_put(&own->arguments, &zero, 1);
        if (given.left && own->arguments.data && !own->arguments.failed)
            memcpy(own->arguments.data + parameter->offset, given.at, given.left);
    }
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    rc_bytes_put(&own->attributes, &cooperative, asked->cooperative ? sizeof cooperative : 0);
    for (unsigned i = 0; asked->configuration && i < asked->configuration->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &asked->configuration->attrs[i];
        if (attribute->id == cooperative.id || attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            rc_bytes_put(&own->attributes, attribute, sizeof *attribute);
    }
    return own->function.has_layout && !own->found.unseen && !own->arguments.failed &&
           !own->attributes.failed;
}

rc_captured_launch *rc_captured_launch_begin(const rc_driver_call *call, const rc_launch_request *asked,
                                             CUstream stream, CUgraph capture)
{
    rc_template *template = rc_graphs_template_of(capture);
    rc_captured_launch *own = template ? calloc(1, sizeof *own) : NULL;
    if (!own)
        return NULL;
    own->work.kind = &kind;
    own->template = template;
    own->stream = stream;
    own->launch = asked->launch;
    own->function = rc_function_find(asked->handle, call->context, call->symbol, true);
    rc_launch_find_operands(&own->function, asked, &own->found);
    if (rc_capture_awaits(NULL) && !keep_request(own, asked))
        template->can_run = false;
    if (!rc_captured_scope_is_open(template))
        rc_template_add_slot_for(template, stream, &own->found.operands, &own->work, false);
    return own;
}

void rc_captured_launch_end(rc_captured_launch *captured, bool succeeded)
{
    if (captured && !succeeded)
        free_work(&captured->work);
    if (!captured || !succeeded)
        return;
    const rc_operands *operands = &captured->found.operands;
    rc_launch_settle(&captured->function, &captured->launch, &captured->found);
    captured->work.name = captured->launch.name;
    rc_template_add_node(captured->template, &captured->launch, operands);
    for (; captured->kept < rc_operands_count(operands); captured->kept++) {
        const rc_allocation *used = &rc_operands_holder(operands, captured->kept)->allocation;
        rc_graph_buffers_add(used->buffer, used->address);
    }
    if (rc_captured_scope_is_open(captured->template)) {
        rc_scope_add_launch(&captured->launch);
        rc_captured_scope_add_work(&captured->work);
    } else {
        rc_template_add_slot_for(captured->template, captured->stream, operands, &captured->work, true);
        rc_template_add_work(captured->template, &captured->work, false);
    }
}
