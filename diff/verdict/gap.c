#include "diff/verdict/gap.h"

#include "diff/describe.h"

#include <float.h>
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

/* With enough digits to tell the two apart. */
static rc_phrase describe_values(const double values[2])
{
    rc_phrase words[2];
    int digits = LEAST_DIGITS;
    do {
        for (int side = 0; side < 2; side++)
            words[side] =
                isnan(values[side]) ? rc_words_format("NaN") : rc_words_format("%.*g", digits, values[side]);
    } while (strcmp(words[0].text, words[1].text) == 0 && ++digits <= DBL_DECIMAL_DIG);
    return rc_words_format("%s and %s", words[0].text, words[1].text);
}

rc_phrase rc_gap_describe(const rc_gap *gap)
{
    rc_phrase size =
        isfinite(gap->size) ? rc_words_format(", a relative gap of %.2g", gap->size) : (rc_phrase){0};
    return rc_words_format("%s in step %" PRIu64 "%s%s", describe_values(gap->values).text, gap->step,
                           rc_describe_at(gap->site).text, size.text);
}
