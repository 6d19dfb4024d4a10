/* A training step repeats the sites of the step before, so each thread remembers those that it has sent, and
 * finds them again without encoding them. This is only for scopes from rc_scope_begin_lasting, whose names
 * are known by their addresses. */
#ifndef RC_GUEST_SITE_CACHE_H
#define RC_GUEST_SITE_CACHE_H

#include "record/guest/in_flight.h"
#include "trace/bytes.h"
#include "trace/map.h"

/* What is known of a site before its operator runs: all that rc_operator holds. */
typedef struct rc_opening {
    uint64_t closing, site; /* the rest's fingerprint and the whole's key, when it was last sent */
    rc_flight_label label;
    size_t encoding_at, encoding_size;
} rc_opening;

/* All zero is empty. */
typedef struct rc_openings {
    rc_map by_fingerprint;
    rc_bytes all, encodings;
} rc_openings;

uint64_t rc_opening_fingerprint(const rc_operator *op, bool outlined);

/* Extends `rest` by the part of a site that a result decides. `result` may be NULL. */
uint64_t rc_closing_fingerprint(uint64_t rest, const rc_result *result, bool outlined);

/* Openings last until the next is added. Both of these may return NULL. */
rc_opening *rc_openings_find(const rc_openings *openings, uint64_t fingerprint);
rc_opening *rc_openings_add(rc_openings *openings, uint64_t fingerprint, const rc_bytes *encoding);

void rc_openings_put_encoding(const rc_openings *openings, const rc_opening *opening, rc_bytes *site);

void rc_openings_clear(rc_openings *openings);

#endif
