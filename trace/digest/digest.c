#include "trace/digest/digest.h"

#include "trace/hash.h"

uint64_t rc_digest_sum_avx512(const rc_view *view, uint64_t first, uint64_t last, rc_sketch *sketch);
uint64_t rc_digest_sum_avx2(const rc_view *view, uint64_t first, uint64_t last, rc_sketch *sketch);
uint64_t rc_digest_sum_baseline(const rc_view *view, uint64_t first, uint64_t last, rc_sketch *sketch);

static const rc_digest_engine all_engines[] = {
#ifdef __x86_64__
    {"avx512", rc_digest_sum_avx512},
    {"avx2", rc_digest_sum_avx2},
#endif
    {"baseline", rc_digest_sum_baseline},
};

static size_t fastest(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512f") ? 0 : __builtin_cpu_supports("avx2") ? 1 : 2;
#else
    return 0;
#endif
}

size_t rc_digest_engines(const rc_digest_engine **engines)
{
    *engines = &all_engines[fastest()];
    return sizeof all_engines / sizeof *all_engines - fastest();
}

uint64_t rc_digest_sum(const rc_view *view, uint64_t first, uint64_t last, rc_sketch *sketch)
{
    return all_engines[fastest()].sum(view, first, last, sketch);
}

uint64_t rc_digest_finish(uint64_t sum, uint64_t bytes)
{
    return rc_hash_mix(sum, bytes);
}

uint64_t rc_digest_view(const rc_view *view)
{
    return rc_digest_finish(rc_digest_sum(view, 0, rc_digest_chunks(view), NULL), view->bytes);
}
