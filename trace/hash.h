/* Plain XXH3, for keys and checksums. Tensors use trace/digest/digest.h. */
#ifndef RC_TRACE_HASH_H
#define RC_TRACE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

uint64_t rc_hash_bytes(const void *data, size_t size);

/* Of a regular file's bytes: equal to rc_hash_bytes of them. On failure errno says why. */
bool rc_hash_file(const char *path, uint64_t *hash);

/* Extends a running hash. The order matters. */
uint64_t rc_hash_mix(uint64_t hash, uint64_t value);
uint64_t rc_hash_mix_string(uint64_t hash, const char *text);

#ifdef __cplusplus
}
#endif

#endif
