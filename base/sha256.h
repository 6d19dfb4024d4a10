/* SHA-256, for the few uses where someone could gain by forging a checksum. */
#ifndef RC_BASE_SHA256_H
#define RC_BASE_SHA256_H

#include <stddef.h>
#include <stdint.h>

typedef struct rc_sha256 {
    uint8_t bytes[32];
} rc_sha256;

rc_sha256 rc_sha256_of(const void *data, size_t size);

#endif
