#ifndef RC_BINDING_MIX_H
#define RC_BINDING_MIX_H

#include <stdint.h>

/* Extends a running hash, for keys that never leave the process. The result depends only on `hash ^ word`, so
 * each word needs a round of its own. The constants are wyhash's first and 2^64 over the golden ratio. */
static inline uint64_t rc_mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0xA0761D6478BD642FU) * 0x9E3779B97F4A7C15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#endif
