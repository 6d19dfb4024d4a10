/* The recorder's own digest kernel, against the processor's digest. */
#include "base/memory.h"
#include "cupti/contexts.h"
#include "cupti/digest/digest.h"
#include "cupti/probe/probe.h"
#include "record/guest/device_digests.h"
#include "trace/digest/digest.h"
#include "trace/hash.h"

#include <inttypes.h>

enum {
    POOL_BYTES = 1 << 18, /* holds views of several blocks, and is still quick to digest on the host */
    VIEW_BYTES = 6000,    /* for most views */
    RANK_LIMIT = 5,       /* more than RC_JOB_SIMPLE_RANK, so that the slow gather is tried too */
    ROUNDS = 12,
    MOST_VIEWS = 40, /* more than RC_JOB_INLINE_WORDS can hold, so that a staged job is tried too */
    TICKETS = 64     /* at least MOST_VIEWS, so that no two of one job share a slot */
};

static _Atomic uint64_t redeemed[TICKETS];

/* The linker puts this in place of the guest's, which would send the digests to a collector. */
void __wrap_rc_device_redeem(uint64_t first_ticket, const uint64_t *digests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        redeemed[(first_ticket + i) % TICKETS] = digests[i];
}

static uint64_t below(uint64_t limit)
{
    static uint64_t draws;
    return rc_hash_mix(rc_probe_seed, draws++) % limit;
}

/* Contiguous, or with gaps, repeats and its dimensions in any order; at any offset, or ending with the pool.
 */
static rc_view random_view(const uint8_t *pool)
{
    static const rc_dtype types[] = {RC_BYTES, RC_FLOAT16, RC_FLOAT32, RC_FLOAT32, RC_INT64, RC_COMPLEX128};
    int64_t sizes[RANK_LIMIT], strides[RANK_LIMIT];
    rc_tensor tensor = {
        .data = pool, .dtype = types[below(RC_COUNT(types))], .sizes = sizes, .strides = strides};
    rc_view view;
    do {
        int64_t element = rc_dtype_size(tensor.dtype), stride = 1 + (below(4) == 0);
        uint64_t room = (below(16) ? VIEW_BYTES : POOL_BYTES / 2) / element;
        uint32_t order[RANK_LIMIT], rank = tensor.rank = 1 + below(2) * below(RANK_LIMIT);
        for (uint32_t d = 0; d < rank; d++) {
            uint32_t other = below(d + 1);
            order[d] = d;
            order[d] = order[other];
            order[other] = d;
        }
        for (uint32_t i = 0; i < rank; i++) {
            uint64_t size = 1 + below(i + 1 < rank && room > 8 ? 8 : room);
            sizes[order[i]] = (int64_t)size;
            strides[order[i]] = below(12) ? stride : 0;
            stride *= (int64_t)(size + below(2) * below(4));
            room /= size;
        }
    } while (!rc_view_init(&view, &tensor) || rc_view_span(&view) > POOL_BYTES);
    uint64_t last = POOL_BYTES - rc_view_span(&view), alignment = UINT64_C(1) << below(8);
    view.data += below(4) ? below(last + 1) / alignment * alignment : last;
    return view;
}

void rc_probe_launch(const rc_view *views, size_t count)
{
    const char *refusal = rc_digest_launch(views, count, RC_CUDA(0), NULL, 0);
    if (refusal)
        rc_probe_fail("it refused %s", refusal);
}

/* Rows longer than a chunk, with neighbours in memory in the next row: transposed, or channels-last. */
static rc_view crossed_view(const uint8_t *pool, rc_dtype type)
{
    int64_t element = rc_dtype_size(type), batch = 1 + (int64_t)below(2);
    int64_t channels = (32 + (int64_t)below(8)) / batch;
    int64_t length = (RC_DIGEST_CHUNK + 16 * (1 + (int64_t)below(40))) / element + (int64_t)below(2);
    rc_view view;
    rc_view_init(&view, &(rc_tensor){.data = pool + element * (int64_t)below(8),
                                     .dtype = type,
                                     .rank = 3,
                                     .sizes = (int64_t[]){batch, channels, length},
                                     .strides = (int64_t[]){channels * length, 1, channels}});
    return view;
}

static void compare(rc_view *views, size_t count, const uint8_t *pool, CUdeviceptr copy)
{
    uint64_t expected[MOST_VIEWS];
    for (size_t i = 0; i < count; i++) {
        expected[i] = rc_digest_view(&views[i]);
        views[i].data = (const uint8_t *)(copy + (uint64_t)(views[i].data - pool));
        redeemed[i] = 0;
    }
    rc_probe_launch(views, count);
    if (!rc_contexts_wait(1, rc_pending_digests_last_job()))
        rc_probe_fail("its results did not reach the host without a synchronisation");
    for (size_t i = 0; i < count; i++)
        if (redeemed[i] != expected[i])
            rc_probe_fail(
                "it differs for %" PRIu64 " bytes of rank %u at offset %" PRIu64 ", with seed %" PRIu64,
                views[i].bytes, views[i].rank, (uint64_t)((uintptr_t)views[i].data - copy), rc_probe_seed);
}

static void probe_digest(void)
{
    static uint8_t pool[POOL_BYTES];
    rc_view views[MOST_VIEWS];
    CUdeviceptr copy;
    CUcontext current;
    size_t total = 0;
    for (size_t i = 0; i < POOL_BYTES; i++)
        pool[i] = (uint8_t)below(256);
    RC_MUST(cuMemAlloc, &copy, POOL_BYTES);
    RC_MUST(cuMemcpyHtoD, copy, pool, POOL_BYTES);
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = round % 3 ? 1 + below(4) : MOST_VIEWS;
        for (size_t i = 0; i < count; i++)
            views[i] = random_view(pool);
        compare(views, count, pool, copy);
        total += count;
    }

    static const rc_dtype types[] = {RC_BYTES,   RC_FLOAT16, RC_FLOAT16,   RC_FLOAT32,
                                     RC_FLOAT32, RC_INT64,   RC_COMPLEX128};
    for (size_t i = 0; i < RC_COUNT(types); i++)
        views[i] = crossed_view(pool, types[i]);
    compare(views, RC_COUNT(types), pool, copy);

    /* With few blocks, each takes several turns, as all do on a large tensor. */
    RC_MUST(cuCtxGetCurrent, &current);
    rc_context_get(current)->block_limit = 3;
    rc_view_init(views, &(rc_tensor){.data = pool, .rank = 1, .sizes = &(int64_t){POOL_BYTES - 5}});
    views[1] = crossed_view(pool, RC_FLOAT32);
    compare(views, 2, pool, copy);
    rc_probe_pass("%zu views", total + RC_COUNT(types) + 2);
}

const rc_probe rc_digest_probes[] = {
    {"digest", "The GPU's digest equals the processor's, and arrives without a synchronisation",
     probe_digest},
    {0},
};
