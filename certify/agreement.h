/* What the runs that are to be certified were shown to agree in. */
#ifndef RC_CERTIFY_AGREEMENT_H
#define RC_CERTIFY_AGREEMENT_H

#include "certify/digests.h"
#include "diff/verdict/ledger.h"
#include "store/summary.h"

typedef struct rc_agreement {
    rc_run *const *runs;
    rc_summary *summaries;
    size_t count;
    rc_digests digests;
    uint64_t certified[RC_COMPARED_COUNT];
    uint64_t places_left_out; /* where the runs read back different numbers of values */
    rc_strings not_certified; /* those places, and what else the comparisons passed over */
    rc_strings differing_files;
    rc_window window; /* in which the kernels of at least two runs were compared */
    rc_strings could_race;
    rc_strings harmless; /* kernels whose inputs differed, without reaching an outcome */
} rc_agreement;

#endif
