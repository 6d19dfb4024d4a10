#include "replay/accuracy.h"

#include "trace/view.h"

#include <math.h>

/* Relative to the reference's size. For float32 it is PyTorch's tol / 10, which is absolute there, and would
 * pass any result for a small gradient. For float64 it is as many units in the last place. */
static const double floors[RC_DTYPE_COUNT] = {
    [RC_FLOAT16] = 0x1p-11, [RC_BFLOAT16] = 0x1p-8, [RC_FLOAT32] = 1e-5, [RC_FLOAT64] = 1e-5 * 0x1p-29};

/* The relative error of a sum's terms that stands for all its roundings: about 16 in the type of the sum.
 * Kernels add 16-bit numbers in float32. */
static const double term_errors[RC_DTYPE_COUNT] = {
    [RC_FLOAT16] = 1e-6, [RC_BFLOAT16] = 1e-6, [RC_FLOAT32] = 1e-6, [RC_FLOAT64] = 1e-6 * 0x1p-29};

/* Rounding can flip a comparison or an argmax, in this share of the elements at most. */
#define FLIPS 0.01

double rc_accuracy_floor(rc_dtype dtype)
{
    return floors[dtype];
}

const char *rc_judgement_name(rc_judgement judgement)
{
    static const char *const names[] = {"unknown", "rounding", "beyond-rounding"};
    return names[judgement];
}

/* Those of torch._dynamo.utils.same. The error of a few elements is itself noisy. */
static double multiple_for(const rc_values *values)
{
    return values->count <= 10 ? 10 : values->count < 1000 ? 8 : rc_dtype_size(values->dtype) == 2 ? 3 : 2;
}

static bool same_number(double x, double y)
{
    return x == y || (isnan(x) && isnan(y));
}

static rc_accuracy measure(const rc_values *values, const rc_output *standard)
{
    double squares = 0, eager_squares = 0, size = 0, counted = 0, strays = 0;
    for (size_t i = 0; i < values->count; i++) {
        double value = rc_values_at(values, i), exact = rc_values_at(&standard->reference, i);
        double eager = rc_values_at(&standard->eager, i);
        strays += !same_number(value, exact) && !same_number(value, eager);
        if (isfinite(exact) && isfinite(eager)) {
            squares += isfinite(value) ? (value - exact) * (value - exact) : INFINITY;
            eager_squares += (eager - exact) * (eager - exact);
            size += exact * exact;
            counted++;
        } else if (same_number(exact, eager) && !same_number(value, exact) &&
                   !(isnan(exact) && isfinite(value))) {
            squares = INFINITY;
        }
    }
    counted = fmax(counted, 1);
    rc_accuracy accuracy = {.rmse = sqrt(squares / counted), .eager_rmse = sqrt(eager_squares / counted)};
    accuracy.allowed =
        multiple_for(values) * accuracy.eager_rmse + fmax(floors[values->dtype] * sqrt(size / counted),
                                                          term_errors[values->dtype] * standard->sensitivity);
    bool may_flip = !rc_dtype_is_float(values->dtype) && !standard->is_exact;
    if (may_flip && strays <= FLIPS * (double)values->count)
        accuracy.allowed = fmax(accuracy.allowed, accuracy.rmse);
    /* Among few elements, one flip and one wrong result look alike. */
    bool is_doubtful = may_flip && strays == 1 && accuracy.rmse > accuracy.allowed;
    if (isfinite(accuracy.allowed) && !is_doubtful)
        accuracy.judgement = accuracy.rmse <= accuracy.allowed ? RC_ROUNDING : RC_BEYOND_ROUNDING;
    return accuracy;
}

rc_accuracy rc_accuracy_of(const rc_output *output, const rc_output *standard)
{
    if (!standard->reference.file.data || !standard->eager.file.data || !output->first.count ||
        standard->first.count != output->first.count || !rc_values_are_numbers(&output->first) ||
        !rc_values_are_numbers(&standard->first))
        return (rc_accuracy){0};
    rc_accuracy first = measure(&output->first, standard);
    rc_accuracy other = output->other.file.data ? measure(&output->other, standard) : first;
    return other.rmse > first.rmse ? other : first;
}

double rc_accuracy_share(const rc_accuracy *accuracy)
{
    return !accuracy->judgement ? -1 : accuracy->rmse ? accuracy->rmse / accuracy->allowed : 0;
}

bool rc_accuracy_same_quantity(const rc_output *a, const rc_output *b)
{
    if (a->first.count != b->first.count ||
        rc_dtype_is_float(a->first.dtype) != rc_dtype_is_float(b->first.dtype))
        return false;
    rc_accuracy own[2] = {rc_accuracy_of(a, a), rc_accuracy_of(b, b)};
    if (!own[0].judgement || !own[1].judgement)
        return false;
    double squares = 0;
    for (size_t i = 0; i < a->first.count; i++) {
        double x = rc_values_at(&a->reference, i), y = rc_values_at(&b->reference, i);
        squares += same_number(x, y) ? 0 : (x - y) * (x - y);
    }
    return sqrt(squares / (double)a->first.count) <= own[0].allowed + own[1].allowed;
}
