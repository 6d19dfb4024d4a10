/* A sketch tells how far apart two tensors are that were never kept.
 *
 * Each element is added, with a sign, to one of 16 sums. Both choices come from its logical index, so the
 * sketch of a difference is the difference of the sketches, and its length estimates that difference's. The
 * same values in another type or layout have nearly the same sketch. A complex number is two elements.
 *
 * The elements go in groups of 16, and one hash of the group's number decides for them all:
 *
 *     sum of element i  = (i ^ (hash(i / 16) >> 16)) % 16
 *     it is subtracted if bit i % 16 of hash(i / 16) is set
 *
 * So neighbours never share a sum, and a column of any matrix is spread over all of them. */
#ifndef RC_TRACE_SKETCH_H
#define RC_TRACE_SKETCH_H

#include "trace/bytes.h"

#define RC_SKETCH_SUMS 16
#define RC_SKETCH_LEAST_BYTES (RC_SKETCH_SUMS * sizeof(float) + 7) /* of its encoding */

/* All zero is that of no elements. */
typedef struct rc_sketch {
    double sums[RC_SKETCH_SUMS];
    double squares;            /* the norm, squared */
    uint64_t nans, infinities; /* which the others leave out */
} rc_sketch;

/* Two rounds of a multiplication by an odd number, between shifts: every bit depends on every bit. */
static inline uint32_t rc_sketch_hash(uint32_t group)
{
    uint32_t hash = (group + 1) * 0x9E3779B1U;
    hash = (hash ^ hash >> 15) * 0x85EBCA6BU;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
    return hash ^ hash >> 16;
}

/* Adds the element that has this logical index. This is the definition, which faster code has to match. */
void rc_sketch_add_element(rc_sketch *sketch, uint64_t index, double value);

/* Adds the sketch of other elements of the same tensor. */
void rc_sketch_join(rc_sketch *sketch, const rc_sketch *more);

/* Estimates the L2 distance between `a` and `factor` times `b`, over their finite elements. */
double rc_sketch_distance(const rc_sketch *a, const rc_sketch *b, double factor);

/* The distance as a share of the larger norm. At least 1 if they differ in their NaNs or infinities. */
double rc_sketch_gap(const rc_sketch *a, const rc_sketch *b);

/* The factor that brings `b` nearest to `a`. */
double rc_sketch_factor(const rc_sketch *a, const rc_sketch *b);

/* About 71 bytes: the sums and the norm as float32, all divided by one power of two. */
void rc_sketch_encode(rc_bytes *bytes, const rc_sketch *sketch);
void rc_sketch_decode(rc_cursor *cursor, rc_sketch *sketch);

#endif
