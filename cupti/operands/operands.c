#include "cupti/operands/operands.h"

#include "cupti/digest/digest.h"
#include "cupti/hooks/host_visible.h"
#include "cupti/operands/mask.h"
#include "record/guest/scope.h"

#include <stdio.h>

enum {
    OPERAND_LIMIT = 1024 /* bounds one launch's digests; with more buffers it counts as incomplete */
};

typedef struct entry {
    rc_pointer pointer;
    rc_holder holder;
    rc_contents contents;
    int64_t size;
    bool prepared;
} entry;

size_t rc_operands_count(const rc_operands *operands)
{
    return operands->entries.size / sizeof(entry);
}

static entry *entry_at(const rc_operands *operands, size_t index)
{
    return (entry *)operands->entries.data + index;
}

const rc_pointer *rc_operands_pointer(const rc_operands *operands, size_t index)
{
    return &entry_at(operands, index)->pointer;
}

const rc_holder *rc_operands_holder(const rc_operands *operands, size_t index)
{
    return &entry_at(operands, index)->holder;
}

const rc_contents *rc_operands_contents(const rc_operands *operands, size_t index)
{
    return &entry_at(operands, index)->contents;
}

static void add_entry(rc_operands *operands, entry added)
{
    if (rc_map_find(&operands->buffers, added.holder.allocation.buffer))
        return;
    added.size = (int64_t)added.holder.allocation.size;
    if (rc_operands_count(operands) < OPERAND_LIMIT && rc_bytes_reserve(&operands->entries, sizeof added) &&
        rc_map_insert(&operands->buffers, added.holder.allocation.buffer))
        rc_bytes_put(&operands->entries, &added, sizeof added);
    else
        operands->incomplete = true;
}

bool rc_operands_add(rc_operands *operands, const rc_pointer *pointer)
{
    entry added = {.pointer = *pointer};
    if (!rc_holder_find(pointer->address, &added.holder))
        return false;
    add_entry(operands, added);
    return true;
}

void rc_operands_copy(rc_operands *to, const rc_operands *from)
{
    for (size_t i = 0; i < rc_operands_count(from); i++) {
        entry added = {.pointer = entry_at(from, i)->pointer, .holder = entry_at(from, i)->holder};
        uint64_t serial = added.holder.area.serial;
        if (rc_area_find(added.pointer.address, &added.holder.area) && added.holder.area.serial == serial)
            add_entry(to, added);
    }
    rc_bytes_put(&to->strays, from->strays.data, from->strays.size);
    to->incomplete |= from->incomplete;
}

/* An array in a reserved range can run on through the mappings after the one that it starts in. */
static void add_next_mapping(rc_operands *operands, const entry *from)
{
    rc_area next;
    const rc_area *area = &from->holder.area;
    if (area->kind != RC_AREA_MAPPED || from->holder.allocation.is_block ||
        !rc_area_find(area->address + area->size, &next) || next.kind != RC_AREA_MAPPED || !next.access)
        return;
    rc_pointer pointer = {.address = next.address, .doubtful = true};
    snprintf(pointer.name, sizeof pointer.name, "%.56s, cont.", from->pointer.name);
    rc_operands_add(operands, &pointer);
}

static void add_links(rc_operands *operands, const entry *from)
{
    uint64_t links[RC_BUFFER_LINK_LIMIT];
    size_t count = rc_buffers_links(&from->holder, links);
    operands->incomplete |= count == RC_BUFFER_LINK_LIMIT;
    for (size_t i = 0; i < count; i++) {
        rc_pointer pointer = {.address = links[i], .doubtful = true};
        snprintf(pointer.name, sizeof pointer.name, "%.44s, pointer %u", from->pointer.name, (uint8_t)i);
        rc_operands_add(operands, &pointer);
    }
}

/* Whatever else unknown work does, what it leaves for the host must not be missed. */
static void add_exposed(rc_operands *operands)
{
    unsigned count = 0;
    for (rc_area next = {0}; rc_area_find_next(next.address + next.size, &next);) {
        rc_pointer pointer = {.address = next.address, .doubtful = true};
        snprintf(pointer.name, sizeof pointer.name, "shared memory %u", count);
        count += next.exposed && rc_operands_add(operands, &pointer);
    }
}

/* The host writes such memory without telling anyone, so what it holds comes from outside. */
static void record_import(const entry *shared)
{
    rc_tensor whole = {.name = "memory",
                       .rank = 1,
                       .sizes = &shared->size,
                       .flags = RC_TENSOR_DEFERRED,
                       .buffer = shared->holder.allocation.buffer};
    rc_scope_begin(
        &(rc_operator){.name = "written by the host", .kind = RC_IMPORT, .flags = RC_OPERATOR_LAUNCH});
    rc_scope_end(&(rc_result){.writes = &whole, .write_count = 1});
}

static void prepare_entry(entry *own, const rc_stream *stream)
{
    const rc_holder *holder = &own->holder;
    bool shared = rc_area_is_host_visible(&holder->area);
    bool host_may_read =
        holder->area.kind != RC_AREA_MANAGED || (stream->context && stream->context->shares_managed);
    if (shared && host_may_read && (!own->pointer.doubtful || holder->area.exposed) &&
        !rc_host_visible_is_dirty(holder))
        rc_buffers_note_pointers(holder, holder->allocation.address, (const void *)holder->allocation.address,
                                 holder->allocation.size);
    if (own->pointer.doubtful)
        rc_area_mark(own->pointer.address, false, true);
    own->contents = rc_buffers_prepare(holder, stream, false);
    own->prepared = true;
    if (shared && own->contents.first_use)
        record_import(own);
}

static void prepare_new_entries(rc_operands *operands, const rc_stream *stream)
{
    for (size_t i = 0; i < rc_operands_count(operands); i++) {
        if (entry_at(operands, i)->prepared)
            continue;
        prepare_entry(entry_at(operands, i), stream);
        entry from = *entry_at(operands, i); /* adding moves the entries */
        add_links(operands, &from);
        add_next_mapping(operands, &from);
    }
}

void rc_operands_prepare(rc_operands *operands, const rc_stream *stream)
{
    prepare_new_entries(operands, stream);
    if (operands->incomplete) {
        add_exposed(operands);
        prepare_new_entries(operands, stream);
    }
}

static uint32_t flags_of(const entry *own, const rc_stream *stream, bool written)
{
    bool shared = rc_area_is_host_visible(&own->holder.area);
    uint32_t flags = written ? RC_TENSOR_IF_CHANGED : shared ? 0 : RC_TENSOR_SCRATCH;
    /* An initial copy cannot hide leftovers that share a word with results, and another stream may be at work
     * in the buffer. Such a one is an outcome only where it is copied to the host. */
    if (written && (!own->contents.defined || own->contents.contended))
        flags |= RC_TENSOR_SECONDARY;
    if (!rc_holder_is_readable(&own->holder, stream))
        flags |= RC_TENSOR_OPAQUE;
    return flags;
}

/* Returns how many tensors there are. It puts their masks in force. */
static size_t describe(rc_operands *operands, const rc_stream *stream, bool written, const char *launch)
{
    operands->tensors.size = operands->masks.size = 0;
    for (size_t i = 0; i < rc_operands_count(operands); i++) {
        const entry *own = entry_at(operands, i);
        const rc_allocation *allocation = &own->holder.allocation;
        if (launch && own->contents.pool)
            continue;
        rc_tensor tensor = {.name = own->pointer.name,
                            .label = launch,
                            .data = (const void *)allocation->address,
                            .rank = 1,
                            .sizes = &own->size,
                            .device = RC_CUDA(rc_stream_device(stream)),
                            .flags = flags_of(own, stream, written),
                            .buffer = allocation->buffer};
        rc_mask mask = rc_mask_for(&own->holder, &own->contents, allocation->address,
                                   rc_area_is_host_visible(&own->holder.area));
        if (!written && tensor.flags & RC_TENSOR_OPAQUE && stream->context)
            rc_unseen_add("a launch that was given memory of another GPU or process");
        rc_bytes_put(&operands->tensors, &tensor, sizeof tensor);
        rc_bytes_put(&operands->masks, &mask, sizeof mask);
    }
    rc_digest_set_masks((const rc_mask *)operands->masks.data, operands->masks.size / sizeof(rc_mask));
    return operands->tensors.size / sizeof(rc_tensor);
}

void rc_operands_begin(rc_operands *operands, const rc_stream *stream, rc_operator *op)
{
    op->read_count = describe(operands, stream, false, NULL);
    op->reads = (const rc_tensor *)operands->tensors.data;
    op->stream = stream->handle;
    rc_scope_begin(op);
    rc_digest_set_masks(NULL, 0);
}

/* Some systems let kernels use any of the host's memory. Its extent is unknown, and the host reads it freely.
 */
static void report_strays(const rc_operands *operands, const rc_stream *stream)
{
    for (rc_cursor in = {.at = operands->strays.data, .left = operands->strays.size}; in.left;) {
        uint64_t address = rc_cursor_word(&in);
        rc_area area;
        if (!rc_area_find(address, &area) && rc_area_find(address - 1, &area))
            continue; /* the end of an array */
        bool known = rc_area_ask_driver(address, &area);
        bool on_host =
            known ? rc_area_is_host_visible(&area)
                  : stream->context && stream->context->reaches_pageable && rc_area_host_can_read(address);
        if (on_host)
            rc_host_visible_add_unknown();
        if (known || on_host)
            rc_unseen_add("a launch that was given memory of unknown extent");
    }
}

void rc_operands_end(rc_operands *operands, const rc_stream *stream)
{
    prepare_new_entries(operands, stream);
    size_t count = describe(operands, stream, true, NULL);
    rc_scope_end(&(rc_result){.writes = (const rc_tensor *)operands->tensors.data, .write_count = count});
    rc_digest_set_masks(NULL, 0);
    for (size_t i = 0; i < rc_operands_count(operands); i++)
        if (rc_area_is_host_visible(&entry_at(operands, i)->holder.area))
            rc_host_visible_add(&entry_at(operands, i)->holder, stream);
    report_strays(operands, stream);
    if (stream->refusal)
        rc_unseen_add(stream->refusal);
}

void rc_operands_trace(rc_operands *operands, const rc_stream *stream, const char *launch)
{
    size_t count = describe(operands, stream, true, launch);
    rc_scope_add_trace((const rc_tensor *)operands->tensors.data, count, stream->handle);
    rc_digest_set_masks(NULL, 0);
}

void rc_operands_clear(rc_operands *operands)
{
    rc_bytes_clear(&operands->entries);
    rc_bytes_clear(&operands->tensors);
    rc_bytes_clear(&operands->masks);
    rc_bytes_clear(&operands->strays);
    rc_map_clear(&operands->buffers);
}
