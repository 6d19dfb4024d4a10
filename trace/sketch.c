#include "trace/sketch.h"

#include <float.h>
#include <math.h>

void rc_sketch_add_element(rc_sketch *sketch, uint64_t index, double value)
{
    if (!isfinite(value)) {
        ++*(isnan(value) ? &sketch->nans : &sketch->infinities);
        return;
    }
    uint32_t hash = rc_sketch_hash((uint32_t)(index / RC_SKETCH_SUMS));
    sketch->sums[(index ^ hash >> 16) % RC_SKETCH_SUMS] +=
        hash >> index % RC_SKETCH_SUMS & 1 ? -value : value;
    sketch->squares += value * value;
}

void rc_sketch_join(rc_sketch *sketch, const rc_sketch *more)
{
    for (size_t i = 0; i < RC_SKETCH_SUMS; i++)
        sketch->sums[i] += more->sums[i];
    sketch->squares += more->squares;
    sketch->nans += more->nans;
    sketch->infinities += more->infinities;
}

double rc_sketch_distance(const rc_sketch *a, const rc_sketch *b, double factor)
{
    double squares = 0;
    for (size_t i = 0; i < RC_SKETCH_SUMS; i++)
        squares += (a->sums[i] - factor * b->sums[i]) * (a->sums[i] - factor * b->sums[i]);
    return sqrt(squares);
}

double rc_sketch_gap(const rc_sketch *a, const rc_sketch *b)
{
    double distance = rc_sketch_distance(a, b, 1), norm = sqrt(fmax(a->squares, b->squares));
    double gap = distance == 0 ? 0 : distance / norm;
    /* Squares of float64 can overflow or vanish. Then nothing says that the two are near. */
    if (!isfinite(gap) || !isfinite(norm))
        return 1;
    return a->nans == b->nans && a->infinities == b->infinities ? gap : fmax(gap, 1);
}

double rc_sketch_factor(const rc_sketch *a, const rc_sketch *b)
{
    double product = 0, squares = 0;
    for (size_t i = 0; i < RC_SKETCH_SUMS; i++) {
        product += a->sums[i] * b->sums[i];
        squares += b->sums[i] * b->sums[i];
    }
    return squares > 0 ? product / squares : 0;
}

void rc_sketch_encode(rc_bytes *bytes, const rc_sketch *sketch)
{
    int exponent = 0;
    double norm = sqrt(sketch->squares);
    if (isfinite(norm))
        frexp(norm, &exponent);
    float numbers[RC_SKETCH_SUMS + 1];
    for (size_t i = 0; i <= RC_SKETCH_SUMS; i++)
        numbers[i] = (float)ldexp(i < RC_SKETCH_SUMS ? sketch->sums[i] : norm, -exponent);
    rc_bytes_put(bytes, numbers, sizeof numbers);
    rc_bytes_put_signed(bytes, exponent);
    rc_bytes_put_number(bytes, sketch->nans);
    rc_bytes_put_number(bytes, sketch->infinities);
}

void rc_sketch_decode(rc_cursor *cursor, rc_sketch *sketch)
{
    float numbers[RC_SKETCH_SUMS + 1];
    rc_cursor_read(cursor, numbers, sizeof numbers);
    int64_t exponent = rc_cursor_signed(cursor);
    cursor->failed |= exponent < -DBL_MAX_EXP || exponent > DBL_MAX_EXP;
    double scale = cursor->failed ? 0 : ldexp(1, (int)exponent);
    for (size_t i = 0; i < RC_SKETCH_SUMS; i++)
        sketch->sums[i] = numbers[i] * scale;
    sketch->squares = numbers[RC_SKETCH_SUMS] * scale * numbers[RC_SKETCH_SUMS] * scale;
    sketch->nans = rc_cursor_number(cursor);
    sketch->infinities = rc_cursor_number(cursor);
}
