#include "record/collect/all_nan.h"

#include "base/memory.h"
#include "trace/digest/digest.h"

enum {
    LARGEST_BYTES = 1 << 18 /* each try digests as much, and a model has biases that are smaller */
};

/* The quiet NaN of each sign, and the one that CUDA's arithmetic gives. */
static const struct {
    rc_dtype dtype;
    uint64_t bits[3];
} patterns[] = {{RC_FLOAT16, {0x7E00, 0xFE00, 0x7FFF}},
                {RC_BFLOAT16, {0x7FC0, 0xFFC0, 0x7FFF}},
                {RC_FLOAT32, {0x7FC00000, 0xFFC00000, 0x7FFFFFFF}},
                {RC_FLOAT64, {0x7FF8000000000000, 0xFFF8000000000000, 0x7FFFFFFFFFFFFFFF}}};

static bool has_digest_of_repeated(const rc_operand *operand, rc_dtype dtype, const uint64_t *bits,
                                   int64_t count)
{
    rc_tensor repeated = {.data = bits, .dtype = dtype, .rank = 1, .sizes = &count, .strides = &(int64_t){0}};
    rc_view view;
    return rc_view_init(&view, &repeated) && rc_digest_view(&view) == operand->digest;
}

uint64_t rc_all_nan_count(const rc_slot *slot, const rc_operand *operand)
{
    if (operand->sight != RC_SEEN || !slot->dense || slot->span > LARGEST_BYTES)
        return 0;
    uint64_t count = slot->span / rc_dtype_size(slot->dtype);
    for (size_t i = 0; i < RC_COUNT(patterns); i++)
        for (size_t j = 0; patterns[i].dtype == slot->dtype && j < RC_COUNT(patterns[i].bits); j++)
            if (has_digest_of_repeated(operand, slot->dtype, &patterns[i].bits[j], (int64_t)count))
                return count;
    return 0;
}
