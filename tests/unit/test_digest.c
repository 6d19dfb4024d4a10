#include "tests/unit/support.h"
#include "trace/digest/digest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    ARENA = 1 << 23,
    PAGE = 1 << 16,
    RANK = 5
};

/* The definition, word for word. */
static uint64_t reference(const uint8_t *bytes, uint64_t size)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i * 1024 < size; i++) {
        uint8_t chunk[1024] = {0};
        memcpy(chunk, bytes + i * 1024, size - i * 1024 < 1024 ? size - i * 1024 : 1024);
        sum += XXH3_64bits((uint64_t[]){XXH3_64bits(chunk, sizeof chunk), i}, 16);
    }
    return XXH3_64bits((uint64_t[]){sum, size}, 16);
}

static uint64_t digest_of(const void *data, int64_t size)
{
    rc_view view;
    assert_true(rc_view_init(&view, &(rc_tensor){.data = data, .rank = 1, .sizes = &size}));
    return rc_digest_view(&view);
}

static void the_format_is_pinned(void **state)
{
    (void)state;
    uint8_t bytes[3000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i * 7);
    assert_int_equal(digest_of(bytes, sizeof bytes), reference(bytes, sizeof bytes));
    assert_int_equal(digest_of(bytes, sizeof bytes), 0x109729d801997890U);
    assert_int_equal(digest_of(NULL, 0), reference(bytes, 0));
}

static void order_length_and_single_bits_count(void **state)
{
    (void)state;
    static uint8_t a[2048], b[2048];
    a[0] = b[1024] = 1;
    assert_int_not_equal(digest_of(a, sizeof a), digest_of(b, sizeof b));
    assert_int_not_equal(digest_of(a, 1025), digest_of(a, 1026));
    uint64_t before = digest_of(a, sizeof a);
    for (size_t bit = 0; bit < 8 * sizeof a; bit++) {
        a[bit / 8] ^= 1U << bit % 8;
        assert_int_not_equal(digest_of(a, sizeof a), before);
        a[bit / 8] ^= 1U << bit % 8;
    }
}

/* Dimensions in a random order, with gaps and broadcasts. Returns the elements that it spans. */
static int64_t random_layout(uint64_t *seed, uint32_t rank, int64_t *sizes, int64_t *strides)
{
    static const int64_t choices[] = {1, 2, 3, 7, 8, 16, 17, 33, 40, 64, 256, 300};
    uint32_t order[RANK] = {0};
    int64_t stride = 1, span = 1, count = 1;
    for (uint32_t d = 0; d < rank; d++) {
        uint32_t other = (uint32_t)test_below(seed, d + 1);
        order[d] = order[other];
        order[other] = d;
    }
    for (uint32_t i = 0; i < rank; i++) {
        uint32_t d = order[i];
        sizes[d] = choices[test_below(seed, sizeof choices / sizeof *choices)];
        sizes[d] = count * sizes[d] > 80000 || stride * sizes[d] > 100000 ? 1 : sizes[d];
        count *= sizes[d];
        stride += test_below(seed, 5) == 0;
        strides[d] = test_below(seed, 12) == 0 ? 0 : stride;
        stride *= strides[d] ? sizes[d] : 1;
        span += (sizes[d] - 1) * strides[d];
    }
    return span;
}

static void gather(uint8_t *out, const rc_tensor *tensor, uint64_t count)
{
    size_t size = rc_dtype_size(tensor->dtype);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t rest = i, offset = 0;
        for (uint32_t d = tensor->rank; d--; rest /= (uint64_t)tensor->sizes[d])
            offset += rest % (uint64_t)tensor->sizes[d] * (uint64_t)tensor->strides[d];
        memcpy(out + i * size, (const uint8_t *)tensor->data + offset * size, size);
    }
}

/* Random bytes that end at an unmapped page, so that reading one byte too many crashes. */
static int make_arena(void **state)
{
    uint8_t *arena = mmap(NULL, ARENA + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t seed = 1;
    for (size_t i = 0; i < ARENA; i += 8)
        memcpy(arena + i, &(uint64_t){test_random(&seed)}, 8);
    *state = arena;
    return mprotect(arena + ARENA, PAGE, PROT_NONE);
}

static void check_engines(const uint8_t *arena, rc_tensor tensor, int64_t elements_spanned, uint64_t *seed)
{
    static uint8_t flat[ARENA];
    const rc_digest_engine *engines;
    size_t engine_count = rc_digest_engines(&engines);
    uint64_t span = (uint64_t)elements_spanned * rc_dtype_size(tensor.dtype);
    tensor.data = arena + ARENA - span;
    rc_view view;
    assert_true(rc_view_init(&view, &tensor));
    assert_int_equal(rc_view_span(&view), span);
    gather(flat, &tensor, view.bytes / view.element_size);
    uint64_t expected = reference(flat, view.bytes), chunks = rc_digest_chunks(&view);
    for (size_t e = 0; e < engine_count; e++) {
        uint64_t cut = test_below(seed, chunks + 1);
        assert_int_equal(
            rc_digest_finish(engines[e].sum(&view, 0, cut, NULL) + engines[e].sum(&view, cut, chunks, NULL),
                             view.bytes),
            expected);
    }
}

static void every_engine_agrees_on_every_layout(void **state)
{
    static const rc_dtype dtypes[] = {RC_UINT8,   RC_FLOAT16, RC_FLOAT32,
                                      RC_FLOAT32, RC_FLOAT64, RC_COMPLEX128};
    uint64_t seed = 1;
    for (int round = 0; round < 600; round++) {
        int64_t sizes[RANK], strides[RANK];
        rc_tensor tensor = {.dtype = dtypes[test_below(&seed, 6)],
                            .rank = (uint32_t)test_below(&seed, RANK + 1),
                            .sizes = sizes,
                            .strides = strides};
        check_engines(*state, tensor, random_layout(&seed, tensor.rank, sizes, strides), &seed);
    }
}

static void every_length_of_a_last_chunk_agrees(void **state)
{
    uint64_t seed = 3;
    for (int64_t size = 1; size <= 2 * RC_DIGEST_CHUNK; size++)
        check_engines(*state, (rc_tensor){.rank = 1, .sizes = &size, .strides = &(int64_t){1}}, size, &seed);
}

static void transposed_rows_of_whole_chunks_agree(void **state)
{
    static const int64_t heights[] = {8, 15, 16, 17, 23, 24, 31, 33, 255, 256, 257, 275};
    uint64_t seed = 2;
    for (size_t i = 0; i < sizeof heights / sizeof *heights; i++) {
        for (int64_t columns = 256; columns <= 768; columns += 512) {
            int64_t rows = heights[i], pitch = rows + (int64_t)test_below(&seed, 3);
            rc_tensor tensor = {.dtype = RC_FLOAT32,
                                .rank = 3,
                                .sizes = (int64_t[]){2, rows, columns},
                                .strides = (int64_t[]){pitch * columns, 1, pitch}};
            check_engines(*state, tensor, (2 * columns - 1) * pitch + rows, &seed);
        }
    }
}

static void heads_that_lie_apart_agree(void **state)
{
    uint64_t seed = 4;
    for (int64_t width = 32; width <= 512; width += 32) {
        for (int64_t length = 1; length <= 40; length += length < 8 ? 1 : 16) {
            int64_t pitch = test_below(&seed, 8) ? 3 * width + (int64_t)test_below(&seed, 3) : 0;
            int64_t batch = (length - 1) * pitch + 3 * width;
            rc_tensor tensor = {.dtype = RC_BFLOAT16,
                                .rank = 4,
                                .sizes = (int64_t[]){2, 3, length, width},
                                .strides = (int64_t[]){batch, width, pitch, 1}};
            check_engines(*state, tensor, 2 * batch, &seed);
        }
    }
}

static void malformed_tensors_have_no_view(void **state)
{
    (void)state;
    rc_view view;
    assert_false(rc_view_init(&view, &(rc_tensor){.rank = 1}));
    assert_false(rc_view_init(&view, &(rc_tensor){.rank = 1, .sizes = (int64_t[]){-1}}));
    assert_false(rc_view_init(&view, &(rc_tensor){.rank = 2, .sizes = (int64_t[]){INT64_MAX, 4}}));
    assert_false(
        rc_view_init(&view, &(rc_tensor){.rank = 1, .sizes = (int64_t[]){2}, .strides = (int64_t[]){-1}}));
    assert_false(rc_view_init(&view, &(rc_tensor){.dtype = RC_DTYPE_COUNT}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_format_is_pinned),
        cmocka_unit_test(order_length_and_single_bits_count),
        cmocka_unit_test(every_engine_agrees_on_every_layout),
        cmocka_unit_test(every_length_of_a_last_chunk_agrees),
        cmocka_unit_test(transposed_rows_of_whole_chunks_agree),
        cmocka_unit_test(heads_that_lie_apart_agree),
        cmocka_unit_test(malformed_tensors_have_no_view),
    };
    return cmocka_run_group_tests(tests, make_arena, NULL);
}
