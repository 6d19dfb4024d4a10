#include "cupti/hooks/device_clock.h"

#include "cupti/digest/digest.h"
#include "cupti/streams.h"
#include "record/guest/scope.h"

/* Of the latest stamp. */
static _Atomic uint32_t last_device;
static _Atomic(CUstream) last_stream;

static _Thread_local uint64_t stall_ticket;

static bool launch(const rc_stream *stream, uint64_t ticket)
{
    rc_context *context = stream->context;
    rc_reservation place;
    if (!rc_digest_reserve(context, context->tickets, ticket, 1, 0, &place))
        return false;
    CUdeviceptr result = context->arena + place.position * sizeof(uint64_t);
    if (RC_DRIVER_DID(cuLaunchKernel, context->stamp_kernel, 1, 1, 1, 1, 1, 1, 0, stream->handle,
                      (void *[]){&result}, NULL))
        return true;
    rc_pending_digests_shorten(context->tickets, &place, 0);
    return false;
}

bool rc_device_clock_read(uint32_t device, void *stream, uint64_t ticket)
{
    int ordinal = (int)device - RC_CUDA(0);
    rc_stream opened = rc_stream_open(stream, ordinal);
    bool launched = !opened.refusal && opened.context->device == ordinal && launch(&opened, ticket);
    rc_stream_close(&opened);
    if (launched) {
        last_device = device;
        last_stream = opened.handle;
    }
    return launched;
}

static CUstream waiting_stream(const rc_driver_call *call)
{
    return rc_stream_name(((const cuStreamWaitEvent_params *)call->parameters)->hStream, call->per_thread);
}

/* This is how the stream that computes waits for a collective. Inside a kernel, its own stamps cover it. */
static void enter_wait(rc_driver_call *call)
{
    bool counts = rc_recording() && !rc_scope_is_open() && waiting_stream(call) == last_stream;
    stall_ticket = counts ? rc_timer_stamp(last_device, waiting_stream(call)) : 0;
}

static void exit_wait(rc_driver_call *call)
{
    if (stall_ticket)
        rc_timer_add_stall(stall_ticket, rc_timer_stamp(last_device, waiting_stream(call)));
}

const rc_hook rc_device_clock_hooks[] = {
    {RC_PTSZ(cuStreamWaitEvent), .enter = enter_wait, .exit = exit_wait},
    {0},
};
