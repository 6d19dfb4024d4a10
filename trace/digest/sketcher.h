/* The inner loops of trace/sketch.h. The digest hands them each piece of a view while that is in the cache.
 *
 * A group of 16 elements is signed as two vectors, and added to one of 16 rows, which its hash chooses. Lane
 * l of row r belongs to sum l ^ r, so the lanes change places only when the rows are emptied. */
#ifndef RC_DIGEST_SKETCHER_H
#define RC_DIGEST_SKETCHER_H

#include "trace/digest/transpose.h"
#include "trace/sketch.h"
#include "trace/view.h"

#include <math.h>

enum {
    RC_SKETCH_TILE = 1024, /* elements that are converted and checked at once */
    RC_SKETCH_TILES = 16, /* go into the rows before they are emptied: longer float32 sums would round more */
    RC_SKETCH_LANES = RC_SKETCH_SUMS / 2
};

typedef float rc_floats __attribute__((vector_size(RC_SKETCH_LANES * sizeof(float))));
typedef uint32_t rc_float_bits __attribute__((vector_size(sizeof(rc_floats))));

typedef struct rc_sketcher {
    rc_floats rows[RC_SKETCH_SUMS][2];
    rc_sketch *sketch;
    rc_dtype dtype; /* of one element: a complex number's part */
    uint32_t size;  /* likewise */
    uint32_t tiles; /* in the rows, which hold leftovers while this is 0 */
} rc_sketcher;

static void rc_sketcher_start(rc_sketcher *sketcher, rc_sketch *sketch, rc_dtype dtype)
{
    sketcher->sketch = sketch;
    sketcher->dtype = dtype == RC_COMPLEX32    ? RC_FLOAT16
                      : dtype == RC_COMPLEX64  ? RC_FLOAT32
                      : dtype == RC_COMPLEX128 ? RC_FLOAT64
                                               : dtype;
    sketcher->size = rc_dtype_size(sketcher->dtype);
    sketcher->tiles = 0;
}

static void rc_sketcher_empty_rows(rc_sketcher *sketcher)
{
    for (size_t row = 0; sketcher->tiles && row < RC_SKETCH_SUMS; row++)
        for (size_t lane = 0; lane < RC_SKETCH_SUMS; lane++)
            sketcher->sketch->sums[lane ^ row] +=
                sketcher->rows[row][lane / RC_SKETCH_LANES][lane % RC_SKETCH_LANES];
    sketcher->tiles = 0;
}

RC_ALWAYS_INLINE float rc_float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

RC_ALWAYS_INLINE float rc_float_of_half(uint32_t bits)
{
    uint32_t exponent = bits & 0x7C00, shifted = (bits & 0x7FFF) << 13;
    float size = exponent == 0x7C00 ? rc_float_of_bits(shifted | 0x7F800000)
                 : exponent         ? rc_float_of_bits(shifted + ((127 - 15) << 23))
                                    : (float)(int32_t)(bits & 0x3FF) * 0x1p-24F;
    return bits & 0x8000 ? -size : size;
}

/* Its bits fit into a half's, whose exponent has a bias that is larger by 8. */
RC_ALWAYS_INLINE float rc_float_of_e4m3(uint32_t bits)
{
    return (bits & 0x7F) == 0x7F ? NAN : rc_float_of_half((bits & 0x80) << 8 | (bits & 0x7F) << 7) * 0x1p8F;
}

/* Each type gets a loop of its own, which the compiler turns into vectors. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RC_CONVERT(type, expression)                                                                         \
    for (size_t i = 0; i < count; i++) {                                                                     \
        type x;                                                                                              \
        memcpy(&x, data + i * sizeof x, sizeof x);                                                           \
        values[i] = (expression);                                                                            \
    }                                                                                                        \
    break
// NOLINTEND(bugprone-macro-parentheses)

static void rc_convert_to_floats(float *restrict values, const uint8_t *data, size_t count, rc_dtype dtype)
{
    switch (dtype) {
    case RC_FLOAT32:
        RC_CONVERT(float, x);
    case RC_FLOAT64:
        RC_CONVERT(double, (float)x);
    case RC_BFLOAT16:
        RC_CONVERT(uint16_t, rc_float_of_bits((uint32_t)x << 16));
    case RC_FLOAT16:
        RC_CONVERT(uint16_t, rc_float_of_half(x));
    case RC_FLOAT8_E5M2:
        RC_CONVERT(uint8_t, rc_float_of_half((uint32_t)x << 8));
    case RC_FLOAT8_E4M3:
        RC_CONVERT(uint8_t, rc_float_of_e4m3(x));
    case RC_INT8:
        RC_CONVERT(int8_t, (float)x);
    case RC_INT16:
        RC_CONVERT(int16_t, (float)x);
    case RC_UINT16:
        RC_CONVERT(uint16_t, (float)x);
    case RC_INT32:
        RC_CONVERT(int32_t, (float)x);
    case RC_UINT32:
        RC_CONVERT(uint32_t, (float)x);
    case RC_INT64:
        RC_CONVERT(int64_t, (float)x);
    case RC_UINT64:
        RC_CONVERT(uint64_t, (float)x);
    default:
        RC_CONVERT(uint8_t, (float)x);
    }
}

/* False if float32 cannot hold their sum of squares, as with a NaN, a mask's infinity or tiny numbers. */
RC_ALWAYS_INLINE bool rc_sum_squares(const uint8_t *floats, size_t groups, double *sum)
{
    rc_floats squares[2][2] = {0};
    rc_float_bits seen = {0};
    for (size_t group = 0; group < groups; group += 2) {
        for (size_t part = 0; part < 4; part++) {
            rc_floats values;
            memcpy(&values, floats + (2 * group + part) * sizeof values, sizeof values);
            squares[part / 2][part % 2] += values * values;
            seen |= (rc_float_bits)values;
        }
    }
    rc_floats all = squares[0][0] + squares[0][1] + (squares[1][0] + squares[1][1]);
    uint32_t bits = 0;
    *sum = 0;
    for (size_t lane = 0; lane < RC_SKETCH_LANES; lane++) {
        *sum += all[lane];
        bits |= seen[lane];
    }
    return *sum < 1e37 && (*sum > 1e-30 || !(bits << 1));
}

RC_ALWAYS_INLINE void rc_add_groups(rc_sketcher *sketcher, const uint8_t *floats, size_t groups,
                                    uint32_t first)
{
    const rc_float_bits shifts[2] = {{31, 30, 29, 28, 27, 26, 25, 24}, {23, 22, 21, 20, 19, 18, 17, 16}};
    uint32_t hashes[RC_SKETCH_TILE / RC_SKETCH_SUMS];
    for (uint32_t group = 0; group < groups; group++)
        hashes[group] = rc_sketch_hash(first + group);
    for (size_t group = 0; group < groups; group++) {
        rc_floats *row = sketcher->rows[(hashes[group] >> 16) % RC_SKETCH_SUMS];
        for (size_t half = 0; half < 2; half++) {
            rc_float_bits values;
            memcpy(&values, floats + (2 * group + half) * sizeof values, sizeof values);
            row[half] += (rc_floats)(values ^ (hashes[group] << shifts[half] & 0x80000000U));
        }
    }
}

/* `index` is that of the first element, and a multiple of 16. */
static void rc_sketcher_add_tile(rc_sketcher *sketcher, const uint8_t *data, size_t count, uint64_t index)
{
    enum {
        ROUND = 2 * RC_SKETCH_SUMS /* elements that rc_sum_squares takes at a time */
    };
    _Alignas(rc_floats) float converted[RC_SKETCH_TILE];
    const uint8_t *floats = data;
    size_t padded = (count + ROUND - 1) / ROUND * ROUND;
    if (sketcher->dtype != RC_FLOAT32 || padded > count) {
        rc_convert_to_floats(converted, data, count, sketcher->dtype);
        memset(converted + count, 0, (padded - count) * sizeof *converted);
        floats = (const uint8_t *)converted;
    }
    double squares;
    /* A float64 that is too small for float32 has become 0. */
    if (rc_sum_squares(floats, padded / RC_SKETCH_SUMS, &squares) &&
        (squares > 0 || sketcher->dtype != RC_FLOAT64)) {
        if (!sketcher->tiles++)
            memset(sketcher->rows, 0, sizeof sketcher->rows);
        sketcher->sketch->squares += squares;
        rc_add_groups(sketcher, floats, padded / RC_SKETCH_SUMS, (uint32_t)(index / RC_SKETCH_SUMS));
        if (sketcher->tiles == RC_SKETCH_TILES)
            rc_sketcher_empty_rows(sketcher);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        float narrow;
        memcpy(&narrow, floats + i * sizeof narrow, sizeof narrow);
        double value = narrow;
        if (sketcher->dtype == RC_FLOAT64)
            memcpy(&value, data + i * sizeof value, sizeof value);
        rc_sketch_add_element(sketcher->sketch, index + i, value);
    }
}

/* `offset` is how many bytes come before these in logical order: whole chunks of the digest. */
static void rc_sketcher_add(rc_sketcher *sketcher, const uint8_t *data, uint64_t bytes, uint64_t offset)
{
    uint64_t count = bytes / sketcher->size, first = offset / sketcher->size;
    for (uint64_t done = 0; done < count; done += RC_SKETCH_TILE)
        rc_sketcher_add_tile(sketcher, data + done * sketcher->size,
                             count - done < RC_SKETCH_TILE ? count - done : RC_SKETCH_TILE, first + done);
}

#endif
