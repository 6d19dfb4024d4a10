/* XXH3's arithmetic, with the widest vectors that the including file is compiled for.
 *
 * For 1,024 bytes, XXH3 sums a product of each 8-byte word into one of 8 lanes, over 16 stripes of 64 bytes,
 * and then merges the lanes. The library's loop has to serve any length and one run of memory. The loops of
 * chunks.h, streams.h and columns.h serve one length, and since a sum has no order, they take the words from
 * wherever a view has them. Tests hold them to the library's results. */
#ifndef RC_DIGEST_LANES_H
#define RC_DIGEST_LANES_H

#include "trace/digest/digest.h"
#include "trace/digest/transpose.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    RC_LANES = 8,   /* XXH3's accumulators */
    RC_STRIPE = 64, /* the bytes that XXH3 feeds to them at a time */
    RC_STRIPES = RC_DIGEST_CHUNK / RC_STRIPE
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

#ifdef RC_INTRINSIC

enum {
    RC_VECTOR_WORDS = sizeof(rc_vector) / sizeof(uint64_t),
    RC_STRIPE_VECTORS = RC_STRIPE / sizeof(rc_vector)
};

/* An assembly operand that is read and written. An emulated vector fits no register. */
#ifndef RC_HELD
#define RC_HELD(vector) "+v"(vector)
#endif

/* Keeps the compiler from loading a vector twice, and from regrouping a sum until registers run out. */
#define RC_SETTLE(vector) __asm__("" : RC_HELD(vector))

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

/* The library's own versions of these two are compiled with other options, and so are not always inlined. GCC
 * passes a 128-bit product through the stack. */
RC_ALWAYS_INLINE uint64_t rc_fold(uint64_t a, uint64_t b)
{
    uint64_t high;
    __asm__("mulq %2" : "+a"(a), "=d"(high) : "r"(b) : "cc");
    return a ^ high;
}

/* XXH3's, with its constants. */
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

#endif

#endif
