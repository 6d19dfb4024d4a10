/* The sites of a part, by the keys that its guests use for them. */
#ifndef RC_COLLECT_SITES_H
#define RC_COLLECT_SITES_H

#include "store/writer.h"

typedef struct rc_known_site {
    rc_site *site;
    uint32_t id;       /* in the store */
    uint64_t key;      /* rc_site_key */
    uint64_t *names;   /* for RC_STATE, a hash of each slot's name and type */
    uint8_t *cells;    /* and its cell in the fingerprint */
    uint64_t *members; /* and a hash of its type and its role in its family, odd if it heads that */
    uint64_t *labels;  /* for RC_STATE and RC_INSPECT, a hash of each slot's label, less positions in lists */
} rc_known_site;

typedef struct rc_sites rc_sites;

rc_sites *rc_sites_new(rc_writer *writer);
void rc_sites_free(rc_sites *sites);

/* Stores the site unless its key is known, with the text of its source lines. NULL if it is malformed. */
const rc_known_site *rc_sites_add(rc_sites *sites, uint64_t key, const void *encoding, size_t size);
const rc_known_site *rc_sites_find(const rc_sites *sites, uint64_t key);

/* For an event of the collector's own making, which reads and writes `bytes` bytes. */
const rc_known_site *rc_sites_add_join(rc_sites *sites, uint64_t bytes);

/* For one that stands for unrecorded writes to a buffer: see RC_OPERATOR_UNRECORDED. */
const rc_known_site *rc_sites_add_unrecorded(rc_sites *sites);

/* For the end of a step whose state is kept only as a roll-up. */
const rc_known_site *rc_sites_add_bare_state(rc_sites *sites, const char *optimizer);

#endif
