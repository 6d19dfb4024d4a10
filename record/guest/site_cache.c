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

uint64_t rc_opening_fingerprint(const rc_operator *op, bool outlined)
{
    uint64_t hash = mix(0, (uintptr_t)op->name, (uintptr_t)op->variant);
    hash = mix(hash, (uintptr_t)op->origins, pair(op->kind, op->flags));
    hash = mix(hash, op->code, pair(op->threads, op->place));
    hash = mix(hash, op->source, hash_of(op->arguments));
    hash = mix(hash, hash_of(op->settings), outlined);
    return mix_operands(hash, op->reads, op->read_count, op->scalars, op->scalar_count, outlined);
}

uint64_t rc_closing_fingerprint(uint64_t rest, const rc_result *result, bool outlined)
{
    if (!result)
        return mix(rest, 0, 0);
    return mix_operands(mix(rest, 0, 1), result->writes, result->write_count, result->scalars,
                        result->scalar_count, outlined);
}

rc_opening *rc_openings_find(const rc_openings *openings, uint64_t fingerprint)
{
    const uint64_t *at = rc_map_find(&openings->by_fingerprint, fingerprint);
    return at ? (rc_opening *)(openings->all.data + *at) : NULL;
}

rc_opening *rc_openings_add(rc_openings *openings, uint64_t fingerprint, const rc_bytes *encoding)
{
    if (openings->all.size + openings->encodings.size > BYTES_LIMIT)
        rc_openings_clear(openings);
    bool has_room = !encoding->failed && rc_bytes_reserve(&openings->all, sizeof(rc_opening)) &&
                    rc_bytes_reserve(&openings->encodings, encoding->size);
    uint64_t *at = has_room ? rc_map_insert(&openings->by_fingerprint, fingerprint) : NULL;
    if (!at)
        return NULL;
    *at = openings->all.size;
    rc_opening added = {.encoding_at = openings->encodings.size, .encoding_size = encoding->size};
    rc_bytes_put(&openings->all, &added, sizeof added);
    rc_bytes_put(&openings->encodings, encoding->data, encoding->size);
    return (rc_opening *)(openings->all.data + *at);
}

void rc_openings_put_encoding(const rc_openings *openings, const rc_opening *opening, rc_bytes *site)
{
    rc_bytes_put(site, openings->encodings.data + opening->encoding_at, opening->encoding_size);
}

void rc_openings_clear(rc_openings *openings)
{
    rc_map_clear(&openings->by_fingerprint);
    rc_bytes_clear(&openings->all);
    rc_bytes_clear(&openings->encodings);
}
