#include "record/guest/site_builder.h"

#include "record/guest/channel.h"
#include "record/guest/outline.h"
#include "record/guest/places.h"
#include "trace/hash.h"

static void encode_operands(rc_site_builder *builder, const rc_tensor *tensors, size_t count,
                            const rc_scalar *scalars, size_t scalar_count, bool written)
{
    for (size_t i = 0; scalars && i < scalar_count && !builder->outlined; i++)
        rc_site_put_scalar(&builder->items, &scalars[i]);
    for (size_t i = 0; tensors && i < count; i++)
        (builder->outlined ? rc_outline_put_slot : rc_site_put_slot)(&builder->items, &tensors[i], written);
}

__attribute__((noinline)) static void encode_cached_site(rc_site_builder *builder, const rc_operator *op)
{
    (builder->outlined ? rc_outline_put_operator : rc_site_put_operator)(&builder->items, op);
    encode_operands(builder, op->reads, op->read_count, op->scalars, op->scalar_count, false);
}

static rc_cached_site *recall_cached_site(rc_site_builder *builder, const rc_operator *op)
{
    uint64_t fingerprint = rc_site_cache_key(op, builder->outlined);
    rc_cached_site *cached = rc_site_cache_find(&builder->site_cache, fingerprint);
    if (!cached) {
        encode_cached_site(builder, op);
        if ((cached = rc_site_cache_add(&builder->site_cache, fingerprint, &builder->items)))
            builder->items.size = 0;
    }
    return cached;
}

void rc_site_builder_open(rc_site_builder *builder, const rc_operator *op, bool lasting)
{
    builder->place = op->place;
    builder->outlined = rc_outline_applies(op);
    builder->items.size = builder->trace_slots.size = 0;
    builder->cached = lasting ? recall_cached_site(builder, op) : NULL;
    if (!lasting)
        encode_cached_site(builder, op);
}

/* Completes the site, and returns its key. */
__attribute__((noinline)) static uint64_t send_site(rc_site_builder *builder, const rc_result *result)
{
    if (builder->cached) {
        rc_bytes rest = builder->items;
        builder->items = builder->spare;
        builder->spare = rest;
        builder->items.size = 0;
        builder->items.failed |= rest.failed;
        rc_site_cache_put_encoding(&builder->site_cache, builder->cached, &builder->items);
        rc_bytes_put(&builder->items, rest.data, rest.size);
    }
    if (result)
        encode_operands(builder, result->writes, result->write_count, result->scalars, result->scalar_count,
                        true);
    rc_bytes_put(&builder->items, builder->trace_slots.data, builder->trace_slots.size);
    const rc_interned_place *place = rc_place_find(builder->place);
    uint64_t key =
        rc_hash_mix(rc_hash_bytes(builder->items.data, builder->items.size), place ? place->key : 0);

    rc_channel_lock();
    bool is_new = rc_channel_first_use(key);
    if (is_new && place)
        rc_bytes_put(&builder->items, place->encoding, place->size);
    if (builder->items.failed)
        rc_channel_break();
    if (is_new)
        rc_channel_write(RC_RECORD_SITE, &key, sizeof key, builder->items.data, builder->items.size);
    rc_channel_unlock();
    return key;
}

uint64_t rc_site_builder_close(rc_site_builder *builder, const rc_result *result)
{
    rc_cached_site *cached = builder->cached;
    if (!cached || builder->trace_slots.size)
        return send_site(builder, result);
    uint64_t rest = builder->items.size ? rc_hash_bytes(builder->items.data, builder->items.size) : 0;
    uint64_t result_key = rc_site_cache_result_key(rest + rc_channel_generation(), result, builder->outlined);
    if (cached->result_key != result_key) {
        cached->site = send_site(builder, result);
        cached->result_key = result_key;
    }
    return cached->site;
}

void rc_site_builder_clear(rc_site_builder *builder)
{
    rc_bytes_clear(&builder->items);
    rc_bytes_clear(&builder->trace_slots);
    rc_bytes_clear(&builder->spare);
    rc_site_cache_clear(&builder->site_cache);
}
