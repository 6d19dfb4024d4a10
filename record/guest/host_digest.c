#include "record/guest/host_digest.h"

#include "trace/digest/digest.h"

#include <stdatomic.h>

enum {
    SHARED_CHUNKS = 32, /* the least that is worth waking a thread for */
    SKETCH_PARTS = 32,  /* the most that a sketch is cut into, and so the most threads that share it */
    WORKER_LIMIT = 256  /* threads that share one digest, however many the program lends */
};

static rc_workers lent;
static atomic_bool has_workers;
static _Thread_local uint64_t digested;

void rc_host_digest_count(uint64_t bytes)
{
    digested += bytes;
}

uint64_t rc_digested_bytes(void)
{
    return digested;
}

void rc_workers_set(const rc_workers *workers)
{
    has_workers = false;
    if (workers && workers->width && workers->run) {
        lent = *workers;
        has_workers = true;
    }
}

typedef struct shared_digest {
    const rc_view *view;
    uint32_t parts;
    _Atomic uint64_t sum;
} shared_digest;

static void digest_part(void *context, uint32_t part)
{
    shared_digest *job = context;
    uint64_t chunks = rc_digest_chunks(job->view);
    job->sum += rc_digest_sum(job->view, chunks * part / job->parts, chunks * (part + 1) / job->parts, NULL);
}

__attribute__((noinline)) static uint64_t digest_shared(const rc_view *view, uint64_t parts)
{
    uint64_t width = has_workers ? lent.width() : 1;
    parts = parts < width ? parts : width;
    if (parts < 2)
        return rc_digest_view(view);
    shared_digest job = {.view = view, .parts = (uint32_t)(parts < WORKER_LIMIT ? parts : WORKER_LIMIT)};
    lent.run(job.parts, digest_part, &job);
    return rc_digest_finish(job.sum, view->bytes);
}

uint64_t rc_host_digest(const rc_view *view)
{
    digested += view->bytes;
    uint64_t parts = rc_digest_chunks(view) / SHARED_CHUNKS;
    return parts > 1 ? digest_shared(view, parts) : rc_digest_view(view);
}

/* Its parts depend on the view's size alone, so that any number of threads gives the same sums. */
typedef struct shared_sketch {
    const rc_view *view;
    uint32_t parts, workers;
    _Atomic uint64_t sum;
    rc_sketch sketches[SKETCH_PARTS];
} shared_sketch;

static void sketch_parts(void *context, uint32_t worker)
{
    shared_sketch *job = context;
    uint64_t chunks = rc_digest_chunks(job->view), sum = 0;
    for (uint32_t part = job->parts * worker / job->workers; part < job->parts * (worker + 1) / job->workers;
         part++) {
        rc_sketch sketch = {0};
        sum +=
            rc_digest_sum(job->view, chunks * part / job->parts, chunks * (part + 1) / job->parts, &sketch);
        job->sketches[part] = sketch;
    }
    job->sum += sum;
}

uint64_t rc_host_digest_and_sketch(const rc_view *view, rc_sketch *sketch)
{
    digested += view->bytes;
    shared_sketch job;
    job.view = view;
    job.sum = 0;
    for (job.parts = 1; job.parts < SKETCH_PARTS && rc_digest_chunks(view) / job.parts >= 2 * SHARED_CHUNKS;)
        job.parts *= 2;
    uint32_t width = job.parts > 1 && has_workers ? lent.width() : 1;
    job.workers = width < 2 ? 1 : width < job.parts ? width : job.parts;
    if (job.workers > 1)
        lent.run(job.workers, sketch_parts, &job);
    else
        sketch_parts(&job, 0);
    *sketch = (rc_sketch){0};
    for (uint32_t part = 0; part < job.parts; part++)
        rc_sketch_join(sketch, &job.sketches[part]);
    return rc_digest_finish(job.sum, view->bytes);
}
