#include "diff/verdict/gap.h"

#include "diff/describe.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEAST_DIGITS = 4 /* as a training log has them */
};

double rc_gap_size(double a, double b)
{
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    double larger = fmax(fabs(a), fabs(b));
    return isfinite(a) && isfinite(b) ? fabs(a / larger - b / larger) : INFINITY;
}

static rc_phrase spell(const rc_gap *gap, int side)
{
    return isnan(gap->values[side])
               ? rc_words_format("NaN")
               : rc_words_real_beside(gap->values[side], gap->values[!side], LEAST_DIGITS);
}

rc_phrase rc_gap_describe(const rc_gap *gap)
{
    rc_phrase size =
        isfinite(gap->size) ? rc_words_format(", a relative gap of %.2g", gap->size) : (rc_phrase){0};
    return rc_words_format("%s and %s in step %" PRIu64 "%s%s", spell(gap, 0).text, spell(gap, 1).text,
                           gap->step, rc_describe_at(gap->site).text, size.text);
}
