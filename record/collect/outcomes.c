/* Stores what a program reads back, and what its front end inspects, as outcomes. Flags say what is known of
 * each. What that is worth is for diff/verdict/ to say. */
#include "record/collect/flow_inside.h"

#include "trace/digest/digest.h"
#include "trace/hash.h"

enum {
    /* A longer list of the host's numbers is data, not a logger's timings. It must equal short_list in
     * pytorch/binding/inspections.cpp, and its namesake in diff/verdict/readbacks.c. */
    SHORT_LIST_BYTES = 1 << 16
};

static void store(void *context, const rc_outcome *outcome)
{
    const rc_flow *flow = context;
    rc_writer_add_outcome(flow->writer, flow->process, outcome);
}

void rc_outcomes_flush(rc_flow *flow)
{
    rc_bundles_flush(&flow->bundles, store, flow);
}

/* False if no stored outcome refers to its event. */
static bool add(rc_flow *flow, const rc_outcome *outcome)
{
    if (!rc_flow_is_in_window(flow) && rc_process_is_loader(flow->manifest))
        return false;
    if (!rc_flow_is_in_window(flow) && rc_bundles_accept(outcome))
        return rc_bundles_add(&flow->bundles, outcome);
    store(flow, outcome);
    return true;
}

static bool has_value(const rc_site *site)
{
    return site->flags & RC_OPERATOR_VALUE && site->scalar_count;
}

static rc_outcome describe(const rc_flow *flow, const rc_known_site *known, const rc_event *event,
                           uint32_t slot)
{
    const rc_site *site = known->site;
    const rc_operand *read = &event->operands[slot];
    rc_outcome outcome = {.event = flow->manifest->events,
                          .operand = slot,
                          .site = known->id,
                          .step = event->step,
                          .thread = event->thread,
                          .flags = site->flags & RC_OPERATOR_INCIDENTAL ? RC_OUTCOME_INCIDENTAL : 0,
                          .key = known->key,
                          .digest = read->digest,
                          .count = 1,
                          .writer = rc_history_of(flow, read->buffer)->writer};
    if (has_value(site)) {
        uint64_t bits = outcome.digest = event->scalars[site->scalar_count - 1];
        outcome.flags |= RC_OUTCOME_NUMBER;
        outcome.value = (double)(int64_t)bits;
        if (site->scalars[site->scalar_count - 1].type == RC_SCALAR_REAL)
            memcpy(&outcome.value, &bits, sizeof bits);
    } else if (read->sight != RC_SEEN) {
        outcome.flags |= RC_OUTCOME_UNSEEN;
    } else if (!site->slots[slot].span) {
        outcome.digest = rc_hash_bytes(site->slots[slot].sizes, site->slots[slot].rank * sizeof(int64_t));
    }
    return outcome;
}

/* Marks a value that may be a timing or a leftover, and adds any other to the file that it is saved in. */
static void weigh(rc_flow *flow, const rc_site *site, const rc_event *event, rc_outcome *outcome)
{
    const rc_slot *slot = &site->slots[outcome->operand];
    const rc_history *history = rc_history_of(flow, event->operands[outcome->operand].buffer);
    bool is_saved = site->flags & RC_OPERATOR_SAVED;
    if (site->flags & RC_OPERATOR_RETURNED)
        return;
    if (site->flags & RC_OPERATOR_TIMING || (history->blank && outcome->flags & RC_OUTCOME_ADDED)) {
        outcome->flags |= RC_OUTCOME_LOOSE;
        outcome->source = outcome->digest;
    } else if (history->literal && !history->next_step && !is_saved && slot->rank <= 1 &&
               slot->span <= SHORT_LIST_BYTES) {
        outcome->flags |= RC_OUTCOME_LOOSE;
        outcome->source = history->source;
    } else if (is_saved) {
        uint64_t *content = rc_map_at(&flow->saves, event->thread);
        *content = rc_hash_mix(*content, outcome->digest);
    }
}

/* A library's optimizer reads its own counters back, for each parameter in each step. */
static bool is_optimizers_own(const rc_site *site)
{
    return site->phase == RC_PHASE_OPTIMIZER &&
           (rc_site_line(site, RC_LINE_LIBRARY) || !rc_site_line(site, RC_LINE_USER));
}

bool rc_outcomes_add_readback(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    const rc_site *site = known->site;
    bool marked = false;
    for (uint32_t i = 0; i < site->read_count && !is_optimizers_own(site); i++) {
        const rc_operand *read = &event->operands[i];
        if (read->sight == RC_IGNORED)
            continue;
        /* One number may come from several tensors. A launch may have written what was there, and that
         * nothing was found is a result. */
        bool computed = site->flags & RC_OPERATOR_LAUNCH;
        for (uint32_t j = i; j < (has_value(site) ? site->read_count : i + 1); j++)
            computed |= flow->writer_kinds.items[j] & (1U << RC_KERNEL | 1U << RC_JOIN) ||
                        !site->slots[j].span || event->operands[j].sight == RC_UNSEEN;
        rc_outcome outcome = describe(flow, known, event, i);
        /* With a key of their own these stay out of the others' bundles, which certificates of format 1 hold.
         */
        if (!computed || site->phase == RC_PHASE_OPTIMIZER) {
            outcome.flags |= RC_OUTCOME_ADDED;
            outcome.key = rc_hash_mix(outcome.key, RC_OUTCOME_ADDED);
        }
        weigh(flow, site, event, &outcome);
        const rc_history *history = rc_history_of(flow, read->buffer);
        if (!(outcome.flags & RC_OUTCOME_LOOSE) && !(site->flags & RC_OPERATOR_SAVED) &&
            rc_trainings_is_late(flow, history))
            outcome.firm = history->derives_from;
        marked |= add(flow, &outcome);
        marked |= rc_non_finite_add_outcome(flow, known, event, i);
        if (has_value(site))
            break;
    }
    return marked;
}

/* A weight is known by its name and shape. It has the name under which its optimizer reported it. */
static void describe_weight(const rc_known_site *known, const rc_operand *read, const rc_history *history,
                            rc_outcome *outcome)
{
    const rc_site *site = known->site;
    const rc_slot *slot = &site->slots[outcome->operand];
    const uint64_t *label = rc_map_find(&history->step_labels, read->offset);
    bool is_unused = site->flags & RC_INSPECT_FREED && !history->trained;
    outcome->flags |= RC_OUTCOME_WEIGHT | (label ? RC_OUTCOME_STEPPED : is_unused ? RC_OUTCOME_UNUSED : 0);
    outcome->key = rc_hash_mix(label ? *label : known->labels[outcome->operand],
                               rc_hash_bytes(slot->sizes, slot->rank * sizeof *slot->sizes));
    outcome->source = rc_map_get(&history->step_digests, read->offset);
}

static uint64_t step_behind(const rc_history *history)
{
    return history->derives_from ? history->derives_from - 1 : history->step;
}

/* Any other tensor counts if nothing has read it, or if other code could have written it since. It is known
 * by where and when PyTorch last wrote it. */
static bool add_last_value(rc_flow *flow, const rc_known_site *known, const rc_event *event,
                           rc_outcome *outcome)
{
    const rc_site *site = known->site;
    const rc_operand *read = &event->operands[outcome->operand];
    rc_buffer *buffer = rc_buffers_find(&flow->buffers, read->buffer);
    const rc_history *history = rc_history_of(flow, read->buffer);
    if (history->blank || read->sight == RC_DEFERRED)
        return false;
    outcome->flags |= RC_OUTCOME_FINAL | RC_OUTCOME_LAST;
    outcome->firm = step_behind(history);
    /* An unread result in memory that was once blank is an outcome too, which unread_results.c stores. */
    bool is_outcome = site->flags & RC_INSPECT_WEIGHT || history->unread ||
                      (site->flags & RC_INSPECT_SHARED && !history->was_blank);
    bool noted = is_outcome && rc_non_finite_add_outcome(flow, known, event, (uint32_t)outcome->operand);
    if (site->flags & RC_INSPECT_WEIGHT) {
        describe_weight(known, read, history, outcome);
        outcome->firm = rc_trainings_step_of_weight(flow, history, outcome->firm);
    } else if (!history->was_blank && (history->unread || site->flags & RC_INSPECT_SHARED)) {
        outcome->key = rc_hash_mix(history->writer, RC_OUTCOME_LAST);
        outcome->step = history->writer ? history->step : outcome->step;
        weigh(flow, site, event, outcome);
    } else {
        return noted;
    }
    if (buffer)
        buffer->history.inspected = true;
    return add(flow, outcome) || noted;
}

/* It is known by the line that gave it out. */
static bool add_if_edited(rc_flow *flow, const rc_known_site *known, const rc_event *event,
                          rc_outcome *outcome)
{
    const rc_site *site = known->site;
    const rc_operand *read = &event->operands[outcome->operand];
    const rc_history *history = rc_history_of(flow, read->buffer);
    if (!history->lent.key || history->was_blank || history->next_step ||
        read->offset != history->lent.offset ||
        site->slots[outcome->operand].layout != history->lent.layout || read->digest == history->lent.digest)
        return false;
    outcome->flags |= RC_OUTCOME_FINAL | RC_OUTCOME_LAST | RC_OUTCOME_EDITED;
    outcome->key = rc_hash_mix(history->lent.key, RC_OUTCOME_EDITED);
    outcome->firm = step_behind(history);
    outcome->writer = history->lent.key;
    outcome->step = history->lent.step;
    bool noted = rc_non_finite_add_outcome(flow, known, event, (uint32_t)outcome->operand);
    return add(flow, outcome) || noted;
}

static void end_save(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    rc_file save = {.bytes = event->scalar_count ? event->scalars[0] : 0,
                    .content = rc_map_get(&flow->saves, event->thread),
                    .rank = rc_process_rank(flow->manifest),
                    .step = event->step,
                    .site = known->id};
    rc_map_remove(&flow->saves, event->thread);
    if (flow->files && !rc_process_is_loader(flow->manifest))
        rc_file_log_save(flow->files, known->site->variant, known->key, save);
}

static bool is_zero(const rc_operand *read)
{
    static const float zero;
    rc_view view;
    return rc_view_init(&view, &(rc_tensor){.data = &zero, .dtype = RC_FLOAT32}) &&
           read->digest == rc_digest_view(&view);
}

bool rc_outcomes_add_inspection(rc_flow *flow, const rc_known_site *known, const rc_event *event)
{
    const rc_site *site = known->site;
    bool marked = false;
    if (site->flags & RC_INSPECT_FILE)
        end_save(flow, known, event);
    if (site->flags & RC_INSPECT_OVERFLOW && site->read_count)
        flow->overflowed = event->operands[0].sight == RC_SEEN && !is_zero(event->operands);
    if (site->flags & (RC_INSPECT_FILE | RC_INSPECT_OVERFLOW | RC_INSPECT_LITERAL))
        return false;
    for (uint32_t i = 0; i < site->read_count; i++) {
        rc_outcome outcome = describe(flow, known, event, i);
        outcome.flags |= RC_OUTCOME_ADDED;
        if (site->flags & (RC_INSPECT_WEIGHT | RC_INSPECT_LIVE)) {
            marked |= add_last_value(flow, known, event, &outcome);
        } else if (site->flags & RC_INSPECT_LENT) {
            marked |= add_if_edited(flow, known, event, &outcome);
        } else if (has_value(site) || !rc_history_of(flow, event->operands[i].buffer)->next_step) {
            weigh(flow, site, event, &outcome);
            marked |= add(flow, &outcome);
            marked |= rc_non_finite_add_outcome(flow, known, event, i);
        }
    }
    return marked;
}
