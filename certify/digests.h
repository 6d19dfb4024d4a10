/* What a certificate holds to check a run against, and its JSON. */
#ifndef RC_CERTIFY_DIGESTS_H
#define RC_CERTIFY_DIGESTS_H

#include "certify/tally.h"

#include <cjson/cJSON.h>

/* These two bound a certificate's size. */
#define RC_SPAN_LIMIT 15000
#define RC_PLACE_LIMIT 256

typedef struct rc_certified_place {
    uint64_t key;
    char *where;
    rc_place_kind kind;
    bool
        ordered; /* its outcomes are certified with their steps or names. Such values are part of the spans */
    bool final;  /* they are kernels' writes, which only level kernel has */
    bool timings; /* only its values that cannot be timings are certified */
    bool added;   /* a run of format 1 lacks them */
    rc_rollup values;
    rc_rollup nameless; /* of weights and files: the same without their names */
} rc_certified_place;

typedef struct rc_digests {
    bool as_format_1; /* it holds only the outcomes that such runs have */
    uint64_t steps, stride;
    rc_rollup weights;
    uint64_t weights_by_use;
    uint64_t unused_weights; /* as in rc_tally */
    RC_ARRAY(rc_certified_place) places;
    rc_map left_out; /* with a place of the kind RC_PLACE_REST: the keys of those that are no part of it */
    RC_ARRAY(rc_span_tally) spans;
} rc_digests;

static inline bool rc_place_is_in_spans(const rc_certified_place *place, const rc_digests *digests)
{
    return place->ordered && (digests->as_format_1 || place->kind == RC_PLACE_VALUES);
}

/* The roll-up of a run's place that stands against `place->values`. */
static inline rc_rollup rc_place_rollup(const rc_certified_place *place, const rc_place_tally *found)
{
    return place->timings ? found->firm : place->ordered ? found->ordered : found->unordered;
}

/* Results that only level kernel has cannot be summed with others. */
static inline bool rc_place_fits_rest(const rc_place_tally *place)
{
    return !(place->flags & RC_OUTCOME_FINAL) || place->flags & RC_OUTCOME_LAST;
}

cJSON *rc_digests_encode(const rc_digests *digests);

/* False if the document has another form. Clear the digests either way. */
bool rc_digests_decode(rc_digests *digests, const cJSON *json);
void rc_digests_clear(rc_digests *digests);

#endif
