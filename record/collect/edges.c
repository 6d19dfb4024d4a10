/* The edges of a run: from each read to the writes that it sees. */
#include "record/collect/flow_inside.h"

/* Gives the reads of a buffer something to depend on where only unrecorded kernels have written it. */
static void stand_in(rc_flow *flow, rc_buffer *buffer, uint64_t serial)
{
    rc_write whole = {
        .end = UINT64_MAX, .event = flow->manifest->events, .sight = RC_DEFERRED, .kind = RC_JOIN};
    rc_writer_add_event(flow->writer, flow->process,
                        &(rc_event){.step = rc_flow_step(flow),
                                    .site = rc_sites_add_unrecorded(flow->sites)->id,
                                    .operand_count = 1,
                                    .scalar_count = 1,
                                    .operands = &(rc_operand){.buffer = serial, .sight = RC_DEFERRED},
                                    .scalars = &(uint64_t){buffer->unrecorded - 1}});
    rc_buffer_write(buffer, &whole, true);
}

/* Makes one event stand for all the writes to `source`, as the only write to `target`. The two are the same
 * buffer, or a parent's and its forked child's. */
static void join(rc_flow *flow, rc_buffer *target, const rc_buffer *source, uint32_t owner, uint64_t serial)
{
    rc_write whole = {.begin = UINT64_MAX,
                      .event = flow->manifest->events,
                      .operand = 1,
                      .sight = RC_DEFERRED,
                      .kind = RC_JOIN};
    rc_refs writers = {0};
    for (size_t i = 0; i < source->writes.count; i++) {
        const rc_write *write = &source->writes.items[i];
        RC_PUSH(&writers, (rc_ref){write->event, owner, write->operand});
        whole.begin = write->begin < whole.begin ? write->begin : whole.begin;
        whole.end = write->end > whole.end ? write->end : whole.end;
    }
    rc_operand operands[2] = {{.buffer = serial, .offset = whole.begin, .sight = RC_DEFERRED}};
    operands[1] = operands[0];
    operands[0].writers = writers.items;
    operands[0].writer_count = (uint32_t)writers.count;
    rc_writer_add_event(flow->writer, flow->process,
                        &(rc_event){.step = rc_flow_step(flow),
                                    .site = rc_sites_add_join(flow->sites, whole.end - whole.begin)->id,
                                    .operand_count = 2,
                                    .operands = operands});
    rc_buffer_write(target, &whole, true);
    free(writers.items);
}

static void prepare_buffer(rc_flow *flow, uint64_t serial)
{
    rc_buffer *own = rc_buffers_find(&flow->buffers, serial);
    if (own && own->unrecorded && !own->writes.count && rc_flow_is_in_window(flow))
        stand_in(flow, own, serial);
    if (own && own->writes.count >= RC_BUFFER_WRITE_LIMIT)
        join(flow, own, own, flow->process, serial);
    if (own || !flow->parent || serial > flow->inherited)
        return;
    const rc_buffer *inherited = rc_buffers_find(&flow->parent->buffers, serial);
    if (inherited && inherited->writes.count)
        join(flow, rc_buffers_add(&flow->buffers, serial), inherited, flow->parent->process, serial);
    else if (inherited && inherited->unrecorded)
        rc_buffers_add(&flow->buffers, serial)->unrecorded = inherited->unrecorded;
}

/* The read of the view that operand `written` writes, or NULL. */
static const rc_operand *read_before(const rc_site *site, const rc_event *event, uint32_t written)
{
    const rc_operand *write = &event->operands[written];
    for (uint32_t i = 0; i < site->read_count; i++)
        if (event->operands[i].buffer == write->buffer && event->operands[i].offset == write->offset &&
            site->slots[i].layout == site->slots[written].layout)
            return &event->operands[i];
    return NULL;
}

static void drop_unchanged_writes(const rc_site *site, rc_event *event)
{
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        rc_operand *write = &event->operands[i];
        const rc_operand *before =
            site->slots[i].flags & RC_TENSOR_IF_CHANGED ? read_before(site, event, i) : NULL;
        if (before && before->sight == RC_SEEN && write->sight == RC_SEEN && before->digest == write->digest)
            write->sight = RC_IGNORED;
    }
}

/* The host reads memory that it shares with a device without a copy, and without a digest. What kernels have
 * written since it last looked stands for one. */
static void show_to_host(rc_buffer *buffer, const rc_slot *slot, rc_operand *read)
{
    bool adopts = read->sight == RC_DEFERRED;
    if (adopts)
        read->sight = buffer->unrecorded && !buffer->writes.count ? RC_UNSEEN : RC_SEEN;
    for (size_t i = 0; i < buffer->writes.count; i++) {
        rc_write *write = &buffer->writes.items[i];
        if (adopts && !write->shown && (write->kind == RC_KERNEL || write->kind == RC_JOIN)) {
            read->digest += write->digest;
            read->sight = write->sight == RC_SEEN ? read->sight : RC_UNSEEN;
        }
        write->shown |=
            slot->dense && read->offset <= write->begin && write->end <= read->offset + slot->span;
    }
}

static void link_reads(rc_flow *flow, const rc_site *site, rc_event *event)
{
    flow->writers.count = flow->writer_kinds.count = 0;
    for (uint32_t i = 0; i < site->read_count; i++) {
        rc_operand *read = &event->operands[i];
        const rc_slot *slot = &site->slots[i];
        size_t before = flow->writers.count;
        unsigned kinds = 0;
        if (read->buffer && read->sight != RC_IGNORED) {
            rc_buffer *buffer = rc_buffers_add(&flow->buffers, read->buffer);
            if (site->kind == RC_READBACK && site->flags & RC_OPERATOR_LAUNCH)
                show_to_host(buffer, slot, read);
            kinds =
                rc_buffer_read(buffer, slot, read, flow->process, site->kind != RC_INSPECT, &flow->writers);
            kinds |= buffer->unrecorded && !buffer->writes.count ? 1U << RC_JOIN : 0;
            read->exported = buffer->exported;
            buffer->parameter |= (slot->flags & RC_TENSOR_PARAMETER) != 0;
            buffer->stepped |= site->kind == RC_STATE;
            if (site->kind == RC_READBACK && !(site->flags & (RC_OPERATOR_VALUE | RC_OPERATOR_SAVED)) &&
                rc_flow_is_in_window(flow))
                buffer->exported = flow->manifest->events + 1;
        }
        if (slot->flags & RC_TENSOR_SCRATCH && !(kinds & ~(1U << RC_ALLOCATE))) {
            read->sight = RC_IGNORED;
            flow->writers.count = before;
        }
        read->writer_count = (uint32_t)(flow->writers.count - before);
        RC_PUSH(&flow->writer_kinds, kinds);
    }
    for (uint32_t i = 0, at = 0; i < site->read_count; at += event->operands[i++].writer_count)
        event->operands[i].writers = event->operands[i].writer_count ? flow->writers.items + at : NULL;
}

static void link_writes(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    const rc_site *site = known->site;
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        const rc_operand *operand = &event->operands[i];
        const rc_slot *slot = &site->slots[i];
        bool result = site->kind == RC_KERNEL && operand->sight != RC_IGNORED && slot->span &&
                      !(slot->flags & RC_TENSOR_SECONDARY);
        if (result && operand->sight == RC_SEEN) {
            flow->step.results += operand->digest;
            flow->manifest->results += operand->digest;
        }
        if (!operand->buffer || (operand->sight == RC_IGNORED && slot->flags & RC_TENSOR_IF_CHANGED))
            continue;
        rc_buffer *buffer = rc_buffers_add(&flow->buffers, operand->buffer);
        if (!slot->span && buffer->writes.count) /* only an empty result of its own needs a writer */
            continue;
        rc_write write = {.begin = operand->offset,
                          .end = operand->offset + slot->span,
                          .layout = slot->layout,
                          .event = flow->manifest->events,
                          .digest = operand->digest,
                          .step = event->step,
                          .key = known->key,
                          .operand = i,
                          .site = known->id,
                          .thread = event->thread,
                          .sight = operand->sight,
                          .kind =
                              site->flags & RC_OPERATOR_RECEIVED ? RC_KERNEL : site->kind, /* in its sender */
                          .result = result,
                          .update = result && buffer->parameter && read_before(site, event, i)};
        buffer->unrecorded_update &= !write.update;
        rc_buffer_write(buffer, &write, slot->dense);
    }
}

void rc_edges_add(rc_flow *flow, const rc_known_site *known, rc_event *event, bool whole)
{
    for (uint32_t i = 0; i < known->site->slot_count; i++)
        if (event->operands[i].buffer)
            prepare_buffer(flow, event->operands[i].buffer);
    drop_unchanged_writes(known->site, event);
    link_reads(flow, known->site, event);
    if (whole)
        link_writes(flow, known, event);
}
