#include "tests/unit/support.h"
#include "trace/digest/digest.h"

#include <math.h>
#include <stdlib.h>

static double random_normal(uint64_t *seed)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += (double)(test_random(seed) >> 11) * 0x1p-53;
    return sum;
}

static rc_sketch sketch_of(const rc_tensor *tensor, const rc_digest_engine *engine)
{
    rc_view view;
    rc_sketch sketch = {0};
    assert_true(rc_view_init(&view, tensor));
    uint64_t chunks = rc_digest_chunks(&view);
    uint64_t sum =
        engine->sum(&view, 0, chunks / 3, &sketch) + engine->sum(&view, chunks / 3, chunks, &sketch);
    assert_int_equal(rc_digest_finish(sum, view.bytes), rc_digest_view(&view));
    return sketch;
}

static void check_engines(const rc_tensor *tensor, const rc_sketch *expected)
{
    const rc_digest_engine *engines;
    for (size_t i = rc_digest_engines(&engines); i--;) {
        rc_sketch found = sketch_of(tensor, &engines[i]);
        assert_true(rc_sketch_gap(&found, expected) < 3e-7);
        assert_true(fabs(found.squares - expected->squares) <= 1e-6 * expected->squares);
        assert_int_equal(found.nans, expected->nans);
        assert_int_equal(found.infinities, expected->infinities);
    }
}

static void every_layout_and_scale_gives_the_defined_sums(void **state)
{
    (void)state;
    static const float scales[] = {1, 1e-25F, 1e30F};
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        int64_t rows = 1 + (int64_t)test_below(&seed, 300),
                columns = round % 5 ? 1 + (int64_t)test_below(&seed, 300) : 256;
        int64_t layouts[3][2] = {{columns, 1}, {1, rows}, {columns + 3, 1}}, *strides = layouts[round % 3];
        float *memory = calloc((size_t)(rows * (columns + 3)), sizeof *memory);
        rc_sketch expected = {0};
        for (int64_t i = 0; i < rows * columns; i++) {
            float value = (float)random_normal(&seed) * scales[round / 3 % 3];
            value = test_below(&seed, 9000) ? value : i % 2 ? NAN : -INFINITY;
            memory[i / columns * strides[0] + i % columns * strides[1]] = value;
            rc_sketch_add_element(&expected, (uint64_t)i, value);
        }
        check_engines(&(rc_tensor){.data = memory,
                                   .dtype = RC_FLOAT32,
                                   .rank = 2,
                                   .sizes = (int64_t[]){rows, columns},
                                   .strides = strides},
                      &expected);
        free(memory);
    }
}

static void every_type_is_read_as_its_numbers(void **state)
{
    (void)state;
    const struct {
        rc_dtype dtype;
        const void *data;
        double values[4];
    } cases[] = {
        {RC_FLOAT16, (uint16_t[]){0x3C00, 0xC500, 0x0001, 0x7C00}, {1, -5, 0x1p-24, INFINITY}},
        {RC_BFLOAT16, (uint16_t[]){0x3F80, 0xC0A0, 0, 0x7FC0}, {1, -5, 0, NAN}},
        {RC_FLOAT8_E4M3, (uint8_t[]){0x38, 0xFE, 0x01, 0x7F}, {1, -448, 0x1p-9, NAN}},
        {RC_FLOAT8_E5M2, (uint8_t[]){0x3C, 0xC5, 0, 0x7C}, {1, -5, 0, INFINITY}},
        {RC_FLOAT64, (double[]){1e-100, -5e-100, 0, 0}, {1e-100, -5e-100, 0, 0}},
        {RC_FLOAT64, (double[]){1e100, -5e100, 0, 0}, {1e100, -5e100, 0, 0}},
        {RC_INT64, (int64_t[]){1, -5, 0, 1000}, {1, -5, 0, 1000}},
        {RC_INT8, (int8_t[]){1, -5, 0, 100}, {1, -5, 0, 100}},
        {RC_BOOL, (uint8_t[]){1, 0, 0, 1}, {1, 0, 0, 1}},
        {RC_COMPLEX64, (float[]){1, -5, 2, 3}, {1, -5, 2, 3}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rc_sketch expected = {0};
        for (uint64_t j = 0; j < 4; j++)
            rc_sketch_add_element(&expected, j, cases[i].values[j]);
        int64_t size = cases[i].dtype == RC_COMPLEX64 ? 2 : 4;
        check_engines(&(rc_tensor){.data = cases[i].data, .dtype = cases[i].dtype, .rank = 1, .sizes = &size},
                      &expected);
    }
}

/* Differences that a regular pattern of signs and sums would cancel, or pile into one sum. */
static void the_estimate_is_within_a_factor_of_two(void **state)
{
    (void)state;
    enum {
        ELEMENT,
        ROW,
        COLUMN,
        SHIFT,
        SCALE,
        KINDS,
        ROUNDS = 300
    };
    uint64_t seed = 2;
    for (int kind = 0; kind < KINDS; kind++) {
        int misses = 0;
        for (int round = 0; round < ROUNDS; round++) {
            uint64_t rows = 16 + test_below(&seed, 100);
            uint64_t columns = round % 2 ? 16U << test_below(&seed, 5) : 16 + test_below(&seed, 200);
            uint64_t row = test_below(&seed, rows), column = test_below(&seed, columns);
            rc_sketch difference = {0};
            for (uint64_t i = 0; i < rows * columns; i++) {
                bool in_row = i / columns == row, in_column = i % columns == column;
                double values[KINDS] = {in_row && in_column, in_row, in_column, 1,
                                        kind == SCALE ? random_normal(&seed) : 0};
                rc_sketch_add_element(&difference, i, values[kind]);
            }
            double ratio = rc_sketch_distance(&difference, &difference, 0) / sqrt(difference.squares);
            misses += ratio < 0.5 || ratio > 2;
            assert_true(ratio > 1.0 / 3 && ratio < 3);
        }
        assert_in_range(misses, 0, ROUNDS / 50);
    }
}

static void the_encoding_is_short_and_keeps_any_scale(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int exponent = -450; exponent <= 450; exponent += 50) {
        rc_sketch sketch = {.nans = 3}, back;
        for (uint64_t i = 0; i < 100; i++)
            rc_sketch_add_element(&sketch, i, ldexp(random_normal(&seed), exponent));
        rc_bytes bytes = {0};
        rc_sketch_encode(&bytes, &sketch);
        rc_cursor cursor = {.at = bytes.data, .left = bytes.size};
        rc_sketch_decode(&cursor, &back);
        assert_false(cursor.failed || cursor.left);
        assert_in_range(bytes.size, RC_SKETCH_LEAST_BYTES, 72);
        assert_true(rc_sketch_gap(&sketch, &back) < 1e-7);
        rc_bytes_clear(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_and_scale_gives_the_defined_sums),
        cmocka_unit_test(every_type_is_read_as_its_numbers),
        cmocka_unit_test(the_estimate_is_within_a_factor_of_two),
        cmocka_unit_test(the_encoding_is_short_and_keeps_any_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
