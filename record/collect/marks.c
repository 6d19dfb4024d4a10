/* Decides what is an outcome, and rolls up each step. */
#include "record/collect/flow_inside.h"
#include "store/sketch.h"
#include "trace/hash.h"

static void store_outcome(void *context, const rc_outcome *outcome)
{
    const rc_flow *flow = context;
    rc_writer_add_outcome(flow->writer, flow->process, outcome);
}

/* False if no stored outcome refers to its event. */
static bool add_outcome(rc_flow *flow, const rc_outcome *outcome)
{
    if (!rc_flow_is_in_window(flow) && rc_process_is_loader(flow->manifest))
        return false;
    if (!rc_flow_is_in_window(flow) && rc_bundles_accept(outcome))
        return rc_bundles_add(&flow->bundles, outcome);
    store_outcome(flow, outcome);
    return true;
}

void rc_marks_add_step(rc_flow *flow, const rc_known_site *known, const rc_event *event)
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

/* A value is an outcome if kernels computed it. What only came in from outside, such as a time, is not. */
bool rc_marks_add_readback(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    const rc_site *site = known->site;
    bool has_value = site->flags & RC_OPERATOR_VALUE && site->scalar_count, marked = false;
    for (uint32_t i = 0; i < site->read_count && site->phase != RC_PHASE_OPTIMIZER; i++) {
        const rc_operand *read = &event->operands[i];
        bool computed = flow->writer_kinds.items[i] & (1U << RC_KERNEL | 1U << RC_JOIN);
        computed |= (site->flags & RC_OPERATOR_LAUNCH) != 0; /* a launch may have written what was there */
        computed |= !site->slots[i].span;                    /* that nothing was found is a result */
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
        } else if (!site->slots[i].span) {
            outcome.digest = rc_hash_bytes(site->slots[i].sizes, site->slots[i].rank * sizeof(int64_t));
        }
        marked |= add_outcome(flow, &outcome);
        if (has_value)
            break;
    }
    return marked;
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

void rc_marks_add_freed(rc_flow *flow, const rc_buffer *buffer)
{
    outcomes finals = {0};
    gather_finals(flow, buffer, false, &finals);
    mark_finals(flow, &finals);
}

void rc_marks_end(rc_flow *flow, bool ended)
{
    rc_bundles_flush(&flow->bundles, store_outcome, flow);
    outcomes finals = {0};
    size_t position = 0;
    for (const rc_buffer *buffer; ended && (buffer = rc_buffers_next(&flow->buffers, &position));)
        gather_finals(flow, buffer, true, &finals);
    mark_finals(flow, &finals);
}
