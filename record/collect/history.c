/* Keeps what outcomes need to know of a buffer's past. It goes only by what an outline has too, so outcomes
 * are the same at every level. */
#include "record/collect/flow_inside.h"

#include "trace/hash.h"

enum {
    FEW_KERNELS = 16 /* a logger's mean or median takes fewer; past it, a value counts as computed */
};

const rc_history *rc_history_of(const rc_flow *flow, uint64_t serial)
{
    static const rc_history none;
    const rc_buffer *buffer = rc_buffers_find(&flow->buffers, serial);
    return buffer ? &buffer->history : &none;
}

/* What a kernel passes on to its results. */
typedef struct inputs {
    uint64_t source;
    uint32_t literal;
    uint64_t derives_from;
    bool uses_training; /* besides the buffer that it writes */
    bool evaluated;
} inputs;

/* An initialiser that works in place draws, and so forgets what was there. */
static void take_derivation(inputs *taken, const rc_history *history, const rc_site *site,
                            const rc_event *event, uint32_t slot)
{
    bool is_own = site->slot_count > site->read_count &&
                  event->operands[site->read_count].buffer == event->operands[slot].buffer;
    if (history->derives_from > taken->derives_from && !(is_own && event->drew))
        taken->derives_from = history->derives_from;
    taken->uses_training |= history->derives_from && !is_own;
    taken->evaluated |= history->evaluated && !(is_own && event->drew);
}

static inputs take_inputs(rc_flow *flow, const rc_site *site, const rc_event *event)
{
    inputs taken = {.literal = site->read_count && !event->drew,
                    .evaluated = site->phase == RC_PHASE_FORWARD};
    for (uint32_t i = 0; i < site->read_count; i++) {
        rc_buffer *buffer = rc_buffers_find(&flow->buffers, event->operands[i].buffer);
        rc_history *history = buffer ? &buffer->history : NULL;
        if (history) {
            history->unread = false;
            take_derivation(&taken, history, site, event, i);
        }
        if (history && site->phase == RC_PHASE_FORWARD && !history->evaluated)
            rc_trainings_touch(flow, history, false);
        if (history && site->slots[i].flags & RC_TENSOR_PARAMETER)
            rc_trainings_use_parameter(flow, history);
        if (history && site->slots[i].flags & RC_TENSOR_PARAMETER && !history->first_use)
            history->first_use = ++flow->parameters_used;
        if (!taken.literal || !history || !history->literal || history->literal > FEW_KERNELS ||
            buffer->parameter || buffer->stepped) {
            taken.literal = 0;
            continue;
        }
        taken.source = rc_hash_mix(taken.source, history->source);
        taken.literal = history->literal >= taken.literal ? history->literal + 1 : taken.literal;
    }
    return taken;
}

/* As a running average does. An initialiser that works in place reads nothing else. */
static bool blends_into(const rc_site *site, const rc_event *event, uint64_t serial)
{
    uint32_t own = 0;
    for (uint32_t i = 0; i < site->read_count; i++)
        own += event->operands[i].buffer == serial;
    return own && own < site->read_count;
}

static void add_writes(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    const rc_site *site = known->site;
    inputs taken = site->kind == RC_KERNEL ? take_inputs(flow, site, event) : (inputs){0};
    flow->trainings.is_busy = taken.uses_training;
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        rc_buffer *buffer = rc_buffers_find(&flow->buffers, event->operands[i].buffer);
        if (!buffer)
            continue;
        rc_history *history = &buffer->history;
        /* The write may cover only a part, and leave the rest as it was. */
        bool is_fresh = !history->writer || history->blank;
        history->literal = is_fresh || history->literal ? taken.literal : 0;
        history->source = history->literal ? rc_hash_mix(history->source, taken.source) : 0;
        history->trained |=
            site->kind == RC_KERNEL && (flow->manifest->steps || buffer->parameter ||
                                        (!is_fresh && blends_into(site, event, event->operands[i].buffer)));
        history->derives_from = taken.derives_from;
        history->redrawn |= event->drew && !taken.derives_from;
        history->evaluated = taken.evaluated;
        history->written_at = flow->manifest->events;
        if (!taken.evaluated)
            rc_trainings_touch(flow, history, true);
        history->writer = known->key;
        history->step = event->step;
        history->blank = site->kind == RC_ALLOCATE;
        history->was_blank |= history->blank;
        history->unread =
            site->kind == RC_KERNEL &&
            !(site->slots[i].flags & (RC_TENSOR_SECONDARY | RC_TENSOR_IF_CHANGED | RC_TENSOR_WORKSPACE));
        history->inspected = false;
        history->lent.key = 0;
    }
}

static void add_read(rc_history *history, const rc_known_site *known, const rc_event *event, uint32_t slot)
{
    const rc_site *site = known->site;
    const rc_operand *read = &event->operands[slot];
    history->unread &= site->kind == RC_INSPECT;
    if (site->kind == RC_STATE) {
        history->signature = site->signature;
        history->derives_from = history->next_step = event->step + 1;
        history->redrawn = false;
        uint64_t *digest = rc_map_at(&history->step_digests, read->offset);
        history->last_change = *digest == read->digest ? history->last_change : event->step;
        *digest = read->digest;
        *rc_map_at(&history->step_labels, read->offset) = known->labels[slot];
    } else if (site->kind == RC_READBACK ? !(site->flags & (RC_OPERATOR_VALUE | RC_OPERATOR_SAVED))
                                         : site->flags & RC_INSPECT_EXPORT) {
        history->blank = false; /* whoever is given the memory may fill it */
        if (!history->lent.key) {
            history->lent.key = known->key;
            history->lent.step = event->step;
            history->lent.digest = read->digest;
            history->lent.offset = read->offset;
            history->lent.layout = site->slots[slot].layout;
        }
    } else if (site->flags & RC_INSPECT_LITERAL) {
        history->literal = 1;
        history->source = read->digest;
    }
}

void rc_history_add(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    rc_kind kind = known->site->kind;
    if (kind != RC_STATE && kind != RC_READBACK && kind != RC_INSPECT) {
        add_writes(flow, known, event);
        return;
    }
    for (uint32_t i = 0; i < known->site->read_count; i++) {
        rc_buffer *buffer = rc_buffers_find(&flow->buffers, event->operands[i].buffer);
        if (!buffer)
            continue;
        add_read(&buffer->history, known, event, i);
        flow->trainings.is_busy |= kind != RC_INSPECT && buffer->history.derives_from;
        if (kind == RC_READBACK)
            rc_trainings_read_back(flow, known, &buffer->history);
    }
}
