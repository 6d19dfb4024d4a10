/* Where a tensor's elements lie in memory, in the simplest form that keeps their order. */
#ifndef RC_TRACE_VIEW_H
#define RC_TRACE_VIEW_H

#include "record/guest/reprocheck.h"

#define RC_VIEW_RANK_LIMIT 16 /* after dimensions are merged; a tensor with more is unseen */

typedef struct rc_view {
    const uint8_t *data;
    uint64_t bytes; /* of all elements in logical order */
    rc_dtype dtype;
    uint32_t element_size;
    uint32_t rank;     /* at least 1; no size is 1 unless it is the only one */
    bool wants_sketch; /* from a device, with its digest; false at first */
    int64_t sizes[RC_VIEW_RANK_LIMIT];
    int64_t strides[RC_VIEW_RANK_LIMIT]; /* in bytes */
} rc_view;

uint32_t rc_dtype_size(rc_dtype dtype);
const char *rc_dtype_name(rc_dtype dtype);
bool rc_dtype_is_float(rc_dtype dtype);

static inline bool rc_dtype_is_integer(rc_dtype dtype)
{
    return dtype >= RC_BOOL && dtype <= RC_INT64;
}

/* False if the tensor is malformed or has too many dimensions that cannot be merged. */
bool rc_view_init(rc_view *view, const rc_tensor *tensor);

/* The bytes from the first element to the end of the last. */
uint64_t rc_view_span(const rc_view *view);

/* Whether the elements fill their span, each byte once. */
bool rc_view_is_dense(const rc_view *view);

static inline bool rc_view_is_contiguous(const rc_view *view)
{
    return view->rank == 1 && view->strides[0] == view->element_size;
}

#endif
