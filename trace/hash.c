#include "trace/hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t rc_hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(size ? data : "", size);
}

uint64_t rc_hash_mix(uint64_t hash, uint64_t value)
{
    const uint64_t pair[2] = {hash, value};
    return XXH3_64bits(pair, sizeof pair);
}

uint64_t rc_hash_mix_string(uint64_t hash, const char *text)
{
    return rc_hash_mix(hash, rc_hash_bytes(text, strlen(text)));
}
