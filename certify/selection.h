/* `diff` lets one run do more than another. A certificate holds only what all its runs have alike, and lists
 * the rest as not certified. */
#ifndef RC_CERTIFY_SELECTION_H
#define RC_CERTIFY_SELECTION_H

#include "certify/agreement.h"

/* Fills in the agreement's digests and counts, from a tally of each of its runs. */
void rc_selection_make(rc_agreement *agreement, const rc_tally *tallies);

/* Where a place is, in words that may be published. For free(). */
char *rc_selection_where(const rc_place_tally *place);

static inline rc_compared rc_place_counts_as(rc_place_kind kind)
{
    return kind == RC_PLACE_FILES                                 ? RC_COMPARED_FILE
           : kind == RC_PLACE_WEIGHTS || kind == RC_PLACE_UPDATES ? RC_COMPARED_WEIGHT
                                                                  : RC_COMPARED_VALUE;
}

#endif
