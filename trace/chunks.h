/* The digest's terms, with the widest vectors that the including file is compiled for.
 *
 * For 1,024 bytes, XXH3 sums a product of each 8-byte word into one of 8 lanes, over 16 stripes of 64 bytes,
 * and then merges the lanes. The library's loop has to serve any length and one run of memory. These serve
 * one length, and since a sum has no order, they take the words from wherever a view has them. Tests hold
 * them to the library's results. */
#ifndef RC_TRACE_CHUNKS_H
#define RC_TRACE_CHUNKS_H

#include "trace/digest.h"
#include "trace/transpose.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    RC_LANES = 8,
    RC_STRIPE = 64,
    RC_STRIPES = RC_DIGEST_CHUNK / RC_STRIPE,
    RC_COLUMN_ROWS_FEWEST = 16,
    RC_COLUMN_ROWS_MOST = 256
};

#if defined(__AVX512F__)
typedef uint64_t rc_vector __attribute__((vector_size(64)));
#define RC_INTRINSIC(name, a, b) ((rc_vector)_mm512_##name((__m512i)(a), (__m512i)(b)))
#elif defined(__AVX2__)
typedef uint64_t rc_vector __attribute__((vector_size(32)));
#define RC_INTRINSIC(name, a, b) ((rc_vector)_mm256_##name((__m256i)(a), (__m256i)(b)))
#endif

/* A compiler that knows a size to be small copies with a string instruction, which is slow to start. */
RC_ALWAYS_INLINE uint64_t rc_any_size(uint64_t size)
{
    __asm__("" : "+r"(size));
    return size;
}

/* The address may lie anywhere. */
RC_ALWAYS_INLINE void rc_prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address);
}

RC_ALWAYS_INLINE uint64_t rc_chunk_term(uint64_t hash, uint64_t index)
{
    const uint64_t pair[2] = {hash, index};
    return XXH3_len_9to16_64b((const uint8_t *)pair, sizeof pair, XXH3_kSecret, 0);
}

#ifndef RC_INTRINSIC

static uint64_t rc_chunks_sum(const uint8_t *data, uint64_t count, uint64_t index, uintptr_t next)
{
    (void)next;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += rc_chunk_term(XXH3_64bits(data + i * RC_DIGEST_CHUNK, RC_DIGEST_CHUNK), index + i);
    return sum;
}

static uint64_t rc_short_chunk_term(const uint8_t *data, size_t size, uint64_t index)
{
    uint8_t chunk[RC_DIGEST_CHUNK] = {0};
    return rc_chunks_sum(memcpy(chunk, data, size), 1, index, 0);
}

#else

enum {
    RC_VECTOR_WORDS = sizeof(rc_vector) / sizeof(uint64_t),
    RC_VECTOR_ROWS = sizeof(rc_vector) / sizeof(uint32_t),
    RC_STRIPE_VECTORS = RC_STRIPE / sizeof(rc_vector)
};

/* Keeps the compiler from loading a vector twice, and from regrouping a sum until registers run out. */
#define RC_SETTLE(vector) __asm__("" : "+v"(vector))

static const uint64_t rc_first_lanes[RC_LANES] = XXH3_INIT_ACC;

RC_ALWAYS_INLINE rc_vector rc_vector_load(const void *data)
{
    rc_vector vector;
    memcpy(&vector, data, sizeof vector);
    RC_SETTLE(vector);
    return vector;
}

RC_ALWAYS_INLINE const uint8_t *rc_stripe_key(size_t stripe)
{
    return XXH3_kSecret + (stripe < RC_STRIPES - 1
                               ? stripe * XXH_SECRET_CONSUME_RATE
                               : sizeof XXH3_kSecret - RC_STRIPE - XXH_SECRET_LASTACC_START);
}

RC_ALWAYS_INLINE rc_vector rc_words_product(rc_vector words, rc_vector key)
{
    rc_vector keyed = words ^ key;
    return RC_INTRINSIC(mul_epu32, keyed, keyed >> 32);
}

/* `lanes` are `pitch` words apart. */
RC_ALWAYS_INLINE uint64_t rc_lanes_term(const uint64_t *lanes, size_t pitch, uint64_t index)
{
    const uint8_t *secret = XXH3_kSecret + XXH_SECRET_MERGEACCS_START;
    uint64_t hash = RC_DIGEST_CHUNK * XXH_PRIME64_1;
#pragma GCC unroll 4
    for (size_t lane = 0; lane < RC_LANES; lane += 2) {
        const uint64_t pair[2] = {lanes[lane * pitch], lanes[(lane + 1) * pitch]};
        hash += XXH3_mix2Accs(pair, secret + lane * sizeof *lanes);
    }
    return rc_chunk_term(XXH3_avalanche(hash), index);
}

RC_ALWAYS_INLINE void rc_stripe_add(rc_vector *products, rc_vector *sums, const uint8_t *data, size_t stripe)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++) {
        rc_vector words = rc_vector_load(data + part * sizeof words), key;
        memcpy(&key, rc_stripe_key(stripe) + part * sizeof key, sizeof key);
        products[part] += rc_words_product(words, key);
        sums[part] += words;
        RC_SETTLE(products[part]);
        RC_SETTLE(sums[part]);
    }
}

RC_ALWAYS_INLINE void rc_lanes_store(uint64_t lanes[RC_LANES], const rc_vector *products,
                                     const rc_vector *sums)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++) {
        /* Each lane also gets the words of its neighbour. */
        rc_vector odd = RC_INTRINSIC(unpackhi_epi64, sums[part], sums[part]);
        rc_vector total = products[part] + RC_INTRINSIC(unpacklo_epi64, odd, sums[part]);
        memcpy(lanes + part * RC_VECTOR_WORDS, &total, sizeof total);
    }
}

RC_ALWAYS_INLINE void rc_lanes_fill(uint64_t lanes[RC_LANES], const uint8_t *chunk, uintptr_t next)
{
    rc_vector products[RC_STRIPE_VECTORS], sums[RC_STRIPE_VECTORS] = {0};
    memcpy(products, rc_first_lanes, sizeof products);
#pragma GCC unroll 16
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe++, chunk += RC_STRIPE) {
        rc_prefetch(next + stripe * RC_STRIPE);
        rc_stripe_add(products, sums, chunk, stripe);
    }
    rc_lanes_store(lanes, products, sums);
}

/* The term of a chunk that is `size` bytes and then zeros. Most tiny tensors are only this, so it is short.
 */
__attribute__((flatten, noinline)) static uint64_t rc_short_chunk_term(const uint8_t *data, size_t size,
                                                                       uint64_t index)
{
    _Alignas(rc_vector) uint8_t partial[RC_STRIPE] = {0};
    size_t whole = size / RC_STRIPE, used = (size + RC_STRIPE - 1) / RC_STRIPE;
    if (whole < used)
        memcpy(partial, data + whole * RC_STRIPE, rc_any_size(size % RC_STRIPE));
    rc_vector products[RC_STRIPE_VECTORS], sums[RC_STRIPE_VECTORS] = {0};
    memcpy(products, rc_first_lanes, sizeof products);
#pragma GCC unroll 1
    for (size_t stripe = 0; stripe < used; stripe++)
        rc_stripe_add(products, sums, stripe < whole ? data + stripe * RC_STRIPE : partial, stripe);
#pragma GCC unroll 1
    for (size_t stripe = used; stripe < RC_STRIPES; stripe++)
#pragma GCC unroll 2
        for (size_t part = 0; part < RC_STRIPE_VECTORS; part++)
            products[part] += rc_words_product(
                (rc_vector){0}, rc_vector_load(rc_stripe_key(stripe) + part * sizeof(rc_vector)));
    _Alignas(rc_vector) uint64_t lanes[RC_LANES];
    rc_lanes_store(lanes, products, sums);
    return rc_lanes_term(lanes, 1, index);
}

/* Merging lags behind, so that its scalar multiplications run beside the vectors of a later chunk. As many
 * bytes as are read are prefetched, from `next` on. */
__attribute__((flatten)) static uint64_t rc_chunks_sum(const uint8_t *data, uint64_t count, uint64_t index,
                                                       uintptr_t next)
{
    enum {
        LAG = 2,
        SLOTS = 4
    };
    _Alignas(rc_vector) uint64_t lanes[SLOTS][RC_LANES];
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count + LAG; i++) {
        if (i < count)
            rc_lanes_fill(lanes[i % SLOTS], data + i * RC_DIGEST_CHUNK, next + i * RC_DIGEST_CHUNK);
        if (i >= LAG)
            sum += rc_lanes_term(lanes[(i - LAG) % SLOTS], 1, index + i - LAG);
    }
    return sum;
}

/* Adds four neighbouring columns, which hold a word of two neighbouring lanes for each row. Unpacking leaves
 * rows 0 and 1 of every four in the first vector of a pair, and rows 2 and 3 in the second. */
RC_ALWAYS_INLINE void rc_columns_add(rc_vector lanes[2][2], const uint8_t *data, int64_t stride,
                                     const rc_vector keys[2])
{
#pragma GCC unroll 2
    for (int lane = 0; lane < 2; lane++, data += 2 * stride) {
        rc_vector low = rc_vector_load(data), high = rc_vector_load(data + stride);
        rc_vector words[2] = {RC_INTRINSIC(unpacklo_epi32, low, high),
                              RC_INTRINSIC(unpackhi_epi32, low, high)};
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            lanes[lane][half] += rc_words_product(words[half], keys[lane]);
            lanes[!lane][half] += words[half];
        }
    }
}

/* The terms of one chunk from each of `rows` rows of 4-byte elements, where the rows are neighbours in memory
 * and the columns lie `stride` bytes apart. Nothing is transposed: a vector holds the same word of several
 * rows. The chunks' indices are `index_step` apart. */
__attribute__((flatten)) static uint64_t rc_columns_sum(const uint8_t *data, int64_t stride, uint64_t rows,
                                                        uint64_t index, uint64_t index_step)
{
    enum {
        PITCH = RC_COLUMN_ROWS_MOST + RC_LANES, /* so that the lanes do not share sets of the cache */
        AHEAD = 16 << 10,
        TURN = 2 * 4 * sizeof(rc_vector), /* the bytes that the innermost loop takes */
        TOGETHER = 2                      /* stripes */
    };
    _Alignas(rc_vector) uint64_t lanes[RC_LANES][PITCH];
    uint64_t last = rows - RC_VECTOR_ROWS; /* the last vector may overlap the one before it */
    /* The processor cannot foresee this order of loads, even where the columns have no gaps between them. */
    bool is_dense = stride == (int64_t)(rows * sizeof(uint32_t));
    uintptr_t next = (uintptr_t)data + AHEAD;
    for (size_t lane = 0; lane < RC_LANES; lane++) {
        rc_vector first = (rc_vector){0} + rc_first_lanes[lane];
        for (uint64_t row = 0; row < rows; row += RC_VECTOR_ROWS) {
            memcpy(&lanes[lane][row], &first, sizeof first);
            memcpy(&lanes[lane][row + RC_VECTOR_WORDS], &first, sizeof first);
        }
    }
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe += TOGETHER) {
        for (size_t lane = 0; lane < RC_LANES; lane += 2) {
            rc_vector keys[TOGETHER][2];
#pragma GCC unroll 4
            for (size_t i = 0; i < 2 * TOGETHER; i++)
                keys[i / 2][i % 2] = (rc_vector){0} + XXH_readLE64(rc_stripe_key(stripe + i / 2) +
                                                                   (lane + i % 2) * sizeof(uint64_t));
            const uint8_t *column = data + (int64_t)(stripe * RC_LANES + lane) * 2 * stride;
            for (uint64_t row = 0; row < rows; row += RC_VECTOR_ROWS) {
                rc_vector *even = (rc_vector *)&lanes[lane][row], *odd = (rc_vector *)&lanes[lane + 1][row];
                rc_vector sums[2][2] = {{even[0], even[1]}, {odd[0], odd[1]}};
                const uint8_t *at = column + (row < last ? row : last) * sizeof(uint32_t);
#pragma GCC unroll 2
                for (int64_t i = 0; i < TOGETHER; i++)
                    rc_columns_add(sums, at + i * RC_LANES * 2 * stride, stride, keys[i]);
#pragma GCC unroll 8
                for (size_t line = 0; is_dense && line < TURN; line += RC_STRIPE, next += RC_STRIPE)
                    rc_prefetch(next);
                even[0] = sums[0][0], even[1] = sums[0][1];
                odd[0] = sums[1][0], odd[1] = sums[1][1];
            }
        }
    }
    uint64_t sum = 0, whole = rows - rows % RC_VECTOR_ROWS;
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t slot = row < whole ? row : whole + row - last, within = slot % RC_VECTOR_ROWS;
        slot += (within & 2 ? RC_VECTOR_WORDS : 0) + within / 4 * 2 + within % 2 - within;
        sum += rc_lanes_term(&lanes[0][slot], PITCH, index + row * index_step);
    }
    return sum;
}

#define RC_HAS_COLUMNS
#endif

#endif
