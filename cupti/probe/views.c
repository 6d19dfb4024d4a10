#include "cupti/probe/views.h"

#include "cupti/probe/probe.h"
#include "trace/digest/digest.h"
#include "trace/hash.h"

enum {
    VIEW_BYTES = 6000, /* for most views */
    RANK_LIMIT = 5     /* more than RC_JOB_SIMPLE_RANK, so that the slow gather is tried too */
};

uint64_t rc_probe_below(uint64_t limit)
{
    static uint64_t draws;
    return rc_hash_mix(rc_probe_seed, draws++) % limit;
}

rc_view rc_probe_random_view(const uint8_t *pool, rc_dtype type)
{
    int64_t sizes[RANK_LIMIT], strides[RANK_LIMIT];
    rc_tensor tensor = {.data = pool, .dtype = type, .sizes = sizes, .strides = strides};
    rc_view view;
    do {
        int64_t element = rc_dtype_size(tensor.dtype), stride = 1 + (rc_probe_below(4) == 0);
        uint64_t room = (rc_probe_below(16) ? VIEW_BYTES : RC_POOL_BYTES / 2) / element;
        uint32_t order[RANK_LIMIT], rank = tensor.rank = 1 + rc_probe_below(2) * rc_probe_below(RANK_LIMIT);
        for (uint32_t d = 0; d < rank; d++) {
            uint32_t other = rc_probe_below(d + 1);
            order[d] = d;
            order[d] = order[other];
            order[other] = d;
        }
        for (uint32_t i = 0; i < rank; i++) {
            uint64_t size = 1 + rc_probe_below(i + 1 < rank && room > 8 ? 8 : room);
            sizes[order[i]] = (int64_t)size;
            strides[order[i]] = rc_probe_below(12) ? stride : 0;
            stride *= (int64_t)(size + rc_probe_below(2) * rc_probe_below(4));
            room /= size;
        }
    } while (!rc_view_init(&view, &tensor) || rc_view_span(&view) > RC_POOL_BYTES);
    uint64_t last = RC_POOL_BYTES - rc_view_span(&view), alignment = UINT64_C(1) << rc_probe_below(8);
    view.data += rc_probe_below(4) ? rc_probe_below(last + 1) / alignment * alignment : last;
    return view;
}

rc_view rc_probe_crossed_view(const uint8_t *pool, rc_dtype type)
{
    int64_t element = rc_dtype_size(type), batch = 1 + (int64_t)rc_probe_below(2);
    int64_t channels = (32 + (int64_t)rc_probe_below(8)) / batch;
    int64_t length =
        (RC_DIGEST_CHUNK + 16 * (1 + (int64_t)rc_probe_below(40))) / element + (int64_t)rc_probe_below(2);
    rc_view view;
    rc_view_init(&view, &(rc_tensor){.data = pool + element * (int64_t)rc_probe_below(8),
                                     .dtype = type,
                                     .rank = 3,
                                     .sizes = (int64_t[]){batch, channels, length},
                                     .strides = (int64_t[]){channels * length, 1, channels}});
    return view;
}
