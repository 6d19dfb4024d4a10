#include "record/guest/site_cache.h"

#include "trace/hash.h"

enum {
    BYTES_LIMIT = 16 << 20 /* programs with ever new shapes have ever new sites */
};

/* The constants are odd, and far from any size, flag or address. */
static inline uint64_t mix(uint64_t hash, uint64_t first, uint64_t second)
{
    __uint128_t product = (__uint128_t)(hash ^ first ^ 0xA0761D6478BD642FU) * (second ^ 0xE7037ED1A0B428DBU);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t pair(uint32_t low, uint32_t high)
{
    return low | (uint64_t)high << 32;
}

static uint64_t hash_of(const char *text)
{
    return text && *text ? rc_hash_bytes(text, strlen(text)) : 0;
}

__attribute__((noinline)) static uint64_t mix_operands(uint64_t hash, const rc_tensor *tensors, size_t count,
                                                       const rc_scalar *scalars, size_t scalar_count,
                                                       bool outlined)
{
    hash = mix(hash, count, scalar_count);
    for (size_t i = 0; i < scalar_count; i++)
        hash = mix(hash, (uintptr_t)scalars[i].name, scalars[i].type);
    for (const rc_tensor *tensor = tensors; count--; tensor++) {
        hash = mix(hash, (uintptr_t)tensor->name, pair(tensor->dtype, tensor->rank));
        hash = mix(hash, (uintptr_t)tensor->label, pair(tensor->device, tensor->flags));
        for (uint32_t d = 0; !outlined && d < tensor->rank; d++)
            hash =
                mix(hash, (uint64_t)tensor->sizes[d], (uint64_t)(tensor->strides ? tensor->strides[d] : -1));
    }
    return hash;
}

uint64_t rc_site_cache_key(const rc_operator *op, bool outlined)
{
    uint64_t hash = mix(0, (uintptr_t)op->name, (uintptr_t)op->variant);
    hash = mix(hash, (uintptr_t)op->origins, pair(op->kind, op->flags));
    hash = mix(hash, op->code, pair(op->threads, op->place));
    hash = mix(hash, op->source, hash_of(op->arguments));
    hash = mix(hash, hash_of(op->settings), outlined);
    return mix_operands(hash, op->reads, op->read_count, op->scalars, op->scalar_count, outlined);
}

uint64_t rc_site_cache_result_key(uint64_t rest, const rc_result *result, bool outlined)
{
    if (!result)
        return mix(rest, 0, 0);
    return mix_operands(mix(rest, 0, 1), result->writes, result->write_count, result->scalars,
                        result->scalar_count, outlined);
}

rc_cached_site *rc_site_cache_find(const rc_site_cache *site_cache, uint64_t fingerprint)
{
    const uint64_t *at = rc_map_find(&site_cache->by_fingerprint, fingerprint);
    return at ? (rc_cached_site *)(site_cache->all.data + *at) : NULL;
}

rc_cached_site *rc_site_cache_add(rc_site_cache *site_cache, uint64_t fingerprint, const rc_bytes *encoding)
{
    if (site_cache->all.size + site_cache->encodings.size > BYTES_LIMIT)
        rc_site_cache_clear(site_cache);
    bool has_room = !encoding->failed && rc_bytes_reserve(&site_cache->all, sizeof(rc_cached_site)) &&
                    rc_bytes_reserve(&site_cache->encodings, encoding->size);
    uint64_t *at = has_room ? rc_map_insert(&site_cache->by_fingerprint, fingerprint) : NULL;
    if (!at)
        return NULL;
    *at = site_cache->all.size;
    rc_cached_site added = {.encoding_at = site_cache->encodings.size, .encoding_size = encoding->size};
    rc_bytes_put(&site_cache->all, &added, sizeof added);
    rc_bytes_put(&site_cache->encodings, encoding->data, encoding->size);
    return (rc_cached_site *)(site_cache->all.data + *at);
}

void rc_site_cache_put_encoding(const rc_site_cache *site_cache, const rc_cached_site *cached, rc_bytes *site)
{
    rc_bytes_put(site, site_cache->encodings.data + cached->encoding_at, cached->encoding_size);
}

void rc_site_cache_clear(rc_site_cache *site_cache)
{
    rc_map_clear(&site_cache->by_fingerprint);
    rc_bytes_clear(&site_cache->all);
    rc_bytes_clear(&site_cache->encodings);
}
