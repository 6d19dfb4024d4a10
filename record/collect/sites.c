#include "record/collect/sites.h"

#include "base/table.h"
#include "record/collect/sources.h"
#include "store/state_fingerprint.h"
#include "store/state_slot.h"
#include "trace/hash.h"

struct rc_sites {
    rc_writer *writer;
    rc_sources sources;
    rc_map by_key;
};

rc_sites *rc_sites_new(rc_writer *writer)
{
    rc_sites *sites = rc_memory_new(1, sizeof *sites);
    sites->writer = writer;
    return sites;
}

void rc_sites_free(rc_sites *sites)
{
    for (size_t i = 0; i < sites->by_key.capacity; i++) {
        rc_known_site *known = (rc_known_site *)(uintptr_t)sites->by_key.entries[i].value;
        if (sites->by_key.entries[i].used) {
            free(known->site);
            free(known->names);
            free(known->cells);
            free(known->members);
            free(known->labels);
            free(known);
        }
    }
    rc_map_clear(&sites->by_key);
    rc_sources_clear(&sites->sources);
    free(sites);
}

const rc_known_site *rc_sites_find(const rc_sites *sites, uint64_t key)
{
    return (const rc_known_site *)(uintptr_t)rc_map_get(&sites->by_key, key);
}

/* "blocks.3.fc1.weight" is known as "blocks.fc1.weight": a list may be declared in another order. */
static uint64_t hash_label(const rc_slot *slot)
{
    uint64_t hash = 0;
    for (const char *at = *slot->label ? slot->label : slot->name; *at; at += strspn(at, ". ")) {
        size_t length = strcspn(at, ". ");
        if (!*slot->label || strspn(at, "0123456789") < length)
            hash = rc_hash_mix(hash, rc_hash_bytes(at, length));
        at += length;
    }
    return hash;
}

static void describe_state(rc_known_site *known)
{
    const rc_site *site = known->site;
    known->cells = rc_state_fingerprint_cells(site);
    known->names = rc_memory_new(site->slot_count, sizeof *known->names);
    known->members = rc_memory_new(site->slot_count, sizeof *known->members);
    for (uint32_t i = 0; i < site->slot_count; i++) {
        const rc_slot *slot = &site->slots[i];
        bool is_head = !i || !rc_state_slots_share_family(slot - 1, slot);
        known->names[i] = rc_hash_mix_string(slot->dtype, slot->name);
        known->members[i] = rc_hash_mix_string(slot->dtype, rc_state_slot_read(slot).member) << 1 | is_head;
    }
}

const rc_known_site *rc_sites_add(rc_sites *sites, uint64_t key, const void *encoding, size_t size)
{
    const rc_known_site *found = rc_sites_find(sites, key);
    rc_site *site = found ? NULL : rc_site_decode(encoding, size);
    if (!site)
        return found;
    for (uint32_t i = 0; i < site->line_count; i++)
        if (!*site->lines[i].text)
            site->lines[i].text =
                rc_sources_line(&sites->sources, site->lines[i].file, site->lines[i].number);
    site->line_key = rc_site_line_key(site);

    rc_known_site *known = rc_memory_new(1, sizeof *known);
    *known = (rc_known_site){
        .site = site, .id = rc_writer_add_site(sites->writer, site), .key = rc_site_key(site)};
    if (site->kind == RC_STATE)
        describe_state(known);
    if (site->kind == RC_STATE || site->kind == RC_INSPECT)
        known->labels = rc_memory_new(site->slot_count, sizeof *known->labels);
    for (uint32_t i = 0; known->labels && i < site->slot_count; i++)
        known->labels[i] = hash_label(&site->slots[i]);
    *rc_map_at(&sites->by_key, key) = (uintptr_t)known;
    return known;
}

/* Clears the encoding. */
static const rc_known_site *add_own(rc_sites *sites, rc_bytes *encoding)
{
    const rc_known_site *known =
        rc_sites_add(sites, rc_hash_bytes(encoding->data, encoding->size), encoding->data, encoding->size);
    rc_bytes_clear(encoding);
    if (!known)
        rc_memory_exhausted();
    return known;
}

const rc_known_site *rc_sites_add_join(rc_sites *sites, uint64_t bytes)
{
    rc_bytes encoding = {0};
    rc_tensor range = {.name = "buffer", .rank = 1, .sizes = &(int64_t){(int64_t)bytes}};
    rc_site_put_operator(&encoding, &(rc_operator){.name = "partial writes", .kind = RC_JOIN});
    rc_site_put_slot(&encoding, &range, false);
    rc_site_put_slot(&encoding, &range, true);
    return add_own(sites, &encoding);
}

const rc_known_site *rc_sites_add_unrecorded(rc_sites *sites)
{
    rc_bytes encoding = {0};
    rc_site_put_operator(
        &encoding,
        &(rc_operator){.name = "unrecorded writes", .kind = RC_JOIN, .flags = RC_OPERATOR_UNRECORDED});
    rc_site_put_scalar(&encoding, &(rc_scalar){.name = "step"});
    rc_site_put_slot(&encoding, &(rc_tensor){.name = "buffer"}, true);
    return add_own(sites, &encoding);
}

const rc_known_site *rc_sites_add_bare_state(rc_sites *sites, const char *optimizer)
{
    rc_bytes encoding = {0};
    rc_site_put_operator(&encoding, &(rc_operator){.name = optimizer, .kind = RC_STATE});
    return add_own(sites, &encoding);
}
