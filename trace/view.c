#include "trace/view.h"

static const struct {
    const char *name;
    uint32_t size;
    bool is_float;
} dtypes[RC_DTYPE_COUNT] = {
    [RC_BYTES] = {"bytes", 1, false},
    [RC_BOOL] = {"bool", 1, false},
    [RC_UINT8] = {"uint8", 1, false},
    [RC_INT8] = {"int8", 1, false},
    [RC_UINT16] = {"uint16", 2, false},
    [RC_INT16] = {"int16", 2, false},
    [RC_UINT32] = {"uint32", 4, false},
    [RC_INT32] = {"int32", 4, false},
    [RC_UINT64] = {"uint64", 8, false},
    [RC_INT64] = {"int64", 8, false},
    [RC_FLOAT8_E4M3] = {"float8_e4m3", 1, true},
    [RC_FLOAT8_E5M2] = {"float8_e5m2", 1, true},
    [RC_FLOAT16] = {"float16", 2, true},
    [RC_BFLOAT16] = {"bfloat16", 2, true},
    [RC_FLOAT32] = {"float32", 4, true},
    [RC_FLOAT64] = {"float64", 8, true},
    [RC_COMPLEX32] = {"complex32", 4, true},
    [RC_COMPLEX64] = {"complex64", 8, true},
    [RC_COMPLEX128] = {"complex128", 16, true},
    [RC_FLOAT8_E8M0] = {"float8_e8m0", 1, false},
    [RC_FLOAT4_E2M1_X2] = {"float4_e2m1_x2", 1, false},
};

uint32_t rc_dtype_size(rc_dtype dtype)
{
    return dtypes[dtype].size;
}

const char *rc_dtype_name(rc_dtype dtype)
{
    return dtypes[dtype].name;
}

bool rc_dtype_is_float(rc_dtype dtype)
{
    return dtypes[dtype].is_float;
}

static void make_flat(rc_view *view, int64_t count)
{
    view->rank = 1;
    view->sizes[0] = count;
    view->strides[0] = view->element_size;
}

/* Appends a dimension, merged into the one before if the two are walked as one. */
static bool append(rc_view *view, int64_t size, int64_t stride)
{
    if (view->rank && view->strides[view->rank - 1] == size * stride) {
        view->sizes[view->rank - 1] *= size;
        view->strides[view->rank - 1] = stride;
        return true;
    }
    if (view->rank == RC_VIEW_RANK_LIMIT)
        return false;
    view->sizes[view->rank] = size;
    view->strides[view->rank++] = stride;
    return true;
}

__attribute__((noinline)) static bool append_all(rc_view *view, const rc_tensor *tensor)
{
    const int64_t reach_limit = INT64_MAX / RC_VIEW_RANK_LIMIT;
    view->rank = 0;
    for (uint32_t d = 0; d < tensor->rank; d++) {
        int64_t size = tensor->sizes[d], stride, reach;
        if (size == 1)
            continue;
        if (tensor->strides[d] < 0 ||
            __builtin_mul_overflow(tensor->strides[d], view->element_size, &stride) ||
            __builtin_mul_overflow(stride, size, &reach) || reach > reach_limit ||
            !append(view, size, stride))
            return false;
    }
    return true;
}

bool rc_view_init(rc_view *view, const rc_tensor *tensor)
{
    if ((unsigned)tensor->dtype >= RC_DTYPE_COUNT || (tensor->rank && !tensor->sizes))
        return false;
    view->data = tensor->data;
    view->dtype = tensor->dtype;
    view->wants_sketch = false;
    view->element_size = rc_dtype_size(tensor->dtype);
    int64_t count = 1, bytes;
    bool is_flat = true;
    for (uint32_t d = tensor->rank; d--;) {
        int64_t size = tensor->sizes[d];
        is_flat &= !tensor->strides || tensor->strides[d] == count || size == 1;
        if (size < 0 || __builtin_mul_overflow(count, size, &count))
            return false;
    }
    if (__builtin_mul_overflow(count, view->element_size, &bytes))
        return false;
    view->bytes = (uint64_t)bytes;
    if (bytes && !is_flat)
        return append_all(view, tensor);
    make_flat(view, count);
    return true;
}

uint64_t rc_view_span(const rc_view *view)
{
    uint64_t span = view->element_size;
    for (uint32_t d = 0; d < view->rank; d++)
        span += (uint64_t)(view->sizes[d] - 1) * (uint64_t)view->strides[d];
    return view->bytes ? span : 0;
}

bool rc_view_is_dense(const rc_view *view)
{
    int64_t expected = view->element_size;
    for (uint32_t placed = 0; placed < view->rank; placed++) {
        uint32_t d = 0;
        while (d < view->rank && view->strides[d] != expected)
            d++;
        if (d == view->rank)
            return false;
        expected *= view->sizes[d];
    }
    return true;
}
