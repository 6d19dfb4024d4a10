/* The digest's speed on one thread, as a ratio to plain XXH3 of the same bytes, built for this processor. */
#include "trace/digest/digest.h"
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    TURNS = 15,
    BYTES_A_TURN = 32 << 20,
    LARGEST = 256 << 20,
    RANK_LIMIT = 4
};

typedef struct shape {
    const char *name;
    uint32_t rank;
    int64_t sizes[RANK_LIMIT], strides[RANK_LIMIT];
} shape;

static const shape shapes[] = {
    {"contiguous, 16 KiB", 1, {4 << 10}, {1}},
    {"contiguous, 1 MiB", 1, {256 << 10}, {1}},
    {"contiguous, 256 MiB", 1, {LARGEST / 4}, {1}},
    {"transposed, 64 x 64", 2, {64, 64}, {1, 64}},
    {"transposed, 256 x 1024", 2, {256, 1024}, {1, 256}},
    {"transposed, 1024 x 256", 2, {1024, 256}, {1, 1024}},
    {"transposed, 8192 x 8192", 2, {8192, 8192}, {1, 8192}},
    {"channels-last, 32 x 32 x 16 x 16", 4, {32, 32, 16, 16}, {8192, 1, 512, 32}},
    {"channels-last, 32 x 64 x 8 x 8", 4, {32, 64, 8, 8}, {4096, 1, 512, 64}},
    {"channels-last, 32 x 3 x 32 x 32", 4, {32, 3, 32, 32}, {3072, 1, 96, 3}},
    {"channels-last, 128 x 128 x 3 x 3", 4, {128, 128, 3, 3}, {1152, 1, 384, 128}},
    {"heads apart, 4 x 4 x 128 x 64", 4, {4, 4, 128, 64}, {98304, 64, 768, 1}},
};

static volatile uint64_t sink;

static uint64_t plain(const rc_view *view)
{
    return XXH3_64bits(view->data, view->bytes);
}

static double seconds_a_byte(uint64_t (*hash)(const rc_view *), const rc_view *view)
{
    uint64_t repeats = BYTES_A_TURN / view->bytes + 1;
    double start = rc_clock_seconds();
    for (uint64_t i = 0; i < repeats; i++) {
        __asm__ volatile("" ::: "memory"); /* or the compiler would hash once */
        sink = hash(view);
    }
    return (rc_clock_seconds() - start) / (double)(repeats * view->bytes);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, TURNS, sizeof *values, ascending);
    return values[TURNS / 2];
}

int main(void)
{
    uint64_t *data = aligned_alloc(64, LARGEST);
    if (!data)
        return 1;
    for (uint64_t i = 0; i < LARGEST / sizeof *data; i++)
        data[i] = i * 0x9E3779B97F4A7C15U;
    const rc_digest_engine *engines;
    rc_digest_engines(&engines);
    printf("%-34s %10s %10s  ratio   (%s)\n", "float32 tensor", "XXH3", "digest", engines->name);
    for (const shape *at = shapes; at < shapes + sizeof shapes / sizeof *shapes; at++) {
        rc_view view;
        rc_view_init(&view, &(rc_tensor){.data = data,
                                         .dtype = RC_FLOAT32,
                                         .rank = at->rank,
                                         .sizes = at->sizes,
                                         .strides = at->strides});
        double plains[TURNS], digests[TURNS], ratios[TURNS];
        for (int turn = 0; turn < TURNS; turn++) {
            plains[turn] = seconds_a_byte(plain, &view);
            digests[turn] = seconds_a_byte(rc_digest_view, &view);
            ratios[turn] = plains[turn] / digests[turn];
        }
        printf("%-34s %5.1f GB/s %5.1f GB/s  %5.2f\n", at->name, 1e-9 / median(plains),
               1e-9 / median(digests), median(ratios));
    }
    free(data);
    return 0;
}
