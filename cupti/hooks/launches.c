/* Kernel launches. One inside an operator's scope is listed under it. Any other is a kernel of its own. */
#include "cupti/capture.h"
#include "cupti/hooks/graphs.h"
#include "cupti/operands/arguments.h"
#include "record/guest/scope.h"
#include "trace/ring.h"

#include <stdlib.h>

typedef enum treatment {
    LISTED,
    TRACED, /* listed, and its buffers digested after it */
    RECORDED,
    CAPTURED
} treatment;

typedef struct request {
    CUfunction handle;
    rc_launch launch;
    CUstream stream;
    void **values, **extra;
    const CUlaunchConfig *configuration;
    bool cooperative;
} request;

typedef struct launch {
    treatment how;
    rc_launch launch;
    rc_function function;
    rc_stream stream;
    rc_operands operands;
    const char *unseen;
} launch;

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

static void find_operands(launch *state, const request *asked, rc_argument_scalars *scalars)
{
    /* Its buffers are written by other ranks at any moment. */
    if (strncmp(state->function.name, "nccl", strlen("nccl")) == 0) {
        state->unseen = "an NCCL kernel outside an operator scope";
    } else if (!rc_arguments_read(&state->function, asked->values, asked->extra, &state->operands, scalars)) {
        state->unseen = "a launch whose arguments could not be read";
        state->operands.incomplete = true;
    } else {
        rc_arguments_add_variables(&state->function, &state->operands);
    }
}

static void enter(rc_driver_call *call, const request *asked)
{
    CUstream stream = rc_stream_name(asked->stream, call->per_thread);
    CUgraph capture = rc_graphs_are_captured() ? rc_stream_capture(stream) : NULL;
    if (!capture && !rc_recording())
        return;
    launch *state = call->state = calloc(1, sizeof *state);
    if (!state) {
        rc_unseen_add("a launch, when memory had run out");
        return;
    }
    state->how = capture                                    ? CAPTURED
                 : !rc_scope_is_open()                      ? RECORDED
                 : traces_launches() || rc_capture_folder() ? TRACED
                                                            : LISTED;
    state->launch = asked->launch;
    state->stream.capture = capture;
    if (state->how == TRACED || state->how == RECORDED)
        state->stream = rc_stream_open(stream, -1);
    CUcontext context = state->stream.context ? state->stream.context->handle : call->context;
    state->function = rc_function_find(asked->handle, context, call->symbol, state->how != LISTED);
    if (state->how == LISTED)
        return;

    rc_argument_scalars scalars;
    scalars.count = 0;
    find_operands(state, asked, &scalars);
    if (state->how != CAPTURED)
        rc_operands_prepare(&state->operands, &state->stream);
    if (state->how == RECORDED)
        rc_operands_begin(&state->operands, &state->stream,
                          &(rc_operator){.name = state->function.name,
                                         .flags = RC_OPERATOR_LAUNCH,
                                         .scalars = scalars.list,
                                         .scalar_count = scalars.count});
    if (state->how != CAPTURED && rc_capture_folder())
        rc_launch_capture_begin(&(rc_launch_capture){
            &state->launch, &state->function, &state->operands, &state->stream, asked->values, asked->extra,
            asked->configuration, asked->cooperative, state->how == RECORDED});
    rc_stream_close(&state->stream);
}

static void finish(launch *state)
{
    rc_function *function = &state->function;
    /* The launch may have loaded the module, and its variables with it. */
    bool had_variables = function->has_variables;
    rc_function_settle(function, state->how != LISTED);
    if (!had_variables && !state->unseen && state->how != LISTED)
        rc_arguments_add_variables(function, &state->operands);
    state->launch.name = function->name;
    state->launch.symbol = function->symbol;
    state->launch.code = function->code;
    rc_scope_add_launch(&state->launch);
    if (state->how != CAPTURED && rc_capture_folder())
        rc_launch_capture_end(function);

    if (state->how == CAPTURED)
        rc_graphs_add_node(state->stream.capture, &state->launch, &state->operands);
    else if (state->how == TRACED && state->stream.context)
        rc_operands_trace(&state->operands, &state->stream, function->name);
    else if (state->how == RECORDED)
        rc_operands_end(&state->operands, &state->stream);
    if (state->how == RECORDED && (state->unseen || state->operands.incomplete))
        rc_unseen_add(state->unseen ? state->unseen : "a launch with too many buffers to follow");
}

static void exit_launch(rc_driver_call *call)
{
    launch *state = call->state;
    if (!state)
        return;
    if (call->succeeded)
        finish(state);
    else if (state->how == RECORDED)
        rc_scope_cancel();
    rc_operands_clear(&state->operands);
    free(state);
}

static void enter_plain(rc_driver_call *call)
{
    const cuLaunchKernel_params *asked = call->parameters;
    enter(call, &(request){asked->f, GEOMETRY(asked), asked->hStream, asked->kernelParams, asked->extra, NULL,
                           false});
}

static void enter_configured(rc_driver_call *call)
{
    const cuLaunchKernelEx_params *asked = call->parameters;
    if (asked->config)
        enter(call, &(request){asked->f, GEOMETRY(asked->config), asked->config->hStream, asked->kernelParams,
                               asked->extra, asked->config, false});
}

static void enter_cooperative(rc_driver_call *call)
{
    const cuLaunchCooperativeKernel_params *asked = call->parameters;
    enter(call, &(request){asked->f, GEOMETRY(asked), asked->hStream, asked->kernelParams, NULL, NULL, true});
}

/* The arguments of these were set by earlier calls, and are not followed. */
static void enter_legacy(rc_driver_call *call, CUfunction handle, int width, int height, CUstream stream)
{
    enter(call, &(request){.handle = handle, .launch.grid = {width, height, 1}, .stream = stream});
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
    enter(call, &(request){first->function, GEOMETRY(first), first->hStream, first->kernelParams, NULL, NULL,
                           true});
    if (call->state && asked->numDevices > 1)
        ((launch *)call->state)->unseen = "the other devices' parts of a launch on several";
}

const rc_hook rc_launch_hooks[] = {
    {RC_PTSZ(cuLaunchKernel), enter_plain, exit_launch, .launches = true},
    {RC_PTSZ(cuLaunchKernelEx), enter_configured, exit_launch, .launches = true},
    {RC_PTSZ(cuLaunchCooperativeKernel), enter_cooperative, exit_launch, .launches = true},
    {RC_PLAIN(cuLaunchCooperativeKernelMultiDevice), enter_multiple_devices, exit_launch, .launches = false},
    {RC_PLAIN(cuLaunch), enter_single_block, exit_launch, .launches = false},
    {RC_PLAIN(cuLaunchGrid), enter_grid, exit_launch, .launches = false},
    {RC_PLAIN(cuLaunchGridAsync), enter_grid_async, exit_launch, .launches = false},
    {0},
};
