/* The digest of a tensor's elements in logical order, so that layout alone is never a difference:
 *
 *     chunk_i = the i-th 1,024 bytes, the last one padded with zeros
 *     sum     = the sum over i of XXH3_64(le64(XXH3_64(chunk_i)) || le64(i)), mod 2^64
 *     digest  = XXH3_64(le64(sum) || le64(byte length))
 *
 * The sum lets any number of threads share the work; the index makes it notice permutations. */
#ifndef RC_TRACE_DIGEST_H
#define RC_TRACE_DIGEST_H

#include "trace/sketch.h"
#include "trace/view.h"

#define RC_DIGEST_NAME "xxh3-sum-1024"
#define RC_DIGEST_CHUNK 1024 /* one block of XXH3. Another size would change every stored digest */

static inline uint64_t rc_digest_chunks(const rc_view *view)
{
    return (view->bytes + RC_DIGEST_CHUNK - 1) / RC_DIGEST_CHUNK;
}

/* The share of the sum that chunks `first` to `last`, excluded, contribute. In the same pass
 * their elements are added to `sketch`, unless that is NULL. */
uint64_t rc_digest_sum(const rc_view *view, uint64_t first, uint64_t last, rc_sketch *sketch);

uint64_t rc_digest_finish(uint64_t sum, uint64_t bytes);

uint64_t rc_digest_view(const rc_view *view);

/* One build of the inner loops. All give the same sums. */
typedef struct rc_digest_engine {
    const char *name;
    uint64_t (*sum)(const rc_view *view, uint64_t first, uint64_t last, rc_sketch *sketch);
} rc_digest_engine;

/* The engines that this processor can run, the fastest first. */
size_t rc_digest_engines(const rc_digest_engine **engines);

#endif
