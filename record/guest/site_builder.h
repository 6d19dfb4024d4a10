/* The site of a thread's open scope, as it is being encoded. The hash of the encoding is the site's key, and
 * the site is sent only the first time that its key comes up. */
#ifndef RC_GUEST_SITE_BUILDER_H
#define RC_GUEST_SITE_BUILDER_H

#include "record/guest/site_cache.h"

/* All zero is ready for use. */
typedef struct rc_site_builder {
    uint32_t place;
    bool outlined;
    rc_cached_site *cached; /* if there is one, `items` holds only what comes after it */
    rc_bytes items;         /* the scope appends those that come up while the operator runs */
    rc_bytes trace_slots;   /* kept apart, to come after the operator's own writes */
    rc_site_cache site_cache;
    rc_bytes spare; /* for joining the cached items to the rest */
} rc_site_builder;

/* `lasting` is as for rc_scope_begin_lasting. */
void rc_site_builder_open(rc_site_builder *builder, const rc_operator *op, bool lasting);

/* The key of the site, which the collector then knows. `result` may be NULL. */
uint64_t rc_site_builder_close(rc_site_builder *builder, const rc_result *result);

void rc_site_builder_clear(rc_site_builder *builder);

#endif
