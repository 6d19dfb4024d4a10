#include "cupti/probe/defined_sketch.h"

#include <math.h>

/* A type without infinities has only one NaN for each sign. */
static double decode_float(uint64_t bits, int exponent_bits, int fraction_bits, bool has_infinities)
{
    uint64_t unit = UINT64_C(1) << fraction_bits, fraction = bits % unit;
    int top = (1 << exponent_bits) - 1, exponent = (int)(bits >> fraction_bits) & top;
    if (exponent == top && (has_infinities || fraction == unit - 1))
        return fraction ? NAN : INFINITY;
    double size = ldexp((double)(exponent ? unit + fraction : fraction),
                        (exponent ? exponent : 1) - top / 2 - fraction_bits);
    return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

static double decode(uint64_t bits, rc_dtype type)
{
    switch (type) {
    case RC_FLOAT8_E4M3:
        return decode_float(bits, 4, 3, false);
    case RC_FLOAT8_E5M2:
        return decode_float(bits, 5, 2, true);
    case RC_BFLOAT16:
        return decode_float(bits, 8, 7, true);
    case RC_FLOAT16:
    case RC_COMPLEX32:
        return decode_float(bits, 5, 10, true);
    case RC_FLOAT32:
    case RC_COMPLEX64:
        return decode_float(bits, 8, 23, true);
    case RC_FLOAT64:
    case RC_COMPLEX128:
        return decode_float(bits, 11, 52, true);
    case RC_INT8:
        return (int8_t)bits;
    case RC_INT16:
        return (int16_t)bits;
    case RC_INT32:
        return (int32_t)bits;
    case RC_INT64:
        return (double)(int64_t)bits;
    default:
        return (double)bits;
    }
}

rc_sketch rc_probe_defined_sketch(const rc_view *view)
{
    bool is_complex =
        view->dtype == RC_COMPLEX32 || view->dtype == RC_COMPLEX64 || view->dtype == RC_COMPLEX128;
    uint64_t parts = is_complex ? 2 : 1, size = view->element_size / parts;
    rc_sketch sketch = {0};
    for (uint64_t index = 0; index < view->bytes / size; index++) {
        uint64_t offset = index % parts * size, rest = index / parts, bits = 0;
        for (uint32_t d = view->rank; d--; rest /= (uint64_t)view->sizes[d])
            offset += rest % (uint64_t)view->sizes[d] * (uint64_t)view->strides[d];
        memcpy(&bits, view->data + offset, size);
        rc_sketch_add_element(&sketch, index, decode(bits, view->dtype));
    }
    return sketch;
}
