/* Notes in a process's manifest the first outcome that holds a NaN or an infinity, so that no reader has to
 * search for it. Three kinds are innocent:
 *
 * - an infinity that the program asked for, as in a mask or a best loss so far;
 * - a gradient, and what is computed from one, in a process whose loss scaler skips such steps;
 * - what is left over in memory that nothing has filled.
 *
 * So each buffer has a lineage. Without sketches it goes by the kernels alone, and all that is computed
 * element by element from a constant infinity may hold one. */
#include "record/collect/flow_inside.h"

#include "record/collect/all_nan.h"
#include "trace/infinities.h"

#include <math.h>

static bool is_weight(const rc_buffer *buffer)
{
    return buffer->parameter || buffer->stepped;
}

/* Takes an infinity that no kernel wrote for one that the program brought in. */
static void look_at_read(rc_buffer *buffer, const rc_operand *read)
{
    if (!buffer->lineage.computed && !buffer->history.blank && read->sketch && read->sketch->infinities)
        buffer->lineage.constant = true;
}

/* What a kernel's inputs pass on to its results. */
typedef struct inputs {
    bool constant, faulty, gradient;
    uint32_t holder; /* the first input that is `constant` */
} inputs;

static inputs take_inputs(rc_flow *flow, const rc_site *site, const rc_event *event)
{
    inputs taken = {.gradient = site->phase == RC_PHASE_BACKWARD};
    for (uint32_t i = 0; i < site->read_count; i++) {
        rc_buffer *buffer = rc_buffers_find(&flow->buffers, event->operands[i].buffer);
        if (!buffer || event->operands[i].sight == RC_IGNORED)
            continue;
        look_at_read(buffer, &event->operands[i]);
        const rc_lineage *lineage = &buffer->lineage;
        taken.faulty |= lineage->faulty;
        taken.gradient |= lineage->gradient && !is_weight(buffer);
        taken.holder = taken.constant ? taken.holder : i;
        taken.constant |= lineage->constant;
    }
    return taken;
}

static void add_write(rc_buffer *buffer, const rc_site *site, const rc_event *event, uint32_t slot,
                      inputs taken)
{
    rc_lineage *lineage = &buffer->lineage;
    const rc_sketch *sketch = event->operands[slot].sketch;
    bool is_asked_for = rc_infinity_is_asked_for(site, event, slot);
    bool is_passed_on = taken.constant && !rc_infinity_is_reduced(site, taken.holder, slot);
    lineage->computed = true;
    lineage->gradient |= taken.gradient;
    lineage->filled |= (site->flags & RC_OPERATOR_GENERATED) != 0;
    if (sketch && (sketch->nans || sketch->infinities)) {
        lineage->constant = sketch->infinities && !taken.faulty && (is_asked_for || is_passed_on);
        lineage->faulty = sketch->nans || !lineage->constant;
    } else if (sketch && buffer->writes.count <= 1) {
        lineage->constant = lineage->faulty = false;
    } else if (!sketch) {
        lineage->constant |= is_asked_for || (is_passed_on && !buffer->parameter);
    }
}

static void store(rc_flow *flow, rc_non_finite_outcome outcome)
{
    rc_writer_process(flow->writer, flow->process)->non_finite = outcome;
}

void rc_non_finite_follow(rc_flow *flow, const rc_site *site, const rc_event *event)
{
    if (site->flags & RC_OPERATOR_UNSCALES && !flow->has_scaler) {
        flow->has_scaler = true;
        store(flow, flow->non_finite_beside_gradients);
    }
    if (site->kind != RC_KERNEL && !(site->flags & RC_INSPECT_LITERAL))
        return;
    inputs taken = take_inputs(flow, site, event);
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        rc_buffer *buffer = rc_buffers_find(&flow->buffers, event->operands[i].buffer);
        if (buffer && event->operands[i].sight != RC_IGNORED)
            add_write(buffer, site, event, i, taken);
    }
}

static void count(const rc_site *site, const rc_event *event, rc_non_finite_outcome *outcome)
{
    const rc_sketch *sketch = event->operands[outcome->operand].sketch;
    if (!sketch && site->flags & (RC_INSPECT_WEIGHT | RC_INSPECT_LIVE)) {
        outcome->nans = rc_all_nan_count(&site->slots[outcome->operand], &event->operands[outcome->operand]);
    } else if (!(site->flags & RC_OPERATOR_VALUE)) {
        outcome->nans = sketch ? sketch->nans : 0;
        outcome->infinities = sketch ? sketch->infinities : 0;
    } else if (site->scalar_count && site->scalars[site->scalar_count - 1].type == RC_SCALAR_REAL) {
        double value;
        memcpy(&value, &event->scalars[site->scalar_count - 1], sizeof value);
        outcome->nans = isnan(value) != 0;
        outcome->infinities = isinf(value) != 0;
    }
}

static bool reads_weight(const rc_site *site)
{
    return site->kind == RC_STATE || site->flags & RC_INSPECT_WEIGHT;
}

/* Outlines do not say which bytes a kernel writes. */
static bool may_hold_leftovers(const rc_flow *flow, const rc_site *site, const rc_buffer *buffer,
                               uint32_t slot)
{
    if (buffer->history.blank || buffer->lineage.faulty)
        return buffer->history.blank;
    if (buffer->writes.count && !buffer->unrecorded)
        return flow->writer_kinds.items[slot] & 1U << RC_ALLOCATE;
    return buffer->history.was_blank && !buffer->lineage.filled && !reads_weight(site) &&
           !(site->flags & RC_OPERATOR_VALUE);
}

/* A weight that was never trained holds what it was set up with. */
static bool is_constant(const rc_site *site, const rc_buffer *buffer)
{
    return (buffer->lineage.constant && !buffer->lineage.faulty) || !buffer->lineage.computed ||
           (reads_weight(site) && !buffer->history.trained);
}

/* The earliest step after which the buffer is known to have held what is read now. */
static uint64_t held_since(const rc_site *site, const rc_event *event, const rc_buffer *buffer, uint32_t slot)
{
    const rc_history *history = &buffer->history;
    const uint64_t *stepped = rc_map_find(&history->step_digests, event->operands[slot].offset);
    if (stepped && *stepped == event->operands[slot].digest)
        return history->last_change;
    bool others_can_write = history->lent.key || site->flags & RC_INSPECT_SHARED || site->kind == RC_STATE;
    return buffer->lineage.computed && !others_can_write ? history->step : event->step;
}

static bool is_earlier(const rc_non_finite_outcome *outcome, const rc_non_finite_outcome *kept)
{
    return !rc_non_finite_outcome_exists(kept) || outcome->step < kept->step;
}

bool rc_non_finite_add_outcome(rc_flow *flow, const rc_known_site *known, const rc_event *event,
                               uint32_t slot)
{
    const rc_site *site = known->site;
    rc_non_finite_outcome outcome = {
        .event = flow->manifest->events, .operand = slot, .site = known->id, .step = event->step};
    count(site, event, &outcome);
    if (!rc_non_finite_outcome_exists(&outcome) || site->flags & RC_OPERATOR_INCIDENTAL ||
        rc_process_is_loader(flow->manifest))
        return false;
    const rc_buffer *buffer = rc_buffers_find(&flow->buffers, event->operands[slot].buffer);
    if (buffer &&
        (may_hold_leftovers(flow, site, buffer, slot) || (!outcome.nans && is_constant(site, buffer))))
        return false;
    outcome.step = buffer ? held_since(site, event, buffer, slot) : outcome.step;
    bool is_gradient = buffer && buffer->lineage.gradient && !is_weight(buffer) && !reads_weight(site);
    bool may_be_first = !is_gradient && is_earlier(&outcome, &flow->non_finite_beside_gradients);
    bool is_first = !(is_gradient && flow->has_scaler) && is_earlier(&outcome, &flow->manifest->non_finite);
    if (may_be_first)
        flow->non_finite_beside_gradients = outcome;
    if (is_first)
        store(flow, outcome);
    bool is_first_of_training =
        !is_gradient && rc_trainings_add_non_finite(flow, outcome,
                                                    site->kind == RC_STATE ? event->step + 1
                                                    : buffer               ? buffer->history.derives_from
                                                                           : 0);
    return may_be_first || is_first || is_first_of_training;
}
