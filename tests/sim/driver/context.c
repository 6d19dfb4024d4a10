/* Contexts, and each thread's stack of them. */
#include "driver.h"

static _Thread_local CUcontext stack[64];
static _Thread_local size_t depth;
static CUcontext primaries[SIM_MOST_DEVICES];

CUcontext sim_context_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static CUresult check_alive(CUcontext context)
{
    SIM_REQUIRE(context, INVALID_CONTEXT);
    return sim_object_exists(SIM_CONTEXT, context) && context->id ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult sim_context_check(CUcontext context)
{
    SIM_TRY(check_alive(context));
    return context->sticky_error;
}

static void begin(CUcontext context)
{
    static uint32_t last_id;
    context->id = ++last_id;
    context->legacy = sim_stream_create(context, 0);
    sim_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context, NULL, NULL);
}

void sim_context_end(CUcontext context)
{
    if (!context->id)
        return;
    sim_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context, NULL, NULL);
    if (sim_switch("SIM_DROP_WORK", 0))
        context->sticky_error = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    sim_queue_drain(context);
    SIM_EACH(CUmodule, module, SIM_MODULE)
    {
        if (module->context == context)
            sim_module_unload(module);
    }
    SIM_EACH(CUstream, stream, SIM_STREAM)
    {
        if (stream->context == context)
            sim_stream_destroy(stream);
    }
    sim_events_destroy(context);
    sim_regions_destroy(context, NULL);
    *context = (struct CUctx_st){
        .device = context->device, .primary = context->primary, .retains = context->retains};
}

static CUresult find_primary(int device, CUcontext *context)
{
    SIM_TRY(sim_device_check(device));
    if (!primaries[device]) {
        primaries[device] = sim_object_create(SIM_CONTEXT, sizeof **context);
        *primaries[device] = (struct CUctx_st){.device = device, .primary = true};
    }
    *context = primaries[device];
    return CUDA_SUCCESS;
}

SIM_API(cuDevicePrimaryCtxRetain, SIM_PLAIN)
{
    CUcontext context;
    SIM_TRY(find_primary(call->dev, &context));
    context->retains++;
    if (!context->id)
        begin(context);
    return SIM_ANSWER(call->pctx, context);
}

SIM_API(cuDevicePrimaryCtxRelease_v2, SIM_PLAIN)
{
    CUcontext context;
    SIM_TRY(find_primary(call->dev, &context));
    SIM_REQUIRE(context->retains > 0, INVALID_CONTEXT);
    if (--context->retains == 0)
        sim_context_end(context);
    return CUDA_SUCCESS;
}

SIM_API(cuDevicePrimaryCtxReset_v2, SIM_PLAIN)
{
    CUcontext context;
    SIM_TRY(find_primary(call->dev, &context));
    sim_context_end(context);
    return CUDA_SUCCESS;
}

SIM_API(cuDevicePrimaryCtxGetState, SIM_PLAIN)
{
    CUcontext context;
    SIM_TRY(find_primary(call->dev, &context));
    SIM_TRY(SIM_ANSWER(call->flags, context->flags));
    return SIM_ANSWER(call->active, context->id != 0);
}

SIM_API(cuDevicePrimaryCtxSetFlags_v2, SIM_PLAIN)
{
    CUcontext context;
    SIM_TRY(find_primary(call->dev, &context));
    context->flags = call->flags;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    SIM_REQUIRE(sim_object_exists(SIM_CONTEXT, context), INVALID_CONTEXT);
    if (depth == SIM_COUNT(stack))
        sim_fail("%zu contexts are pushed on one thread; is a pop missing?", depth);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

static CUresult create(CUcontext *result, unsigned flags, int device)
{
    SIM_TRY(sim_device_check(device));
    SIM_TRY(SIM_ANSWER(result, sim_object_create(SIM_CONTEXT, sizeof **result)));
    **result = (struct CUctx_st){.device = device, .flags = flags};
    begin(*result);
    return push(*result);
}

SIM_API(cuCtxCreate_v2, SIM_PLAIN)
{
    return create(call->pctx, call->flags, call->dev);
}

SIM_API(cuCtxCreate_v4, SIM_PLAIN)
{
    return create(call->pctx, call->flags, call->dev);
}

SIM_API(cuCtxDestroy_v2, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_CONTEXT, call->ctx) && !call->ctx->primary, INVALID_CONTEXT);
    sim_context_end(call->ctx);
    sim_object_destroy(SIM_CONTEXT, call->ctx);
    depth -= sim_context_current() == call->ctx;
    return CUDA_SUCCESS;
}

SIM_API(cuCtxPushCurrent_v2, SIM_PLAIN)
{
    return push(call->ctx);
}

SIM_API(cuCtxPopCurrent_v2, SIM_PLAIN)
{
    SIM_REQUIRE(depth, INVALID_CONTEXT);
    depth--;
    if (call->pctx)
        *call->pctx = stack[depth];
    return CUDA_SUCCESS;
}

SIM_API(cuCtxSetCurrent, SIM_PLAIN)
{
    SIM_REQUIRE(!call->ctx || sim_object_exists(SIM_CONTEXT, call->ctx), INVALID_CONTEXT);
    depth -= depth > 0;
    return call->ctx ? push(call->ctx) : CUDA_SUCCESS;
}

SIM_API(cuCtxGetCurrent, SIM_PLAIN)
{
    return SIM_ANSWER(call->pctx, sim_context_current());
}

SIM_API(cuCtxGetDevice_v2, SIM_PLAIN)
{
    CUcontext context = call->ctx ? call->ctx : sim_context_current();
    SIM_TRY(check_alive(context));
    return SIM_ANSWER(call->device, context->device);
}

SIM_API(cuCtxGetDevice, SIM_PLAIN)
{
    return sim_cuCtxGetDevice_v2(&(cuCtxGetDevice_v2_params){call->device, NULL});
}

SIM_API(cuCtxGetId, SIM_PLAIN)
{
    CUcontext context = call->ctx ? call->ctx : sim_context_current();
    SIM_TRY(check_alive(context));
    return SIM_ANSWER(call->ctxId, context->id);
}

SIM_API(cuCtxGetStreamPriorityRange, SIM_IN_CONTEXT)
{
    if (call->leastPriority)
        *call->leastPriority = 0;
    if (call->greatestPriority)
        *call->greatestPriority = -5;
    return CUDA_SUCCESS;
}

SIM_API(cuCtxSetLimit, SIM_IN_CONTEXT)
{
    return CUDA_SUCCESS;
}

SIM_API(cuCtxSynchronize_v2, SIM_SYNCHRONISES)
{
    CUcontext context = call->ctx ? call->ctx : sim_context_current();
    SIM_TRY(sim_context_check(context));
    SIM_TRY(sim_capture_check_context(context));
    sim_queue_drain(context);
    return context->sticky_error;
}

SIM_API(cuCtxSynchronize, SIM_SYNCHRONISES)
{
    return sim_cuCtxSynchronize_v2(&(cuCtxSynchronize_v2_params){NULL});
}

static CUresult set_peer(CUcontext peer, bool enabled)
{
    CUcontext context = sim_context_current();
    SIM_TRY(check_alive(peer));
    SIM_REQUIRE(peer->device != context->device, INVALID_DEVICE);
    if ((context->peers >> peer->device & 1) == enabled)
        return enabled ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    context->peers ^= 1U << peer->device;
    return CUDA_SUCCESS;
}

SIM_API(cuCtxEnablePeerAccess, SIM_IN_CONTEXT)
{
    return set_peer(call->peerContext, true);
}

SIM_API(cuCtxDisablePeerAccess, SIM_IN_CONTEXT)
{
    return set_peer(call->peerContext, false);
}
