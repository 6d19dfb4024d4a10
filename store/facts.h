/* Two small lists with text as their keys: facts, and counts by reason. */
#ifndef RC_STORE_FACTS_H
#define RC_STORE_FACTS_H

#include "base/memory.h"

#include <stdint.h>

typedef struct rc_fact {
    char *key, *value;
} rc_fact;

typedef RC_ARRAY(rc_fact) rc_facts;

void rc_facts_set(rc_facts *facts, const char *key, const char *value);

/* NULL if the key is absent. */
const char *rc_facts_get(const rc_facts *facts, const char *key);
void rc_facts_clear(rc_facts *facts);

typedef struct rc_count {
    char *reason;
    uint64_t count;
} rc_count;

typedef RC_ARRAY(rc_count) rc_counts;

/* Past a thousand different reasons, the rest are counted as one. */
void rc_counts_add(rc_counts *counts, const char *reason, uint64_t count);
uint64_t rc_counts_total(const rc_counts *counts);
void rc_counts_clear(rc_counts *counts);

#endif
