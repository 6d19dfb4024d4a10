#include "cupti/streams.h"

static const char refused[] = "GPU work whose stream the recorder could not use";

/* The program's own reference keeps it alive. */
static CUcontext primary_context(int device)
{
    CUcontext context = NULL;
    unsigned flags;
    int active = 0;
    if (RC_DRIVER_DID(cuDevicePrimaryCtxGetState, device, &flags, &active) && active &&
        RC_DRIVER_DID(cuDevicePrimaryCtxRetain, &context, device))
        (void)RC_DRIVER(cuDevicePrimaryCtxRelease_v2, device);
    return context;
}

static CUcontext context_of(CUstream handle, CUcontext current, int device)
{
    CUcontext context = NULL;
    CUdevice current_device;
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD)
        return RC_DRIVER_DID(cuStreamGetCtx, handle, &context) ? context : NULL;
    if (device < 0 || (current && RC_DRIVER_DID(cuCtxGetDevice, &current_device) && current_device == device))
        return current;
    return primary_context(device);
}

/* False if work may not be added for its own sake. Asking is harmless, even during a capture. */
static bool runs_at_once(CUstream handle, CUgraph *capture)
{
    CUstreamCaptureStatus status;
    CUgraph graph = NULL;
    if (!RC_DRIVER_DID(cuStreamGetCaptureInfo_v2, handle, &status, NULL, &graph, NULL, NULL))
        return false;
    *capture = status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : NULL;
    return status == CU_STREAM_CAPTURE_STATUS_NONE;
}

CUgraph rc_stream_capture(CUstream handle)
{
    CUgraph capture = NULL;
    runs_at_once(handle, &capture);
    return capture;
}

rc_stream rc_stream_open(CUstream handle, int device)
{
    rc_stream stream = {.handle = rc_stream_name(handle, false), .refusal = refused};
    CUcontext current;
    CUresult result = RC_DRIVER(cuCtxGetCurrent, &current);
    if (result == CUDA_ERROR_NOT_PERMITTED && rc_here.in_callback)
        stream.refusal = "GPU work outside an operator scope, with no digests from inside callbacks";
    CUcontext context = result ? NULL : context_of(stream.handle, current, device);
    if (!context || (context != current && !(stream.pushed = RC_DRIVER_DID(cuCtxPushCurrent_v2, context))))
        return stream;
    if (!runs_at_once(stream.handle, &stream.capture))
        stream.refusal = stream.capture ? "an operator that was captured into a graph" : refused;
    else if (!(stream.context = rc_context_get(context)))
        stream.refusal = "GPU work in a context where the digest kernel could not be set up";
    else
        stream.refusal = NULL;
    return stream;
}

void rc_stream_close(rc_stream *stream)
{
    CUcontext popped;
    if (stream->pushed)
        (void)RC_DRIVER(cuCtxPopCurrent_v2, &popped);
    stream->pushed = false;
}

void rc_stream_wait(const rc_stream *stream)
{
    if (!stream->context)
        return;
    CUstreamCaptureMode mode = rc_driver_relax_capture();
    (void)RC_DRIVER(cuStreamSynchronize, stream->handle);
    rc_driver_restore_capture(mode);
}
