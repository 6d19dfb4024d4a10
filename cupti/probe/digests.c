/* The recorder's own digest kernel, against the processor's digest. */
#include "base/memory.h"
#include "cupti/contexts.h"
#include "cupti/probe/probe.h"
#include "cupti/probe/results.h"
#include "cupti/probe/views.h"
#include "trace/digest/digest.h"

#include <inttypes.h>

enum {
    ROUNDS = 12
};

static void compare(rc_view *views, size_t count, const uint8_t *pool, CUdeviceptr copy)
{
    uint64_t expected[RC_MOST_VIEWS];
    for (size_t i = 0; i < count; i++) {
        expected[i] = rc_digest_view(&views[i]);
        views[i].data = (const uint8_t *)(copy + (uint64_t)(views[i].data - pool));
    }
    rc_probe_launch(views, count, NULL, 0);
    rc_probe_wait();
    for (size_t i = 0; i < count; i++)
        if (rc_probe_result_of(i).digest != expected[i])
            rc_probe_fail(
                "it differs for %" PRIu64 " bytes of rank %u at offset %" PRIu64 ", with seed %" PRIu64,
                views[i].bytes, views[i].rank, (uint64_t)((uintptr_t)views[i].data - copy), rc_probe_seed);
}

static void probe_digest(void)
{
    static const rc_dtype drawn[] = {RC_BYTES, RC_FLOAT16, RC_FLOAT32, RC_FLOAT32, RC_INT64, RC_COMPLEX128};
    static uint8_t pool[RC_POOL_BYTES];
    rc_view views[RC_MOST_VIEWS];
    CUdeviceptr copy;
    CUcontext current;
    size_t total = 0;
    for (size_t i = 0; i < RC_POOL_BYTES; i++)
        pool[i] = (uint8_t)rc_probe_below(256);
    RC_MUST(cuMemAlloc, &copy, RC_POOL_BYTES);
    RC_MUST(cuMemcpyHtoD, copy, pool, RC_POOL_BYTES);
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = round % 3 ? 1 + rc_probe_below(4) : RC_MOST_VIEWS;
        for (size_t i = 0; i < count; i++)
            views[i] = rc_probe_random_view(pool, drawn[rc_probe_below(RC_COUNT(drawn))]);
        compare(views, count, pool, copy);
        total += count;
    }

    static const rc_dtype types[] = {RC_BYTES,   RC_FLOAT16, RC_FLOAT16,   RC_FLOAT32,
                                     RC_FLOAT32, RC_INT64,   RC_COMPLEX128};
    for (size_t i = 0; i < RC_COUNT(types); i++)
        views[i] = rc_probe_crossed_view(pool, types[i]);
    compare(views, RC_COUNT(types), pool, copy);

    /* With few blocks, each takes several turns, as all do on a large tensor. */
    RC_MUST(cuCtxGetCurrent, &current);
    rc_context_get(current)->block_limit = 3;
    rc_view_init(views, &(rc_tensor){.data = pool, .rank = 1, .sizes = &(int64_t){RC_POOL_BYTES - 5}});
    views[1] = rc_probe_crossed_view(pool, RC_FLOAT32);
    compare(views, 2, pool, copy);
    rc_probe_pass("%zu views", total + RC_COUNT(types) + 2);
}

const rc_probe rc_digest_probes[] = {
    {"digest", "The GPU's digest equals the processor's, and arrives without a synchronisation",
     probe_digest},
    {0},
};
