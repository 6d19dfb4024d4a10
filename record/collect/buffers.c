#include "record/collect/buffers.h"

#include "base/table.h"

rc_buffer *rc_buffers_find(const rc_buffers *buffers, uint64_t serial)
{
    return (rc_buffer *)(uintptr_t)rc_map_get(&buffers->by_serial, serial);
}

rc_buffer *rc_buffers_add(rc_buffers *buffers, uint64_t serial)
{
    uint64_t *entry = rc_map_at(&buffers->by_serial, serial);
    if (!*entry)
        *entry = (uintptr_t)rc_memory_new(1, sizeof(rc_buffer));
    return (rc_buffer *)(uintptr_t)*entry;
}

static void free_buffer(rc_buffer *buffer)
{
    if (!buffer)
        return;
    free(buffer->writes.items);
    rc_map_clear(&buffer->history.step_digests);
    rc_map_clear(&buffer->history.step_labels);
    free(buffer);
}

void rc_buffers_remove(rc_buffers *buffers, uint64_t serial)
{
    free_buffer(rc_buffers_find(buffers, serial));
    rc_map_remove(&buffers->by_serial, serial);
}

rc_buffer *rc_buffers_next(const rc_buffers *buffers, size_t *position)
{
    while (*position < buffers->by_serial.capacity) {
        const rc_map_entry *entry = &buffers->by_serial.entries[(*position)++];
        if (entry->used)
            return (rc_buffer *)(uintptr_t)entry->value;
    }
    return NULL;
}

void rc_buffers_clear(rc_buffers *buffers)
{
    size_t position = 0;
    for (rc_buffer *buffer; (buffer = rc_buffers_next(buffers, &position));)
        free_buffer(buffer);
    rc_map_clear(&buffers->by_serial);
}

static bool is_read(const rc_site *site, const rc_event *event, uint64_t serial)
{
    for (uint32_t i = 0; i < site->read_count; i++)
        if (event->operands[i].buffer == serial)
            return true;
    return false;
}

void rc_buffers_outline(rc_buffers *buffers, const rc_site *site, const rc_event *event, uint64_t step)
{
    for (uint32_t i = 0; i < site->slot_count; i++) {
        uint64_t serial = event->operands[i].buffer;
        if (!serial)
            continue;
        rc_buffer *buffer = rc_buffers_add(buffers, serial);
        if (i < site->read_count) {
            buffer->parameter |= (site->slots[i].flags & RC_TENSOR_PARAMETER) != 0;
            for (size_t j = 0; j < buffer->writes.count; j++)
                buffer->writes.items[j].read = true;
            continue;
        }
        buffer->writes.count = 0;
        if (site->kind == RC_KERNEL) {
            buffer->unrecorded = step + 1;
            buffer->unrecorded_update = buffer->parameter && is_read(site, event, serial);
        }
    }
}

static bool same_view(const rc_write *write, uint64_t begin, uint64_t layout)
{
    return write->begin == begin && write->layout == layout;
}

unsigned rc_buffer_read(rc_buffer *buffer, const rc_slot *slot, const rc_operand *operand, uint32_t process,
                        bool uses, rc_refs *writers)
{
    uint64_t begin = operand->offset, end = begin + slot->span;
    size_t first = 0, last = buffer->writes.count;
    /* The ranges of strided views overlap where their elements do not. A view that still has the digest
     * that was written to it depends on that write alone. */
    for (size_t i = last; operand->sight == RC_SEEN && i--;) {
        const rc_write *write = &buffer->writes.items[i];
        if (same_view(write, begin, slot->layout) && write->sight == RC_SEEN &&
            write->digest == operand->digest) {
            first = i;
            last = i + 1;
            break;
        }
    }
    unsigned kinds = 0;
    for (size_t i = first; i < last; i++) {
        rc_write *write = &buffer->writes.items[i];
        if (begin < end ? write->begin < end && begin < write->end : write->begin == write->end) {
            RC_PUSH(writers, (rc_ref){write->event, process, write->operand});
            write->read |= uses;
            kinds |= 1U << write->kind;
        }
    }
    return kinds;
}

/* Cuts the range of an older write down to what a dense one leaves of it. A hole in the middle is not kept,
 * which at worst adds an edge. False if nothing is left. */
static bool survives(rc_write *old, const rc_write *write)
{
    if (write->begin <= old->begin && old->end <= write->end)
        return false;
    if (write->begin <= old->begin && old->begin < write->end) {
        old->begin = write->end;
        old->layout = 0;
    } else if (write->begin < old->end && old->end <= write->end) {
        old->end = write->begin;
        old->layout = 0;
    }
    return true;
}

void rc_buffer_write(rc_buffer *buffer, const rc_write *write, bool dense)
{
    size_t kept = 0;
    for (size_t i = 0; i < buffer->writes.count; i++) {
        rc_write *old = &buffer->writes.items[i];
        if (!same_view(old, write->begin, write->layout) && (!dense || survives(old, write)))
            buffer->writes.items[kept++] = *old;
    }
    buffer->writes.count = kept;
    RC_PUSH(&buffer->writes, *write);
}
