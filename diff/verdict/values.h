/* What the files that compare values share: values.c, lines.c, unpaired_values.c and weights.c. */
#ifndef RC_VERDICT_VALUES_H
#define RC_VERDICT_VALUES_H

#include "base/words.h"
#include "diff/verdict/outcome_index.h"

typedef struct rc_values {
    rc_differ *differ;
    rc_ledger *ledger;
    rc_outcome_index *places;
    rc_matches tally;
    bool is_vouched;        /* weights were compared, so timings can be told from results that matter */
    rc_samples unpaired[2]; /* all the samples of the places that the other run lacks */
    rc_samples strays[2];   /* at shared places, one sample of each quantity that the other run never reads */
    rc_samples surplus[2];  /* results left at the end, of which the other run has fewer */
} rc_values;

/* Enters two samples that play the same role. True if they conflict. */
bool rc_values_enter_pair(rc_values *values, const rc_sample *a, const rc_sample *b);

/* For two with equal digests. `context` is the rc_values. */
rc_sample_pair_visitor rc_values_match;

void rc_values_add_mismatch(rc_values *values, const rc_sample *a, const rc_sample *b);

/* Keeps their gap if it is the first or the widest. Entering a conflict does this too. */
void rc_values_measure(rc_values *values, const rc_sample *a, const rc_sample *b);

const rc_site *rc_values_site(const rc_values *values, int side, const rc_sample *sample);

/* " at train.py:16", or "". */
rc_phrase rc_values_where(const rc_values *values, int side, const rc_sample *sample);

/* Enters all the samples of one place. `context` is the rc_values. */
void rc_lines_compare(void *context, const rc_series *series);

/* Whether what is read there only steers a computation, whose results are outcomes in their turn: a sampler's
 * indices, a library's check of a mask, a loss scaler's flag. A further evaluation reads such values again.
 */
bool rc_lines_is_internal(const rc_site *site);

/* Enters what no place could pair. */
void rc_unpaired_values_compare(rc_values *values);

/* Enters the last values of weights. */
void rc_weights_compare(rc_values *values, rc_samples weights[2]);

#endif
