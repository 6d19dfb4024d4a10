#include "cupti/digest/scratch.h"

#include "cupti/digest/job.h"
#include "trace/bytes.h"
#include "trace/hash.h"

/* It lasts as long as its context. */
typedef struct scratch_area {
    CUdeviceptr address;
    const rc_context *context;
    unsigned long long stream;    /* an id, since a handle may be used again while its work still runs */
    uint64_t first_job, last_job; /* all of that stream's that were given the area lie between these */
} scratch_area;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_bytes areas;

static CUdeviceptr take_known(const rc_context *context, unsigned long long stream, uint64_t job)
{
    scratch_area *all = (scratch_area *)areas.data;
    size_t count = areas.size / sizeof *all;
    for (size_t i = 0; i < count; i++) {
        if (all[i].context == context && all[i].stream == stream) {
            all[i].first_job = job < all[i].first_job ? job : all[i].first_job;
            all[i].last_job = job > all[i].last_job ? job : all[i].last_job;
            return all[i].address;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (all[i].context == context &&
            !rc_pending_digests_are_pending(context->tickets, all[i].first_job, all[i].last_job)) {
            all[i] = (scratch_area){all[i].address, context, stream, job, job};
            return all[i].address;
        }
    }
    return 0;
}

CUdeviceptr rc_scratch_take(const rc_stream *stream, uint64_t job)
{
    scratch_area area = {.context = stream->context, .first_job = job, .last_job = job};
    if (!RC_DRIVER_DID(cuStreamGetId, stream->handle, &area.stream))
        return 0;
    area.stream = rc_hash_mix(area.stream, stream->branch);
    pthread_mutex_lock(&lock);
    area.address = take_known(area.context, area.stream, job);
    pthread_mutex_unlock(&lock);
    if (area.address)
        return area.address;

    CUstreamCaptureMode mode = rc_driver_relax_capture();
    bool made = RC_DRIVER_DID(cuMemAlloc_v2, &area.address, RC_JOB_SCRATCH_WORDS * sizeof(uint64_t));
    rc_driver_restore_capture(mode);
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!made && !atomic_flag_test_and_set(&warned))
        rc_driver_warn("GPU %d has no memory left for --measure, so some results get no sketch. Leave a few "
                       "megabytes free",
                       stream->context->device);
    if (!made)
        return 0;
    pthread_mutex_lock(&lock);
    rc_bytes_put(&areas, &area, sizeof area);
    pthread_mutex_unlock(&lock);
    return area.address;
}
