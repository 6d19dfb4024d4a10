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
    RC_STREAMS = 3, /* as many as AVX2 has registers for */
    RC_COLUMN_ROWS_FEWEST = 16,
    RC_COLUMN_ROWS_MOST = 256
};

#if defined(__AVX512F__)
typedef uint64_t rc_vector __attribute__((vector_size(64)));
#define RC_INTRINSIC(name, a, b) ((rc_vector)_mm512_##name((__m512i)(a), (__m512i)(b)))
#define RC_SWAP_PAIRS(a) ((rc_vector)_mm512_shuffle_epi32((__m512i)(a), _MM_PERM_BADC))
#elif defined(__AVX2__)
typedef uint64_t rc_vector __attribute__((vector_size(32)));
#define RC_INTRINSIC(name, a, b) ((rc_vector)_mm256_##name((__m256i)(a), (__m256i)(b)))
#define RC_SWAP_PAIRS(a) ((rc_vector)_mm256_shuffle_epi32((__m256i)(a), _MM_SHUFFLE(1, 0, 3, 2)))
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

#ifndef RC_INTRINSIC

static uint64_t rc_chunks_sum(const uint8_t *data, uint64_t count, uint64_t index, uintptr_t next)
{
    (void)next;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t pair[2] = {XXH3_64bits(data + i * RC_DIGEST_CHUNK, RC_DIGEST_CHUNK), index + i};
        sum += XXH3_64bits(pair, sizeof pair);
    }
    return sum;
}

static uint64_t rc_streams_sum(const uint8_t *data, uint64_t length, uint64_t index)
{
    return rc_chunks_sum(data, RC_STREAMS * length, index, 0);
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

RC_ALWAYS_INLINE uint64_t rc_secret_word(size_t offset)
{
    uint64_t word;
    memcpy(&word, XXH3_kSecret + offset, sizeof word);
    return word;
}

RC_ALWAYS_INLINE rc_vector rc_secret_vector(size_t offset, size_t part)
{
    rc_vector vector;
    memcpy(&vector, XXH3_kSecret + offset + part * sizeof vector, sizeof vector);
    return vector;
}

/* Its offset in the secret. The last starts one byte later than the others' pattern would have it. */
RC_ALWAYS_INLINE size_t rc_stripe_key(size_t stripe)
{
    return stripe * XXH_SECRET_CONSUME_RATE + (stripe + 1) / RC_STRIPES;
}

RC_ALWAYS_INLINE rc_vector rc_words_product(rc_vector words, rc_vector key)
{
    rc_vector keyed = words ^ key;
    return RC_INTRINSIC(mul_epu32, keyed, keyed >> 32);
}

/* The library's own versions of these two are compiled with other options, and so are not always inlined. */
RC_ALWAYS_INLINE uint64_t rc_fold(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

RC_ALWAYS_INLINE uint64_t rc_avalanche(uint64_t hash)
{
    hash = (hash ^ hash >> 37) * 0x165667919E3779F9U;
    return hash ^ hash >> 32;
}

/* Merges a chunk's lanes, which lie `pitch` words apart and have their merging keys applied. Then hashes the
 * result with the index, as XXH3 does with 16 bytes. */
RC_ALWAYS_INLINE uint64_t rc_lanes_term(const uint64_t *lanes, size_t pitch, uint64_t index)
{
    uint64_t hash = RC_DIGEST_CHUNK * XXH_PRIME64_1;
#pragma GCC unroll 4
    for (size_t lane = 0; lane < RC_LANES; lane += 2)
        hash += rc_fold(lanes[lane * pitch], lanes[(lane + 1) * pitch]);
    uint64_t low = rc_avalanche(hash) ^ rc_secret_word(24) ^ rc_secret_word(32);
    uint64_t high = index ^ rc_secret_word(40) ^ rc_secret_word(48);
    return rc_avalanche(16 + __builtin_bswap64(low) + high + rc_fold(low, high));
}

RC_ALWAYS_INLINE void rc_stripe_add(rc_vector *products, rc_vector *sums, const uint8_t *data, size_t stripe)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++) {
        rc_vector words = rc_vector_load(data + part * sizeof words);
        products[part] += rc_words_product(words, rc_secret_vector(rc_stripe_key(stripe), part));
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
        rc_vector total = products[part] + RC_SWAP_PAIRS(sums[part]);
        total ^= rc_secret_vector(XXH_SECRET_MERGEACCS_START, part);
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

/* The lanes' products for a chunk of zeros. The compiler works them out. */
RC_ALWAYS_INLINE void rc_products_of_zeros(rc_vector *products)
{
    uint64_t lanes[RC_LANES] = XXH3_INIT_ACC;
#pragma GCC unroll 16
    for (size_t stripe = 0; stripe < RC_STRIPES; stripe++) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < RC_LANES; lane++) {
            uint64_t key = rc_secret_word(rc_stripe_key(stripe) + lane * sizeof key);
            lanes[lane] += (key & UINT32_MAX) * (key >> 32);
        }
    }
    memcpy(products, lanes, sizeof lanes);
}

/* The term of a chunk that is `size` bytes and then zeros. Most tiny tensors are only this, so it starts from
 * zeros throughout, and replaces the stripes that hold something. */
__attribute__((noinline)) static uint64_t rc_short_chunk_term(const uint8_t *data, size_t size,
                                                              uint64_t index)
{
    _Alignas(rc_vector) uint8_t partial[RC_STRIPE] = {0};
    size_t whole = size / RC_STRIPE, used = (size + RC_STRIPE - 1) / RC_STRIPE;
    if (whole < used)
        memcpy(partial, data + whole * RC_STRIPE, rc_any_size(size % RC_STRIPE));
    rc_vector products[RC_STRIPE_VECTORS], sums[RC_STRIPE_VECTORS] = {0};
    rc_products_of_zeros(products);
#pragma GCC unroll 1
    for (size_t stripe = 0; stripe < used; stripe++) {
        rc_stripe_add(products, sums, stripe < whole ? data + stripe * RC_STRIPE : partial, stripe);
#pragma GCC unroll 2
        for (size_t part = 0; part < RC_STRIPE_VECTORS; part++)
            products[part] -= rc_words_product((rc_vector){0}, rc_secret_vector(rc_stripe_key(stripe), part));
    }
    _Alignas(rc_vector) uint64_t lanes[RC_LANES];
    rc_lanes_store(lanes, products, sums);
    return rc_lanes_term(lanes, 1, index);
}

/* Merging lags behind, so that its scalar multiplications run beside the vectors of a later chunk. As many
 * bytes as are read are prefetched, from `next` on. */
__attribute__((noinline)) static uint64_t rc_chunks_sum(const uint8_t *data, uint64_t count, uint64_t index,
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

/* Adds the same stripe of each stream. The words are loaded twice, by instructions that also use them, which
 * is one instruction fewer than loading them once. */
RC_ALWAYS_INLINE void rc_streams_add(rc_vector products[][RC_STRIPE_VECTORS],
                                     rc_vector sums[][RC_STRIPE_VECTORS], const uint8_t *const at[RC_STREAMS],
                                     size_t offset, size_t keys)
{
#pragma GCC unroll 2
    for (size_t part = 0; part < RC_STRIPE_VECTORS; part++, offset += sizeof(rc_vector)) {
        rc_vector key = rc_secret_vector(keys, part), words;
        RC_SETTLE(key);
#pragma GCC unroll 4
        for (size_t i = 0; i < RC_STREAMS; i++) {
            memcpy(&words, at[i] + offset, sizeof words);
            products[i][part] += rc_words_product(words, key);
            __asm__("" : "+v"(products[i][part]) : : "memory");
            memcpy(&words, at[i] + offset, sizeof words);
            sums[i][part] += words;
            RC_SETTLE(sums[i][part]);
        }
    }
}

/* Fills the lanes of one chunk of each stream, and moves the streams on. */
RC_ALWAYS_INLINE void rc_streams_fill(uint64_t lanes[RC_STREAMS][RC_LANES], const uint8_t *at[RC_STREAMS])
{
    enum {
        TURN = 4 /* stripes */
    };
    rc_vector products[RC_STREAMS][RC_STRIPE_VECTORS], sums[RC_STREAMS][RC_STRIPE_VECTORS] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < RC_STREAMS; i++)
        memcpy(products[i], rc_first_lanes, sizeof products[i]);
#pragma GCC unroll 1
    for (size_t first = 0; first < RC_STRIPES; first += TURN) {
        size_t keys = first * XXH_SECRET_CONSUME_RATE;
#pragma GCC unroll 4
        for (size_t stripe = 0; stripe < TURN; stripe++, keys += XXH_SECRET_CONSUME_RATE)
            rc_streams_add(products, sums, at, stripe * RC_STRIPE,
                           stripe < TURN - 1 ? keys : rc_stripe_key(first + stripe));
#pragma GCC unroll 4
        for (size_t i = 0; i < RC_STREAMS; i++) {
            at[i] += (size_t)TURN * RC_STRIPE;
            __asm__("" : "+r"(at[i])); /* or they would share an index register, which is slower */
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < RC_STREAMS; i++)
        rc_lanes_store(lanes[i], products[i], sums[i]);
}

/* The terms of RC_STREAMS runs of `length` chunks, which lie end to end and are read side by side. They share
 * their keys, and the processor's own prefetcher fetches three streams from memory faster than any one. */
__attribute__((noinline)) static uint64_t rc_streams_sum(const uint8_t *data, uint64_t length, uint64_t index)
{
    _Alignas(rc_vector) uint64_t lanes[2][RC_STREAMS][RC_LANES];
    const uint8_t *at[RC_STREAMS];
#pragma GCC unroll 4
    for (size_t i = 0; i < RC_STREAMS; i++)
        at[i] = data + i * length * RC_DIGEST_CHUNK;
    uint64_t sum = 0;
    for (uint64_t done = 0; done <= length; done++) {
        if (done < length)
            rc_streams_fill(lanes[done % 2], at);
        if (!done)
            continue;
#pragma GCC unroll 4
        for (size_t i = 0; i < RC_STREAMS; i++)
            sum += rc_lanes_term(lanes[(done - 1) % 2][i], 1, index + i * length + done - 1);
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
static uint64_t rc_columns_sum(const uint8_t *data, int64_t stride, uint64_t rows, uint64_t index,
                               uint64_t index_step)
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
                keys[i / 2][i % 2] = (rc_vector){0} + rc_secret_word(rc_stripe_key(stripe + i / 2) +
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
    for (size_t lane = 0; lane < RC_LANES; lane++) {
        uint64_t key = rc_secret_word(XXH_SECRET_MERGEACCS_START + lane * sizeof key);
        for (uint64_t row = 0; row < rows; row += RC_VECTOR_ROWS) {
            rc_vector *pair = (rc_vector *)&lanes[lane][row];
            pair[0] ^= key, pair[1] ^= key;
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
