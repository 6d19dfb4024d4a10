#include "record/collect/activity.h"

#include "base/table.h"

enum {
    WEIGHT_LIMIT = 1 << 16 /* inputs that need a gradient look like weights, and are ever new */
};

static const rc_activity of_phase[RC_PHASE_COUNT] = {[RC_PHASE_OTHER] = RC_ACTIVITY_OTHER,
                                                     [RC_PHASE_DATA] = RC_ACTIVITY_DATA,
                                                     [RC_PHASE_FORWARD] = RC_ACTIVITY_FORWARD,
                                                     [RC_PHASE_BACKWARD] = RC_ACTIVITY_BACKWARD,
                                                     [RC_PHASE_OPTIMIZER] = RC_ACTIVITY_OPTIMIZER};

static const rc_activity of_span[RC_SPAN_COUNT] = {
    [RC_SPAN_NONE] = RC_ACTIVITY_OTHER,        [RC_SPAN_DATA] = RC_ACTIVITY_DATA,
    [RC_SPAN_BACKWARD] = RC_ACTIVITY_BACKWARD, [RC_SPAN_COLLECTIVE] = RC_ACTIVITY_COLLECTIVES,
    [RC_SPAN_PAUSE] = RC_ACTIVITY_COMPILING,   [RC_SPAN_DEVICE] = RC_ACTIVITY_OTHER};

void rc_situation_note_weights(rc_situation *situation, const rc_site *site, const rc_event *event)
{
    if (situation->weights.count > WEIGHT_LIMIT)
        rc_map_clear(&situation->weights);
    for (uint32_t i = 0; i < site->read_count; i++)
        if (site->slots[i].flags & RC_TENSOR_PARAMETER && event->operands[i].buffer)
            rc_map_add(&situation->weights, event->operands[i].buffer);
}

/* A kernel that reads a weight for its gradient is a forward pass, and one that writes it an optimizer. */
static rc_activity by_weights(const rc_situation *situation, const rc_site *site, const rc_event *event)
{
    for (uint32_t i = site->read_count; i < site->slot_count; i++)
        if (rc_map_find(&situation->weights, event->operands[i].buffer))
            return RC_ACTIVITY_OPTIMIZER;
    for (uint32_t i = 0; i < site->read_count; i++)
        if (site->slots[i].flags & RC_TENSOR_PARAMETER)
            return RC_ACTIVITY_FORWARD;
    return RC_ACTIVITY_OTHER;
}

/* Outside any module and optimizer: a loss, a compiled function, a model or an update written by hand. */
static rc_activity guess(const rc_situation *situation, const rc_site *site, const rc_event *event)
{
    bool after_forward = situation->last == RC_ACTIVITY_FORWARD;
    if (site->kind == RC_IMPORT)
        return after_forward ? RC_ACTIVITY_FORWARD : RC_ACTIVITY_DATA;
    if (site->kind != RC_KERNEL)
        return RC_ACTIVITY_OTHER;
    rc_activity activity = by_weights(situation, site, event);
    if (activity == RC_ACTIVITY_OTHER &&
        (site->flags & RC_OPERATOR_GENERATED || (after_forward && site->read_count)))
        return RC_ACTIVITY_FORWARD;
    return activity;
}

rc_activity rc_activity_of(const rc_situation *situation, const rc_site *site, const rc_event *event)
{
    if (site->kind == RC_STATE)
        return RC_ACTIVITY_OPTIMIZER;
    if (situation->span == RC_SPAN_DATA || situation->span == RC_SPAN_COLLECTIVE)
        return of_span[situation->span];
    if (site->flags & RC_OPERATOR_COLLECTIVE)
        return RC_ACTIVITY_COLLECTIVES;
    /* After its last node, a backward pass waits for the reduced gradients and copies them back. */
    if (situation->span == RC_SPAN_BACKWARD)
        return situation->reduces && site->phase != RC_PHASE_BACKWARD ? RC_ACTIVITY_COLLECTIVES
                                                                      : RC_ACTIVITY_BACKWARD;
    return site->phase != RC_PHASE_OTHER ? of_phase[site->phase] : guess(situation, site, event);
}

rc_activity rc_activity_before(const rc_situation *situation, rc_activity next)
{
    if (situation->span == RC_SPAN_BACKWARD)
        return situation->reduces && next == RC_ACTIVITY_COLLECTIVES ? next : RC_ACTIVITY_BACKWARD;
    if (situation->span != RC_SPAN_NONE)
        return of_span[situation->span];
    if (next == RC_ACTIVITY_DATA || next == situation->last)
        return next;
    return situation->last == RC_ACTIVITY_COLLECTIVES ? situation->last : RC_ACTIVITY_OTHER;
}

rc_activity rc_activity_before_span(const rc_situation *situation, rc_span next)
{
    bool ends_pass = situation->span == RC_SPAN_BACKWARD && next == RC_SPAN_NONE;
    return rc_activity_before(situation, ends_pass ? RC_ACTIVITY_COLLECTIVES : RC_ACTIVITY_OTHER);
}

void rc_situation_note(rc_situation *situation, rc_activity activity)
{
    situation->last = activity;
    situation->reduces |= situation->span == RC_SPAN_BACKWARD && activity == RC_ACTIVITY_COLLECTIVES;
}

void rc_situation_enter(rc_situation *situation, rc_span span)
{
    bool interrupts = span == RC_SPAN_DEVICE || span == RC_SPAN_PAUSE || situation->span == RC_SPAN_DEVICE ||
                      situation->span == RC_SPAN_PAUSE;
    situation->last = interrupts ? situation->last : RC_ACTIVITY_OTHER;
    situation->reduces &= span != RC_SPAN_NONE;
    situation->span = span;
}
