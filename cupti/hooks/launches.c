/* Kernel launches. One inside an operator's scope is listed under it. Any other is a kernel of its own. */
#include "cupti/hooks/launches.h"

#include "cupti/capture.h"
#include "cupti/hooks/captured_launches.h"
#include "record/guest/scope.h"
#include "trace/ring.h"

#include <stdlib.h>

typedef enum treatment {
    LISTED,
    TRACED, /* listed, and its buffers digested after it */
    RECORDED,
    CAPTURED
} treatment;

typedef struct under_way {
    treatment how;
    rc_launch launch;
    rc_function function;
    rc_stream stream;
    rc_launch_operands found;
    rc_captured_launch *captured;
} under_way;

#define GEOMETRY(from)                                                                                       \
    {                                                                                                        \
        .grid = {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                                      \
        .block = {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                                  \
        .shared_bytes = (from)->sharedMemBytes                                                               \
    }

static bool traces_launches(void)
{
    static _Atomic int answer = -1;
    if (answer < 0) {
        const char *level = getenv(RC_RING_LEVEL_VARIABLE);
        answer = level && strcmp(level, "launch") == 0;
    }
    return answer;
}

void rc_launch_find_operands(const rc_function *function, const rc_launch_request *asked,
                             rc_launch_operands *found)
{
    /* Its buffers are written by other ranks at any moment. */
    if (rc_function_is_collective(function)) {
        found->unseen = RC_UNSEEN_COLLECTIVE;
    } else if (!rc_arguments_read(function, asked->values, asked->extra, &found->operands, &found->scalars)) {
        found->unseen = "a launch whose arguments could not be read";
        found->operands.incomplete = true;
    } else {
        rc_arguments_add_variables(function, &found->operands);
    }
}

void rc_launch_settle(rc_function *function, rc_launch *launch, rc_launch_operands *found)
{
    /* The launch may have loaded the module, and its variables with it. */
    bool had_variables = function->has_variables;
    rc_function_settle(function, found != NULL);
    if (!had_variables && found && !found->unseen)
        rc_arguments_add_variables(function, &found->operands);
    launch->name = function->name;
    launch->symbol = function->symbol;
    launch->code = function->code;
}

void rc_launch_begin_scope(const char *name, const rc_launch_operands *found, rc_operands *operands,
                           const rc_stream *stream)
{
    rc_operands_prepare(operands, stream);
    rc_operands_begin(operands, stream,
                      &(rc_operator){.name = name,
                                     .flags = RC_OPERATOR_LAUNCH,
                                     .scalars = found->scalars.list,
                                     .scalar_count = found->scalars.count});
}

void rc_launch_end_scope(const rc_launch_operands *found, rc_operands *operands, const rc_stream *stream)
{
    rc_operands_end(operands, stream);
    if (found->unseen || operands->incomplete)
        rc_unseen_add(found->unseen ? found->unseen : "a launch with too many buffers to follow");
    if (found->scalars.has_more)
        rc_unseen_add("the last arguments of a launch that has very many");
}

void rc_launch_enter(rc_driver_call *call, const rc_launch_request *asked)
{
    CUstream stream = rc_stream_name(asked->stream, call->per_thread);
    CUgraph capture = rc_stream_capture(stream);
    if (!capture && !rc_recording())
        return;
    under_way *state = call->state = calloc(1, sizeof *state);
    if (!state) {
        rc_unseen_add("a launch, when memory had run out");
        return;
    }
    state->how = capture                                    ? CAPTURED
                 : !rc_scope_is_open()                      ? RECORDED
                 : traces_launches() || rc_capture_folder() ? TRACED
                                                            : LISTED;
    if (state->how == CAPTURED) {
        state->captured = rc_captured_launch_begin(call, asked, stream, capture);
        return;
    }
    state->launch = asked->launch;
    if (state->how != LISTED)
        state->stream = rc_stream_open(stream, -1);
    CUcontext context = state->stream.context ? state->stream.context->handle : call->context;
    state->function = rc_function_find(asked->handle, context, call->symbol, state->how != LISTED);
    if (state->how == LISTED)
        return;

    rc_operands *operands = &state->found.operands;
    rc_launch_find_operands(&state->function, asked, &state->found);
    if (state->how == RECORDED)
        rc_launch_begin_scope(state->function.name, &state->found, operands, &state->stream);
    else
        rc_operands_prepare(operands, &state->stream);
    if (rc_capture_folder())
        rc_launch_capture_begin(&(rc_launch_capture){
            &state->launch, &state->function, operands, &state->stream, asked->values, asked->extra,
            asked->configuration, asked->cooperative, state->how == RECORDED});
    rc_stream_close(&state->stream);
}

static void finish(under_way *state)
{
    rc_launch_settle(&state->function, &state->launch, state->how == LISTED ? NULL : &state->found);
    rc_scope_add_launch(&state->launch);
    if (rc_capture_folder())
        rc_launch_capture_end(&state->function);
    if (state->how == TRACED && state->stream.context)
        rc_operands_trace(&state->found.operands, &state->stream, state->function.name);
    else if (state->how == RECORDED)
        rc_launch_end_scope(&state->found, &state->found.operands, &state->stream);
}

void rc_launch_exit(rc_driver_call *call)
{
    under_way *state = call->state;
    if (!state)
        return;
    if (state->how == CAPTURED)
        rc_captured_launch_end(state->captured, call->succeeded);
    else if (call->succeeded)
        finish(state);
    else if (state->how == RECORDED)
        rc_scope_cancel();
    rc_operands_clear(&state->found.operands);
    free(state);
}

static void enter_plain(rc_driver_call *call)
{
    const cuLaunchKernel_params *asked = call->parameters;
    rc_launch_enter(call, &(rc_launch_request){asked->f, GEOMETRY(asked), asked->hStream, asked->kernelParams,
                                               asked->extra, NULL, false});
}

static void enter_configured(rc_driver_call *call)
{
    const cuLaunchKernelEx_params *asked = call->parameters;
    if (asked->config)
        rc_launch_enter(call, &(rc_launch_request){asked->f, GEOMETRY(asked->config), asked->config->hStream,
                                                   asked->kernelParams, asked->extra, asked->config, false});
}

static void enter_cooperative(rc_driver_call *call)
{
    const cuLaunchCooperativeKernel_params *asked = call->parameters;
    rc_launch_enter(call, &(rc_launch_request){asked->f, GEOMETRY(asked), asked->hStream, asked->kernelParams,
                                               NULL, NULL, true});
}

/* The arguments of these were set by earlier calls, and are not followed. */
static void enter_legacy(rc_driver_call *call, CUfunction handle, int width, int height, CUstream stream)
{
    rc_launch_enter(
        call, &(rc_launch_request){.handle = handle, .launch.grid = {width, height, 1}, .stream = stream});
}

static void enter_single_block(rc_driver_call *call)
{
    enter_legacy(call, ((const cuLaunch_params *)call->parameters)->f, 1, 1, NULL);
}

static void enter_grid(rc_driver_call *call)
{
    const cuLaunchGrid_params *asked = call->parameters;
    enter_legacy(call, asked->f, asked->grid_width, asked->grid_height, NULL);
}

static void enter_grid_async(rc_driver_call *call)
{
    const cuLaunchGridAsync_params *asked = call->parameters;
    enter_legacy(call, asked->f, asked->grid_width, asked->grid_height, asked->hStream);
}

/* Its kernels wait for each other and use each other's memory. The first stands for them all. */
static void enter_multiple_devices(rc_driver_call *call)
{
    const cuLaunchCooperativeKernelMultiDevice_params *asked = call->parameters;
    const CUDA_LAUNCH_PARAMS *first = asked->launchParamsList;
    if (!first || !asked->numDevices)
        return;
    rc_launch_enter(call, &(rc_launch_request){first->function, GEOMETRY(first), first->hStream,
                                               first->kernelParams, NULL, NULL, true});
    if (call->state && asked->numDevices > 1)
        ((under_way *)call->state)->found.unseen = "the other devices' parts of a launch on several";
}

const rc_hook rc_launch_hooks[] = {
    {RC_PTSZ(cuLaunchKernel), enter_plain, rc_launch_exit, .launches = true},
    {RC_PTSZ(cuLaunchKernelEx), enter_configured, rc_launch_exit, .launches = true},
    {RC_PTSZ(cuLaunchCooperativeKernel), enter_cooperative, rc_launch_exit, .launches = true},
    {RC_PLAIN(cuLaunchCooperativeKernelMultiDevice), enter_multiple_devices, rc_launch_exit,
     .launches = false},
    {RC_PLAIN(cuLaunch), enter_single_block, rc_launch_exit, .launches = false},
    {RC_PLAIN(cuLaunchGrid), enter_grid, rc_launch_exit, .launches = false},
    {RC_PLAIN(cuLaunchGridAsync), enter_grid_async, rc_launch_exit, .launches = false},
    {0},
};
