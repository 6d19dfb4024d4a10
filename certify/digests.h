/* The part of a certificate that a run is checked against, and its JSON. */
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
    bool ordered; /* its values are certified with their steps, and are part of the spans */
    bool final;   /* they are results left at the end, which only level kernel has */
    rc_rollup values;
} rc_certified_place;

typedef struct rc_digests {
    uint64_t steps, stride;
    rc_rollup weights;
    RC_ARRAY(rc_certified_place) places;
    RC_ARRAY(rc_span_tally) spans;
} rc_digests;

cJSON *rc_digests_encode(const rc_digests *digests);

/* False if the document has another form. Clear the digests either way. */
bool rc_digests_decode(rc_digests *digests, const cJSON *json);
void rc_digests_clear(rc_digests *digests);

#endif
