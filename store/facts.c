#include "store/facts.h"

#include <string.h>

enum {
    REASONS = 1000 /* the list is searched for each count, so further ones share an entry */
};

static rc_fact *find_fact(const rc_facts *facts, const char *key)
{
    for (size_t i = 0; i < facts->count; i++)
        if (strcmp(facts->items[i].key, key) == 0)
            return &facts->items[i];
    return NULL;
}

void rc_facts_set(rc_facts *facts, const char *key, const char *value)
{
    rc_fact *fact = find_fact(facts, key);
    char *copy = rc_string_copy(value);
    if (fact) {
        free(fact->value);
        fact->value = copy;
    } else {
        RC_PUSH(facts, (rc_fact){rc_string_copy(key), copy});
    }
}

const char *rc_facts_get(const rc_facts *facts, const char *key)
{
    const rc_fact *fact = find_fact(facts, key);
    return fact ? fact->value : NULL;
}

void rc_facts_clear(rc_facts *facts)
{
    for (size_t i = 0; i < facts->count; i++) {
        free(facts->items[i].key);
        free(facts->items[i].value);
    }
    free(facts->items);
    *facts = (rc_facts){0};
}

void rc_counts_add(rc_counts *counts, const char *reason, uint64_t count)
{
    for (size_t i = 0; i < counts->count; i++) {
        if (strcmp(counts->items[i].reason, reason) == 0) {
            counts->items[i].count += count;
            return;
        }
    }
    if (counts->count > REASONS)
        counts->items[REASONS].count += count;
    else
        RC_PUSH(counts,
                (rc_count){rc_string_copy(counts->count < REASONS ? reason : "other reasons"), count});
}

uint64_t rc_counts_total(const rc_counts *counts)
{
    uint64_t total = 0;
    for (size_t i = 0; i < counts->count; i++)
        total += counts->items[i].count;
    return total;
}

void rc_counts_clear(rc_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        free(counts->items[i].reason);
    free(counts->items);
    *counts = (rc_counts){0};
}
