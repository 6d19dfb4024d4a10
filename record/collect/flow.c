#include "record/collect/flow.h"

#include "record/collect/buffers.h"
#include "record/collect/timeline.h"
#include "store/bundles.h"
#include "store/sketch.h"
#include "trace/hash.h"

#include <inttypes.h>

struct rc_flow {
    rc_writer *writer;
    rc_sites *sites;
    uint32_t process;
    rc_process *manifest;
    rc_buffers buffers;
    rc_flow *parent;
    uint64_t inherited;
    rc_refs writers;
    RC_ARRAY(unsigned) writer_kinds; /* for each read of the current event */
    rc_step step;                    /* the one under way */
    rc_bundles bundles;              /* of that step, if it is outside the window */
    const rc_site *last_kernel;
    rc_timeline *timeline; /* NULL until a tick has come */
};

rc_flow *rc_flow_new(rc_writer *writer, rc_sites *sites)
{
    rc_flow *flow = rc_memory_new(1, sizeof *flow);
    flow->writer = writer;
    flow->sites = sites;
    flow->process = rc_writer_add_process(writer);
    flow->manifest = rc_writer_process(writer, flow->process);
    return flow;
}

uint32_t rc_flow_process(const rc_flow *flow)
{
    return flow->process;
}

void rc_flow_inherit(rc_flow *flow, rc_flow *parent, uint64_t last)
{
    flow->parent = parent;
    flow->inherited = last;
}

static uint64_t current_step(const rc_flow *flow)
{
    return rc_writer_part(flow->writer)->first_step + flow->manifest->steps;
}

static bool is_in_window(const rc_flow *flow)
{
    return rc_window_holds(rc_part_window(rc_writer_part(flow->writer)), current_step(flow));
}

/* Gives the reads of a buffer something to depend on where only unrecorded kernels have written it. */
static void stand_in(rc_flow *flow, rc_buffer *buffer, uint64_t serial)
{
    rc_write whole = {
        .end = UINT64_MAX, .event = flow->manifest->events, .sight = RC_DEFERRED, .kind = RC_JOIN};
    rc_writer_add_event(flow->writer, flow->process,
                        &(rc_event){.step = current_step(flow),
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
                        &(rc_event){.step = current_step(flow),
                                    .site = rc_sites_add_join(flow->sites, whole.end - whole.begin)->id,
                                    .operand_count = 2,
                                    .operands = operands});
    rc_buffer_write(target, &whole, true);
    free(writers.items);
}

static void prepare_buffer(rc_flow *flow, uint64_t serial)
{
    rc_buffer *own = rc_buffers_find(&flow->buffers, serial);
    if (own && own->unrecorded && !own->writes.count && is_in_window(flow))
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
            kinds = rc_buffer_read(buffer, slot, read, flow->process, &flow->writers);
            kinds |= buffer->unrecorded && !buffer->writes.count ? 1U << RC_JOIN : 0;
            read->exported = buffer->exported;
            buffer->parameter |= (slot->flags & RC_TENSOR_PARAMETER) != 0;
            buffer->stepped |= site->kind == RC_STATE;
            if (site->kind == RC_READBACK && !(site->flags & (RC_OPERATOR_VALUE | RC_OPERATOR_SAVED)) &&
                is_in_window(flow))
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
        if (!operand->buffer || !slot->span ||
            (operand->sight == RC_IGNORED && slot->flags & RC_TENSOR_IF_CHANGED))
            continue;
        rc_buffer *buffer = rc_buffers_add(&flow->buffers, operand->buffer);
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

static void store_outcome(void *context, const rc_outcome *outcome)
{
    const rc_flow *flow = context;
    rc_writer_add_outcome(flow->writer, flow->process, outcome);
}

/* False if no stored outcome refers to its event. */
static bool add_outcome(rc_flow *flow, const rc_outcome *outcome)
{
    if (!is_in_window(flow) && rc_process_is_loader(flow->manifest))
        return false;
    if (!is_in_window(flow) && rc_bundles_accept(outcome))
        return rc_bundles_add(&flow->bundles, outcome);
    store_outcome(flow, outcome);
    return true;
}

static void mark_step(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    rc_step *step = &flow->step;
    step->event = flow->manifest->events;
    step->site = known->id;
    step->signature = known->site->signature;
    for (uint32_t i = 0; i < event->operand_count; i++) {
        if (event->operands[i].sight == RC_SEEN) {
            uint64_t hash = rc_hash_mix(known->names[i], event->operands[i].digest);
            step->state += hash;
            rc_sketch_add(step, known->cells[i], hash);
        }
        step->unseen += event->operands[i].sight == RC_UNSEEN;
    }
    rc_bundles_flush(&flow->bundles, store_outcome, flow);
    rc_writer_add_step(flow->writer, flow->process, step);
    *step = (rc_step){0};
}

/* A value is an outcome if kernels computed it. What only came in from outside, such as a time, is not.
 * Returns whether an outcome refers to the event. */
static bool mark_readback(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    const rc_site *site = known->site;
    bool has_value = site->flags & RC_OPERATOR_VALUE && site->scalar_count, marked = false;
    for (uint32_t i = 0; i < site->read_count && site->phase != RC_PHASE_OPTIMIZER; i++) {
        const rc_operand *read = &event->operands[i];
        bool computed = flow->writer_kinds.items[i] & (1U << RC_KERNEL | 1U << RC_JOIN);
        computed |= (site->flags & RC_OPERATOR_LAUNCH) != 0; /* a launch may have written what was there */
        if (read->sight == RC_IGNORED || (!computed && read->sight != RC_UNSEEN))
            continue;
        rc_outcome outcome = {.event = flow->manifest->events,
                              .operand = i,
                              .site = known->id,
                              .step = event->step,
                              .thread = event->thread,
                              .key = known->key,
                              .digest = read->digest};
        if (site->flags & RC_OPERATOR_INCIDENTAL)
            outcome.flags |= RC_OUTCOME_INCIDENTAL;
        if (has_value) {
            uint64_t bits = outcome.digest = event->scalars[site->scalar_count - 1];
            outcome.flags |= RC_OUTCOME_NUMBER;
            outcome.value = (double)(int64_t)bits;
            if (site->scalars[site->scalar_count - 1].type == RC_SCALAR_REAL)
                memcpy(&outcome.value, &bits, sizeof bits);
        } else if (read->sight != RC_SEEN) {
            outcome.flags |= RC_OUTCOME_UNSEEN;
        }
        marked |= add_outcome(flow, &outcome);
        if (has_value)
            break;
    }
    return marked;
}

/* Stores an outcome's event with nothing but its site, which takes almost no room. */
static void store_bare(rc_flow *flow, const rc_known_site *known, rc_event *event)
{
    uint64_t *zeros = rc_memory_new(known->site->scalar_count, sizeof *zeros);
    for (uint32_t i = 0; i < known->site->slot_count; i++)
        event->operands[i] = (rc_operand){.sight = RC_DEFERRED};
    rc_writer_add_event(flow->writer, flow->process,
                        &(rc_event){.step = event->step,
                                    .site = known->id,
                                    .thread = event->thread,
                                    .operand_count = known->site->slot_count,
                                    .scalar_count = known->site->scalar_count,
                                    .operands = event->operands,
                                    .scalars = zeros});
    free(zeros);
}

void rc_flow_add_tick(rc_flow *flow, const rc_tick *tick)
{
    if (!flow->timeline)
        flow->timeline = rc_timeline_new(flow->writer, flow->process);
    rc_timeline_add_tick(flow->timeline, tick);
}

void rc_flow_add(rc_flow *flow, const rc_known_site *known, rc_event *event)
{
    const rc_site *site = known->site;
    flow->last_kernel = site->kind == RC_KERNEL ? site : flow->last_kernel;
    if (flow->timeline)
        event->duration = rc_timeline_add_event(flow->timeline, known, event);
    if (site->flags & RC_OPERATOR_OUTLINE) {
        rc_buffers_outline(&flow->buffers, site, event, current_step(flow));
        flow->manifest->outlined += site->kind == RC_KERNEL;
        return;
    }
    bool bare = !is_in_window(flow) && (site->kind == RC_STATE || site->kind == RC_READBACK), needed = true;
    for (uint32_t i = 0; i < site->slot_count; i++)
        if (event->operands[i].buffer)
            prepare_buffer(flow, event->operands[i].buffer);
    event->site = known->id;
    event->step = current_step(flow);
    drop_unchanged_writes(site, event);
    link_reads(flow, site, event);
    if (!bare)
        link_writes(flow, known, event);
    if (site->kind == RC_KERNEL) {
        flow->manifest->kernels++;
        flow->step.kernels++;
    } else if (site->kind == RC_STATE) {
        mark_step(flow, known, event);
    } else if (site->kind == RC_READBACK) {
        needed = mark_readback(flow, known, event);
    }
    if (!bare)
        rc_writer_add_event(flow->writer, flow->process, event);
    else if (needed)
        store_bare(flow, site->kind == RC_STATE ? rc_sites_add_bare_state(flow->sites, site->name) : known,
                   event);
}

void rc_flow_note_last_kernel(rc_flow *flow)
{
    const rc_site *site = flow->last_kernel;
    if (!site)
        return;
    char *text = rc_string_copy(site->name);
    if (site->line_count) {
        const char *file = site->lines[0].file, *slash = strrchr(file, '/');
        rc_string_append(&text, " at %s:%" PRIu32, slash ? slash + 1 : file, site->lines[0].number);
    }
    free(flow->manifest->last_kernel);
    rc_writer_process(flow->writer, flow->process)->last_kernel = text;
    flow->last_kernel = NULL;
}

typedef RC_ARRAY(rc_outcome) outcomes;

/* Weights that no optimizer reports count even if they were read or freed. */
static void gather_finals(const rc_flow *flow, const rc_buffer *buffer, bool live, outcomes *finals)
{
    if (buffer->unrecorded_update && !buffer->stepped) {
        rc_counts_add(&flow->manifest->unseen,
                      "a weight that no optimizer reports, last updated by a kernel that was not recorded",
                      1);
        RC_PUSH(finals, (rc_outcome){.step = buffer->unrecorded - 1,
                                     .flags = RC_OUTCOME_FINAL | RC_OUTCOME_WEIGHT | RC_OUTCOME_UNSEEN});
    }
    for (size_t i = 0; i < buffer->writes.count; i++) {
        const rc_write *write = &buffer->writes.items[i];
        bool weight = write->update && !buffer->stepped;
        if (write->sight != RC_DEFERRED && (weight || (live && write->result && !write->read)))
            RC_PUSH(finals, (rc_outcome){.event = write->event,
                                         .operand = write->operand,
                                         .site = write->site,
                                         .step = write->step,
                                         .thread = write->thread,
                                         .flags = RC_OUTCOME_FINAL | (weight ? RC_OUTCOME_WEIGHT : 0) |
                                                  (write->sight == RC_SEEN ? 0 : RC_OUTCOME_UNSEEN),
                                         .key = write->key,
                                         .digest = write->digest});
    }
}

static int by_event(const void *left, const void *right)
{
    const rc_outcome *a = left, *b = right;
    return a->event != b->event ? RC_ORDER(a->event, b->event) : RC_ORDER(a->operand, b->operand);
}

static void mark_finals(rc_flow *flow, outcomes *finals)
{
    RC_SORT(finals, by_event);
    for (size_t i = 0; i < finals->count; i++)
        rc_writer_add_outcome(flow->writer, flow->process, &finals->items[i]);
    free(finals->items);
}

void rc_flow_free_buffer(rc_flow *flow, uint64_t serial)
{
    const rc_buffer *buffer = rc_buffers_find(&flow->buffers, serial);
    if (buffer && buffer->parameter) {
        outcomes finals = {0};
        gather_finals(flow, buffer, false, &finals);
        mark_finals(flow, &finals);
    }
    rc_buffers_remove(&flow->buffers, serial);
}

void rc_flow_end(rc_flow *flow, bool ended)
{
    rc_flow_note_last_kernel(flow);
    rc_bundles_flush(&flow->bundles, store_outcome, flow);
    outcomes finals = {0};
    size_t position = 0;
    for (const rc_buffer *buffer; ended && (buffer = rc_buffers_next(&flow->buffers, &position));)
        gather_finals(flow, buffer, true, &finals);
    mark_finals(flow, &finals);
    rc_timeline_end(flow->timeline);
    rc_writer_end_process(flow->writer, flow->process);
    rc_buffers_clear(&flow->buffers);
    free(flow->writers.items);
    free(flow->writer_kinds.items);
    free(flow);
}
