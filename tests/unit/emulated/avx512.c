/* The digest's AVX-512 engine on SIMDe, so that its tests run on any x86-64 processor. */
#include "trace/digest/digest.h"

/* Before __AVX512F__ is defined, or both would use the real instructions. */
#define XXH_INLINE_ALL
#include <xxhash.h>
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

typedef uint32_t sixteen_words __attribute__((vector_size(64)));

/* SIMDe 0.7 lacks these two. */
static __m512i shuffle_words(__m512i vector, unsigned order)
{
    sixteen_words from = (sixteen_words)vector, to = {0};
    for (unsigned i = 0; i < 16; i++)
        to[i] = from[i / 4 * 4 + (order >> i % 4 * 2 & 3)];
    return (__m512i)to;
}

static void store_some_words(uint8_t *out, unsigned mask, __m512i vector)
{
    for (size_t i = 0; i < 16; i++) {
        if (mask >> i & 1)
            memcpy(out + 4 * i, (const uint8_t *)&vector + 4 * i, 4);
    }
}

#undef _mm512_shuffle_epi32
#undef _mm512_mask_storeu_epi32
#undef _MM_PERM_BADC
#undef __mmask16
#define _mm512_shuffle_epi32 shuffle_words
#define _mm512_mask_storeu_epi32 store_some_words
#define _MM_PERM_BADC 0x4E
#define __mmask16 uint16_t
#define __AVX512F__ 1

#define RC_HELD(vector) "+m"(vector)
#define RC_ENGINE emulated_sum
#include "trace/digest/engine.c" // NOLINT(bugprone-suspicious-include)

/* The build gives this another name than the library's, here and in the tests. */
size_t rc_digest_engines(const rc_digest_engine **engines)
{
    static const rc_digest_engine engine = {"emulated avx512", emulated_sum};
    *engines = &engine;
    return 1;
}
