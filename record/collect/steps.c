/* Rolls up the state that a step leaves. */
#include "record/collect/flow_inside.h"

#include "store/state_fingerprint.h"
#include "store/state_slot.h"
#include "trace/hash.h"

/* A parameter with its optimizer state, or one module's buffers. */
typedef struct family {
    uint64_t first_use, label, digest;
} family;

static int by_first_use(const void *left, const void *right)
{
    return RC_ORDER(((const family *)left)->first_use, ((const family *)right)->first_use);
}

/* A family is known by its position among those that kernels have used, or else by its label. */
static uint64_t roll_up_by_use(const rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    RC_ARRAY(family) families = {0};
    for (uint32_t i = 0; i < event->operand_count; i++) {
        const rc_operand *read = &event->operands[i];
        if (!families.count || known->members[i] & 1)
            RC_PUSH(&families, (family){rc_history_of(flow, read->buffer)->first_use, known->labels[i], 0});
        if (read->sight == RC_SEEN)
            families.items[families.count - 1].digest += rc_hash_mix(known->members[i] >> 1, read->digest);
    }
    RC_SORT(&families, by_first_use);
    uint64_t sum = 0, position = 0;
    for (size_t i = 0; i < families.count; i++) {
        const family *one = &families.items[i];
        position += one->first_use && (!i || one->first_use != one[-1].first_use);
        /* Parameters that are views of one buffer share a position. */
        bool is_alone = one->first_use && (!i || one->first_use != one[-1].first_use) &&
                        (i + 1 == families.count || one->first_use != one[1].first_use);
        sum += rc_hash_mix(is_alone ? position : one->label, one->digest);
    }
    free(families.items);
    return sum;
}

static bool is_unchanged(const rc_flow *flow, const rc_operand *read)
{
    const rc_buffer *buffer = rc_buffers_find(&flow->buffers, read->buffer);
    if (!buffer || read->sight != RC_SEEN)
        return false;
    const uint64_t *before = rc_map_find(&buffer->history.step_digests, read->offset);
    return before ? *before == read->digest : buffer->history.first_use && !buffer->history.trained;
}

static uint64_t flags_of(const rc_flow *flow, const rc_site *site, const rc_event *event)
{
    bool changed = !event->operand_count, borrows = false;
    for (uint32_t i = 0; i < event->operand_count; i++) {
        /* Those change in the forward pass, and optimizers of different parts of a model all report them. */
        if (rc_state_slot_read(&site->slots[i]).role == RC_STATE_BUFFER)
            continue;
        const rc_history *history = rc_history_of(flow, event->operands[i].buffer);
        changed = changed || !is_unchanged(flow, &event->operands[i]);
        borrows |= history->next_step && history->signature != site->signature;
    }
    return (!changed || flow->overflowed ? RC_STEP_IDLE : 0) | (borrows ? RC_STEP_BORROWS : 0);
}

void rc_steps_add(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    rc_step *step = &flow->step;
    step->event = flow->manifest->events;
    step->site = known->id;
    step->signature = known->site->signature;
    for (uint32_t i = 0; i < event->operand_count; i++) {
        if (event->operands[i].sight == RC_SEEN) {
            uint64_t hash = rc_hash_mix(known->names[i], event->operands[i].digest);
            step->state += hash;
            rc_state_fingerprint_add(step, known->cells[i], hash);
        }
        rc_non_finite_add_outcome(flow, known, event, i);
        step->unseen += event->operands[i].sight == RC_UNSEEN;
    }
    step->state_by_use = roll_up_by_use(flow, known, event);
    step->flags = flags_of(flow, known->site, event);
    rc_outcomes_flush(flow);
    rc_writer_add_step(flow->writer, flow->process, step);
    *step = (rc_step){0};
    flow->overflowed = false;
}
