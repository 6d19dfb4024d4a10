/* Compares the plain numbers that two functions returned. Nothing links one to the tensors that it came from,
 * so it may differ only by about as much as the values that were read back, and never by much. */
#include "diff/describe.h"
#include "diff/distance/track.h"

#include <math.h>

#define WIDEST_GAP 1e-3

typedef RC_ARRAY(rc_outcome) numbers;

static numbers list_numbers(rc_run *run, uint32_t process)
{
    numbers found = {0};
    for (uint64_t i = 0; i < rc_run_process(run, process)->outcomes && !rc_run_is_damaged(run); i++) {
        rc_outcome outcome = rc_run_outcome(run, process, i);
        if (outcome.flags & RC_OUTCOME_NUMBER && rc_run_site(run, outcome.site)->flags & RC_OPERATOR_RETURNED)
            RC_PUSH(&found, outcome);
        rc_run_trim(run);
    }
    return found;
}

void rc_returned_numbers_compare(const rc_track *track)
{
    rc_distance *distance = track->distance;
    numbers a = list_numbers(track->runs[0], track->processes[0]),
            b = list_numbers(track->runs[1], track->processes[1]);
    double allowed = fmax(RC_LEAST_JUMP, fmin(2 * distance->metrics, WIDEST_GAP));
    /* The first stands for the shapes and keys of the whole. */
    bool fit = a.count == b.count && (!a.count || a.items[0].digest == b.items[0].digest);
    if (!fit)
        rc_say(&distance->doubts,
               "What the functions return has other shapes, keys or texts. Make those alike.");
    for (size_t i = 1; fit && i < a.count; i++) {
        const rc_site *site = rc_run_site(track->runs[0], a.items[i].site);
        bool is_real = site->scalar_count && site->scalars[0].type == RC_SCALAR_REAL;
        double x = a.items[i].value, y = b.items[i].value, gap = fabs(x - y) / fmax(fabs(x), fabs(y));
        bool is_equal = is_real ? x == y || (isnan(x) && isnan(y)) : a.items[i].digest == b.items[i].digest;
        distance->outcomes_differ |= a.items[i].digest != b.items[i].digest;
        distance->values_compared++;
        if (is_equal || (is_real && gap <= allowed))
            continue;
        rc_say(&distance->doubts,
               "The returned number %s is %s in %s and %s in %s, and no tensor accounts for that. Return the "
               "tensor "
               "that it is made from.",
               site->slot_count ? rc_describe_label(site->slots) : "", rc_words_real(x).text,
               rc_track_name(track, 0), rc_words_real(y).text, rc_track_name(track, 1));
        break;
    }
    free(a.items);
    free(b.items);
}
