/* The speed of the recorder's digest kernel, against a copy's. */
#include "base/clock.h"
#include "cupti/contexts.h"
#include "cupti/probe/probe.h"
#include "cupti/probe/results.h"
#include "trace/hash.h"

enum {
    SMALLEST = 1 << 16,
    CHANNELS = 64,    /* of an image or an attention head, as in common models */
    PIECES = 256,     /* tensors in one job, as in an optimizer's state */
    SMALL_PASSES = 25 /* times as many for one number, whose pass is too short to time alone */
};

typedef struct setup {
    CUdeviceptr memory; /* twice `bytes` */
    int64_t bytes;
    int passes;
} setup;

/* In seconds. With no views, it times a copy. */
static double time_pass(const setup *on, const rc_view *views, size_t count)
{
    double start = rc_clock_seconds();
    for (int i = 0; i < on->passes; i++) {
        if (count)
            rc_probe_launch(views, count, NULL, 0);
        else
            RC_MUST(cuMemcpyDtoDAsync, on->memory + on->bytes, on->memory, on->bytes, NULL);
    }
    RC_MUST(cuStreamSynchronize, NULL);
    return (rc_clock_seconds() - start) / on->passes;
}

static rc_view make_view(CUdeviceptr data, rc_dtype type, const int64_t sizes[3], const int64_t strides[3])
{
    rc_view view;
    rc_view_init(
        &view,
        &(rc_tensor){.data = (void *)data, .dtype = type, .rank = 3, .sizes = sizes, .strides = strides});
    return view;
}

static rc_view dense_view(CUdeviceptr data, int64_t bytes)
{
    return make_view(data, RC_BYTES, (int64_t[]){1, 1, bytes}, NULL);
}

/* In GB/s. */
static double rate_of(const setup *on, const rc_view *views, size_t count)
{
    return (double)(views->bytes * count) / 1e9 / time_pass(on, views, count);
}

/* Images of `pixels` each, with their channels last. One image is a transposed matrix. */
static double crossed_rate(const setup *on, rc_dtype type, int64_t channels, int64_t pixels)
{
    int64_t most = on->bytes / rc_dtype_size(type) / channels;
    pixels = pixels < most ? pixels : most;
    rc_view view = make_view(on->memory, type, (int64_t[]){most / pixels, channels, pixels},
                             (int64_t[]){channels * pixels, 1, channels});
    return rate_of(on, &view, 1);
}

/* Zeros can be read faster than data. As float32 or bfloat16, these are all finite, as a model's numbers are.
 */
static void fill(const setup *on)
{
    static uint64_t noise[SMALLEST / sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof noise / sizeof *noise; i++)
        noise[i] = rc_hash_mix(rc_probe_seed, i) & 0xBFFFBFFFBFFFBFFF;
    RC_MUST(cuMemcpyHtoD, on->memory, noise, sizeof noise);
    for (int64_t filled = sizeof noise; filled < on->bytes; filled *= 2)
        RC_MUST(cuMemcpyDtoDAsync, on->memory + filled, on->memory, filled, NULL);
}

/* The size grows until a pass takes a while, so that a slow device is not kept for long. */
static setup set_up(void)
{
    const int64_t largest = INT64_C(512) << 20; /* far past a GPU's cache */
    const double slow = 0.004;                  /* seconds for one pass */
    size_t free_bytes, total;
    RC_MUST(cuMemGetInfo, &free_bytes, &total);
    for (setup on = {.bytes = SMALLEST, .passes = 1};; on.bytes *= 2) {
        RC_MUST(cuMemAlloc, &on.memory, 2 * on.bytes);
        fill(&on);
        rc_view dense = dense_view(on.memory, on.bytes);
        time_pass(&on, &dense, 1);
        on.passes = on.bytes >= largest ? 20 : 1;
        if (on.bytes >= largest || 8 * on.bytes > (int64_t)free_bytes || time_pass(&on, &dense, 1) > slow)
            return on;
        RC_MUST(cuMemFree, on.memory);
    }
}

static void probe_bandwidth(void)
{
    setup on = set_up();
    rc_view dense = dense_view(on.memory, on.bytes);
    time_pass(&on, NULL, 0);
    double copy = 2 * (double)on.bytes / 1e9 / time_pass(&on, NULL, 0), digest = rate_of(&on, &dense, 1);
    rc_probe_pass("%.4g GB/s over %.3g MB, %.0f%% of the %.4g GB/s that a copy reads and writes", digest,
                  (double)on.bytes / 1e6, 100 * digest / copy, copy);
}

static void probe_layouts(void)
{
    static rc_view pieces[PIECES];
    setup on = set_up();
    for (int64_t i = 0; i < PIECES; i++)
        pieces[i] = dense_view(on.memory + i * (on.bytes / PIECES), on.bytes / PIECES);
    int64_t tokens = on.bytes / (int64_t)sizeof(float) / (16 * CHANNELS);
    rc_view heads = make_view(on.memory, RC_FLOAT32, (int64_t[]){16, tokens, CHANNELS},
                              (int64_t[]){CHANNELS, 16 * CHANNELS, 1});
    rc_view small = dense_view(on.memory, sizeof(float));
    rc_probe_pass(
        "in GB/s: transposed %.4g, in 16 bits %.4g; channels-last %.4g, in 16 bits %.4g; attention "
        "heads %.4g; %d tensors %.4g. One number takes %.3g us",
        crossed_rate(&on, RC_FLOAT32, 1024, INT64_MAX), crossed_rate(&on, RC_BFLOAT16, 1024, INT64_MAX),
        crossed_rate(&on, RC_FLOAT32, CHANNELS, 56 * 56), crossed_rate(&on, RC_BFLOAT16, CHANNELS, 56 * 56),
        rate_of(&on, &heads, 1), PIECES, rate_of(&on, pieces, PIECES),
        1e6 * time_pass(&(setup){.passes = on.passes * SMALL_PASSES}, &small, 1));
}

/* How many times as long a pass takes with sketches. */
static double sketch_cost(const setup *on, rc_view *views, size_t count)
{
    double seconds[2];
    for (int sketched = 0; sketched < 2; sketched++) {
        for (size_t i = 0; i < count; i++)
            views[i].wants_sketch = sketched;
        time_pass(&(setup){.passes = 1}, views, count); /* the first may load code or allocate */
        seconds[sketched] = time_pass(on, views, count);
    }
    return seconds[1] / seconds[0];
}

static rc_view typed_view(CUdeviceptr data, rc_dtype type, int64_t bytes)
{
    return make_view(data, type, (int64_t[]){1, 1, bytes / rc_dtype_size(type)}, NULL);
}

static void probe_sketch_cost(void)
{
    static rc_view pieces[PIECES];
    rc_contexts_allow_sketches();
    setup on = set_up();
    for (int64_t i = 0; i < PIECES; i++)
        pieces[i] = typed_view(on.memory + i * (on.bytes / PIECES), RC_FLOAT32, on.bytes / PIECES);
    int64_t rows = on.bytes / (int64_t)sizeof(float) / 1024;
    rc_view wide = typed_view(on.memory, RC_FLOAT32, on.bytes),
            narrow = typed_view(on.memory, RC_BFLOAT16, on.bytes);
    rc_view transposed =
        make_view(on.memory, RC_FLOAT32, (int64_t[]){1, 1024, rows}, (int64_t[]){0, 1, 1024});
    rc_view small = typed_view(on.memory, RC_FLOAT32, sizeof(float));
    rc_probe_pass("float32 %.2fx, bfloat16 %.2fx, transposed %.2fx, %d tensors %.2fx, one number %.2fx",
                  sketch_cost(&on, &wide, 1), sketch_cost(&on, &narrow, 1), sketch_cost(&on, &transposed, 1),
                  PIECES, sketch_cost(&on, pieces, PIECES),
                  sketch_cost(&(setup){.passes = on.passes * SMALL_PASSES}, &small, 1));
}

const rc_probe rc_speed_probes[] = {
    {"bandwidth", "The digest's speed can be measured", probe_bandwidth},
    {"layouts", "So can its speed on operands that are not contiguous", probe_layouts},
    {"sketch-cost", "So can its time with a sketch, against its time without", probe_sketch_cost},
    {0},
};
