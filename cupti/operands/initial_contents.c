#include "cupti/operands/initial_contents.h"

#include "trace/bytes.h"

#define BUDGET (4 * RC_SHADOW_LIMIT)
#define SMALLEST 4096

/* Libraries choose their algorithms by how much memory is free, so a nearly full device is left alone. */
#define SPARE (4 * BUDGET)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_bytes idle; /* shadows */
static _Atomic uint64_t allocated;

static bool take_idle(rc_shadow *wanted)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    rc_shadow *shadows = (rc_shadow *)idle.data;
    for (size_t i = idle.size / sizeof *shadows; i-- && !found;) {
        const rc_shadow *each = &shadows[i];
        found = each->context == wanted->context && each->capacity == wanted->capacity &&
                ((each->stream == wanted->stream && each->stream != CU_STREAM_PER_THREAD) ||
                 !rc_tickets_are_pending(each->context->tickets, 1, each->last_job));
        if (found)
            wanted->address = each->address;
        else if (each->context->dead)
            allocated -= each->capacity;
        else
            continue;
        idle.size -= sizeof *shadows;
        shadows[i] = shadows[idle.size / sizeof *shadows];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

rc_shadow rc_shadow_take(const rc_stream *stream, uint64_t size)
{
    rc_shadow shadow = {.capacity = SMALLEST, .context = stream->context, .stream = stream->handle};
    if (size > RC_SHADOW_LIMIT || !stream->context)
        return shadow;
    while (shadow.capacity < size)
        shadow.capacity *= 2;
    if (take_idle(&shadow) || allocated + shadow.capacity > BUDGET)
        return shadow;

    size_t free_bytes, total;
    CUstreamCaptureMode mode = rc_driver_relax_capture();
    if (RC_DRIVER_DID(cuMemGetInfo_v2, &free_bytes, &total) && free_bytes >= SPARE &&
        RC_DRIVER_DID(cuMemAlloc_v2, &shadow.address, shadow.capacity))
        allocated += shadow.capacity;
    else
        shadow.address = 0;
    rc_driver_restore_capture(mode);
    return shadow;
}

void rc_shadow_give_back(rc_shadow *shadow)
{
    if (!shadow->address)
        return;
    shadow->last_job = rc_tickets_last_job();
    pthread_mutex_lock(&lock);
    rc_bytes_put(&idle, shadow, sizeof *shadow);
    pthread_mutex_unlock(&lock);
    shadow->address = 0;
}
