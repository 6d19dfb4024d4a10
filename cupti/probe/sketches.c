/* The digest kernel's sketches, against their definition. */
#include "base/memory.h"
#include "cupti/contexts.h"
#include "cupti/digest/job.h"
#include "cupti/probe/defined_sketch.h"
#include "cupti/probe/probe.h"
#include "cupti/probe/results.h"
#include "cupti/probe/views.h"
#include "trace/digest/digest.h"
#include "trace/hash.h"

#include <inttypes.h>
#include <math.h>

#define TOLERANCE 3e-7

enum {
    STREAMS = 2,   /* run each job at the same time, and must agree in every bit */
    FEW_VIEWS = 4, /* fit into the kernel's argument */
    RARELY = 700   /* one number in this many is a NaN or an infinity, in half of the pools */
};

_Static_assert(RC_MOST_VIEWS <= RC_PROBE_TICKETS / STREAMS, "no two results of a round share a place");

typedef struct trial {
    _Alignas(128) uint8_t pool[RC_POOL_BYTES];
    CUdeviceptr copy;
    CUstream streams[STREAMS];
    size_t sketches;
    double largest_gap;
    uint64_t hash; /* of all sketches, to compare one process's with another's */
} trial;

static double draw_number(double scale, bool with_specials)
{
    if (with_specials && !rc_probe_below(RARELY))
        return (double[]){NAN, INFINITY, -INFINITY}[rc_probe_below(3)];
    return scale * ((double)rc_probe_below(UINT64_C(1) << 53) * 0x1p-52 - 1);
}

/* With numbers up to `scale` in the types that can have any size; with random bits in the others. */
static void fill(trial *on, rc_dtype type, double scale)
{
    bool with_specials = rc_probe_below(2);
    bool wide = type == RC_FLOAT64 || type == RC_COMPLEX128;
    bool single = type == RC_FLOAT32 || type == RC_COMPLEX64;
    size_t size = single ? sizeof(float) : type == RC_BFLOAT16 ? sizeof(uint16_t) : sizeof(uint64_t);
    for (size_t offset = 0; offset < RC_POOL_BYTES; offset += size) {
        double number = draw_number(scale, with_specials);
        float narrow = (float)number;
        uint64_t bits = rc_probe_below(UINT64_MAX);
        if (wide)
            memcpy(on->pool + offset, &number, size);
        else if (single || type == RC_BFLOAT16)
            memcpy(on->pool + offset, (const uint8_t *)&narrow + sizeof narrow - size, size);
        else
            memcpy(on->pool + offset, &bits, size);
    }
    RC_MUST(cuMemcpyHtoD, on->copy, on->pool, RC_POOL_BYTES);
    RC_MUST(cuStreamSynchronize, NULL);
}

/* What is wrong with a result, or NULL. */
static const char *judge(trial *on, const rc_view *view, const rc_probe_result *result)
{
    if (result->digest != rc_digest_view(view))
        return "the digest differs";
    if (result->has_sketch != view->wants_sketch)
        return view->wants_sketch ? "there is no sketch" : "a sketch came unasked";
    if (!view->wants_sketch)
        return NULL;
    rc_sketch defined = rc_probe_defined_sketch(view);
    double gap = rc_sketch_gap(&result->sketch, &defined);
    on->largest_gap = fmax(on->largest_gap, gap);
    if (gap > TOLERANCE)
        return "the sums or the counts differ";
    return fabs(result->sketch.squares - defined.squares) <= TOLERANCE * defined.squares ? NULL
                                                                                         : "the norm differs";
}

static uint64_t hash_of(const rc_probe_result *result)
{
    return rc_hash_mix(result->digest, rc_hash_bytes(&result->sketch, sizeof result->sketch));
}

static void compare(trial *on, const rc_view *views, size_t count)
{
    rc_view moved[RC_MOST_VIEWS];
    for (size_t i = 0; i < count; i++) {
        moved[i] = views[i];
        moved[i].data = (const uint8_t *)(on->copy + (uint64_t)(views[i].data - on->pool));
    }
    for (size_t stream = 0; stream < STREAMS; stream++)
        rc_probe_launch(moved, count, on->streams[stream], stream * count);
    rc_probe_wait();
    for (size_t i = 0; i < count; i++) {
        rc_probe_result first = rc_probe_result_of(i);
        const char *fault = judge(on, &views[i], &first);
        for (size_t stream = 1; stream < STREAMS && !fault; stream++) {
            rc_probe_result again = rc_probe_result_of(stream * count + i);
            fault = hash_of(&again) == hash_of(&first) ? NULL : "two launches disagree";
        }
        if (fault)
            rc_probe_fail("%s for %" PRIu64 " bytes of %s of rank %u at offset %td, with seed %" PRIu64,
                          fault, views[i].bytes, rc_dtype_name(views[i].dtype), views[i].rank,
                          views[i].data - on->pool, rc_probe_seed);
        on->hash = rc_hash_mix(on->hash, hash_of(&first));
        on->sketches += first.has_sketch;
    }
}

/* Some views go without a sketch, as most reads do. */
static void try_layouts(trial *on, rc_dtype type, size_t count)
{
    rc_view views[RC_MOST_VIEWS];
    for (size_t i = 0; i < count; i++) {
        views[i] = i ? rc_probe_random_view(on->pool, type) : rc_probe_crossed_view(on->pool, type);
        /* Between two float64 lie numbers whose squares no float64 holds. */
        if (type == RC_FLOAT64 || type == RC_COMPLEX128)
            views[i].data -= (size_t)(views[i].data - on->pool) % sizeof(double);
        views[i].wants_sketch = i < 2 || rc_probe_below(4);
    }
    compare(on, views, count);
}

/* The pool's float64, over and over. */
static void try_blocks(trial *on, int64_t repeats)
{
    rc_view view;
    rc_view_init(&view, &(rc_tensor){.data = on->pool,
                                     .dtype = RC_FLOAT64,
                                     .rank = 2,
                                     .sizes = (int64_t[]){repeats, RC_POOL_BYTES / sizeof(double) - 2},
                                     .strides = (int64_t[]){0, 1}});
    view.wants_sketch = true;
    compare(on, &view, 1);
}

static void probe_sketch(void)
{
    static const struct {
        rc_dtype type;
        double scale;
    } extremes[] = {{RC_FLOAT32, 3e38},   {RC_FLOAT32, 1e-42}, {RC_BFLOAT16, 3e38},
                    {RC_BFLOAT16, 1e-39}, {RC_FLOAT64, 1e140}, {RC_FLOAT64, 1e-140}};
    static trial on;
    rc_contexts_allow_sketches();
    RC_MUST(cuMemAlloc, &on.copy, RC_POOL_BYTES);
    for (size_t i = 0; i < STREAMS; i++)
        RC_MUST(cuStreamCreate, &on.streams[i], CU_STREAM_NON_BLOCKING);
    for (rc_dtype type = RC_BOOL; type < RC_DTYPE_COUNT; type++) {
        fill(&on, type, 1);
        try_layouts(&on, type, type == RC_FLOAT32 || type == RC_BFLOAT16 ? RC_MOST_VIEWS : FEW_VIEWS);
    }
    for (size_t i = 0; i < RC_COUNT(extremes); i++) {
        fill(&on, extremes[i].type, extremes[i].scale);
        try_layouts(&on, extremes[i].type, FEW_VIEWS);
    }

    /* More blocks than the last one has threads to add them up; then so few that each takes several turns. */
    CUcontext current;
    fill(&on, RC_FLOAT64, 1);
    try_blocks(&on, RC_JOB_THREADS * RC_JOB_BLOCK_CHUNKS * RC_DIGEST_CHUNK / RC_POOL_BYTES + 1);
    RC_MUST(cuCtxGetCurrent, &current);
    rc_context_get(current)->block_limit = 3;
    try_blocks(&on, 1);
    rc_probe_pass("%zu sketches, with a gap of at most %.1e and the hash %016" PRIx64, on.sketches,
                  on.largest_gap, on.hash);
}

const rc_probe rc_sketch_probes[] = {
    {"sketch", "The GPU's sketch for --measure is as defined, and repeats in every bit", probe_sketch},
    {0},
};
