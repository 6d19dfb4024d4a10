#include "record/guest/site_builder.h"

#include "record/guest/channel.h"
#include "record/guest/outline.h"
#include "record/guest/places.h"
#include "trace/hash.h"

static void encode_operands(rc_draft *draft, const rc_tensor *tensors, size_t count, const rc_scalar *scalars,
                            size_t scalar_count, bool written)
{
    for (size_t i = 0; scalars && i < scalar_count && !draft->outlined; i++)
        rc_site_put_scalar(&draft->items, &scalars[i]);
    for (size_t i = 0; tensors && i < count; i++)
        (draft->outlined ? rc_outline_put_slot : rc_site_put_slot)(&draft->items, &tensors[i], written);
}

__attribute__((noinline)) static void encode_opening(rc_draft *draft, const rc_operator *op)
{
    (draft->outlined ? rc_outline_put_operator : rc_site_put_operator)(&draft->items, op);
    encode_operands(draft, op->reads, op->read_count, op->scalars, op->scalar_count, false);
}

static rc_opening *recall_opening(rc_draft *draft, const rc_operator *op)
{
    uint64_t fingerprint = rc_opening_fingerprint(op, draft->outlined);
    rc_opening *opening = rc_openings_find(&draft->openings, fingerprint);
    if (!opening) {
        encode_opening(draft, op);
        if ((opening = rc_openings_add(&draft->openings, fingerprint, &draft->items)))
            draft->items.size = 0;
    }
    return opening;
}

void rc_draft_open(rc_draft *draft, const rc_operator *op, bool lasting)
{
    draft->place = op->place;
    draft->outlined = rc_outline_applies(op);
    draft->items.size = draft->trace_slots.size = 0;
    draft->opening = lasting ? recall_opening(draft, op) : NULL;
    if (!lasting)
        encode_opening(draft, op);
}

/* Completes the site, and returns its key. */
__attribute__((noinline)) static uint64_t send_site(rc_draft *draft, const rc_result *result)
{
    if (draft->opening) {
        rc_bytes rest = draft->items;
        draft->items = draft->spare;
        draft->spare = rest;
        draft->items.size = 0;
        draft->items.failed |= rest.failed;
        rc_openings_put_encoding(&draft->openings, draft->opening, &draft->items);
        rc_bytes_put(&draft->items, rest.data, rest.size);
    }
    if (result)
        encode_operands(draft, result->writes, result->write_count, result->scalars, result->scalar_count,
                        true);
    rc_bytes_put(&draft->items, draft->trace_slots.data, draft->trace_slots.size);
    const rc_interned_place *place = rc_place_find(draft->place);
    uint64_t key = rc_hash_mix(rc_hash_bytes(draft->items.data, draft->items.size), place ? place->key : 0);

    rc_channel_lock();
    bool is_new = rc_channel_first_use(key);
    if (is_new && place)
        rc_bytes_put(&draft->items, place->encoding, place->size);
    if (draft->items.failed)
        rc_channel_break();
    if (is_new)
        rc_channel_write(RC_RECORD_SITE, &key, sizeof key, draft->items.data, draft->items.size);
    rc_channel_unlock();
    return key;
}

uint64_t rc_draft_close(rc_draft *draft, const rc_result *result)
{
    rc_opening *opening = draft->opening;
    if (!opening || draft->trace_slots.size)
        return send_site(draft, result);
    uint64_t rest = draft->items.size ? rc_hash_bytes(draft->items.data, draft->items.size) : 0;
    uint64_t closing = rc_closing_fingerprint(rest + rc_channel_forks(), result, draft->outlined);
    if (opening->closing != closing) {
        opening->site = send_site(draft, result);
        opening->closing = closing;
    }
    return opening->site;
}

void rc_draft_clear(rc_draft *draft)
{
    rc_bytes_clear(&draft->items);
    rc_bytes_clear(&draft->trace_slots);
    rc_bytes_clear(&draft->spare);
    rc_openings_clear(&draft->openings);
}
