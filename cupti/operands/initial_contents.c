#include "cupti/operands/initial_contents.h"

#include "trace/bytes.h"

#define BUDGET (4 * RC_INITIAL_COPY_LIMIT) /* the device memory that all copies may take from the program */
#define SMALLEST 4096 /* capacities are powers of two from here, so that copies can be reused */

/* Libraries choose their algorithms by how much memory is free, so a nearly full device is left alone. */
#define SPARE (4 * BUDGET)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_bytes idle; /* initial copies */
static _Atomic uint64_t allocated;

static bool take_idle(rc_initial_copy *wanted, bool in_order)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    rc_initial_copy *initial_copies = (rc_initial_copy *)idle.data;
    for (size_t i = idle.size / sizeof *initial_copies; i-- && !found;) {
        const rc_initial_copy *each = &initial_copies[i];
        found = each->context == wanted->context && each->capacity == wanted->capacity &&
                ((in_order && each->stream == wanted->stream && each->stream != CU_STREAM_PER_THREAD) ||
                 !rc_pending_digests_are_pending(each->context->tickets, 1, each->last_job));
        if (found)
            wanted->address = each->address;
        else if (each->context->dead)
            allocated -= each->capacity;
        else
            continue;
        idle.size -= sizeof *initial_copies;
        initial_copies[i] = initial_copies[idle.size / sizeof *initial_copies];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

rc_initial_copy rc_initial_copy_take(const rc_stream *stream, uint64_t size)
{
    rc_initial_copy initial_copy = {
        .capacity = SMALLEST, .context = stream->context, .stream = stream->handle};
    if (size > RC_INITIAL_COPY_LIMIT || !stream->context)
        return initial_copy;
    while (initial_copy.capacity < size)
        initial_copy.capacity *= 2;
    if (take_idle(&initial_copy, !stream->is_ahead) || allocated + initial_copy.capacity > BUDGET)
        return initial_copy;

    size_t free_bytes, total;
    CUstreamCaptureMode mode = rc_driver_relax_capture();
    if (RC_DRIVER_DID(cuMemGetInfo_v2, &free_bytes, &total) && free_bytes >= SPARE &&
        RC_DRIVER_DID(cuMemAlloc_v2, &initial_copy.address, initial_copy.capacity))
        allocated += initial_copy.capacity;
    else
        initial_copy.address = 0;
    rc_driver_restore_capture(mode);
    return initial_copy;
}

void rc_initial_copy_give_back(rc_initial_copy *initial_copy)
{
    if (!initial_copy->address)
        return;
    initial_copy->last_job = rc_pending_digests_last_job();
    pthread_mutex_lock(&lock);
    rc_bytes_put(&idle, initial_copy, sizeof *initial_copy);
    pthread_mutex_unlock(&lock);
    initial_copy->address = 0;
}
