#include "cupti/streams.h"

static const char refused[] = "GPU work whose stream the recorder could not use";

static _Atomic int captures;
static _Atomic uint64_t endings; /* of streams and contexts */

static bool is_default(CUstream handle)
{
    return handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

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

void rc_streams_forget(void)
{
    endings++;
}

static CUcontext context_of_own(CUstream handle)
{
    static _Thread_local struct {
        CUstream handle;
        CUcontext context;
        uint64_t endings;
    } last;
    if (last.handle != handle || last.endings != endings || !rc_context_if_known(last.context)) {
        last.endings = endings;
        last.handle = RC_DRIVER_DID(cuStreamGetCtx, handle, &last.context) ? handle : NULL;
    }
    return last.handle ? last.context : NULL;
}

static CUcontext context_of(CUstream handle, CUcontext current, int device)
{
    if (!is_default(handle))
        return context_of_own(handle);
    const rc_context *known = rc_context_if_known(current);
    CUdevice current_device = known ? known->device : -1;
    if (device >= 0 && current && !known)
        (void)RC_DRIVER(cuCtxGetDevice, &current_device);
    return device < 0 || current_device == device ? current : primary_context(device);
}

void rc_streams_count_capture(int change)
{
    captures += change;
}

/* Asking is harmless, even during a capture. It fails on the legacy stream if work there would break one. */
static CUresult ask(CUstream handle, bool always, CUstreamCaptureStatus *status, CUgraph *capture)
{
    CUgraph graph = NULL;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = always || captures > 0
                          ? RC_DRIVER(cuStreamGetCaptureInfo_v2, handle, status, NULL, &graph, NULL, NULL)
                          : CUDA_SUCCESS;
    *capture = !result && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : NULL;
    return result;
}

CUgraph rc_stream_capture(CUstream handle)
{
    CUstreamCaptureStatus status;
    CUgraph capture;
    ask(handle, false, &status, &capture);
    return capture;
}

bool rc_stream_is_captured(CUstream handle)
{
    CUstreamCaptureStatus status;
    CUgraph capture;
    return !ask(handle, false, &status, &capture) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Other questions about a stream may break its capture, so this one comes first. */
static bool runs_at_once(rc_stream *stream)
{
    CUstreamCaptureStatus status;
    /* Outside a callback, nothing says that CUPTI still reports the captures that begin. */
    bool always = !rc_here.in_callback && stream->handle != CU_STREAM_LEGACY;
    bool runs =
        !ask(stream->handle, always, &status, &stream->capture) && status == CU_STREAM_CAPTURE_STATUS_NONE;
    if (stream->capture)
        stream->refusal = "an operator that was captured into a graph";
    return runs;
}

rc_stream rc_stream_open(CUstream handle, int device)
{
    rc_stream stream = {.handle = rc_stream_name(handle, false), .refusal = refused};
    CUcontext current;
    CUresult result = RC_DRIVER(cuCtxGetCurrent, &current);
    if (result == CUDA_ERROR_NOT_PERMITTED && rc_here.in_callback)
        stream.refusal = "GPU work outside an operator scope, with no digests from inside callbacks";
    /* Which stream a default one is depends on the context. */
    if (result || (!is_default(stream.handle) && !runs_at_once(&stream)))
        return stream;
    CUcontext context = context_of(stream.handle, current, device);
    if (!context || (context != current && !(stream.pushed = RC_DRIVER_DID(cuCtxPushCurrent_v2, context))) ||
        (is_default(stream.handle) && !runs_at_once(&stream)))
        return stream;
    stream.context = rc_context_get(context);
    stream.refusal =
        stream.context ? NULL : "GPU work in a context where the digest kernel could not be set up";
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
