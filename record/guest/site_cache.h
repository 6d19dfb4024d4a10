/* A training step repeats the sites of the step before, so each thread remembers those that it has sent, and
 * finds them again without encoding them. This is only for scopes from rc_scope_begin_lasting, whose names
 * are known by their addresses. */
#ifndef RC_GUEST_SITE_CACHE_H
#define RC_GUEST_SITE_CACHE_H

#include "record/guest/in_flight.h"
#include "trace/bytes.h"
#include "trace/map.h"

/* What is known of a site before its operator runs: all that rc_operator holds. */
typedef struct rc_cached_site {
    uint64_t result_key, site; /* the rest's fingerprint and the whole's key, when it was last sent */
    rc_in_flight_label label;
    size_t encoding_at, encoding_size;
} rc_cached_site;

/* All zero is empty. */
typedef struct rc_site_cache {
    rc_map by_fingerprint;
    rc_bytes all, encodings;
} rc_site_cache;

uint64_t rc_site_cache_key(const rc_operator *op, bool outlined);

/* Extends `rest` by what a result decides of a site. `result` may be NULL. */
uint64_t rc_site_cache_result_key(uint64_t rest, const rc_result *result, bool outlined);

/* Cached sites last until the next is added. Both of these may return NULL. */
rc_cached_site *rc_site_cache_find(const rc_site_cache *site_cache, uint64_t fingerprint);
rc_cached_site *rc_site_cache_add(rc_site_cache *site_cache, uint64_t fingerprint, const rc_bytes *encoding);

void rc_site_cache_put_encoding(const rc_site_cache *site_cache, const rc_cached_site *cached,
                                rc_bytes *site);

void rc_site_cache_clear(rc_site_cache *site_cache);

#endif
