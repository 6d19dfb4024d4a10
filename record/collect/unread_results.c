/* Stores the writes that are outcomes although nothing read them back: results that are alive and unread at
 * the end, and the last update of a weight. */
#include "record/collect/flow_inside.h"

typedef RC_ARRAY(rc_outcome) outcomes;

/* The flags of an update that was made in `step`, or 0 if an optimizer has reported the weight since. */
static uint64_t flags_of_update(const rc_buffer *buffer, uint64_t step)
{
    if (!buffer->stepped)
        return RC_OUTCOME_WEIGHT;
    return step < buffer->history.next_step ? 0 : RC_OUTCOME_WEIGHT | RC_OUTCOME_STEPPED | RC_OUTCOME_ADDED;
}

static void gather(const rc_flow *flow, const rc_buffer *buffer, bool live, outcomes *finals)
{
    uint64_t common = RC_OUTCOME_FINAL | (buffer->history.inspected ? RC_OUTCOME_SUPERSEDED : 0);
    uint64_t unrecorded = buffer->unrecorded_update ? flags_of_update(buffer, buffer->unrecorded - 1) : 0;
    if (unrecorded && !buffer->history.inspected && !buffer->stepped)
        rc_counts_add(&flow->manifest->unseen,
                      "a weight that no optimizer reports, last updated by a kernel that was not recorded",
                      1);
    if (unrecorded)
        RC_PUSH(finals, (rc_outcome){.step = buffer->unrecorded - 1,
                                     .flags = common | unrecorded | RC_OUTCOME_UNSEEN,
                                     .count = 1});
    for (size_t i = 0; i < buffer->writes.count; i++) {
        const rc_write *write = &buffer->writes.items[i];
        bool is_unread = live && write->result && !write->read;
        uint64_t update = is_unread && buffer->stepped ? RC_OUTCOME_STEPPED
                          : write->update              ? flags_of_update(buffer, write->step)
                                                       : 0;
        if (write->sight != RC_DEFERRED && (update || is_unread))
            RC_PUSH(finals,
                    (rc_outcome){.event = write->event,
                                 .operand = write->operand,
                                 .site = write->site,
                                 .step = write->step,
                                 .thread = write->thread,
                                 .flags = common | update | (write->sight == RC_SEEN ? 0 : RC_OUTCOME_UNSEEN),
                                 .key = write->key,
                                 .digest = write->digest,
                                 .count = 1});
    }
}

static int by_event(const void *left, const void *right)
{
    const rc_outcome *a = left, *b = right;
    return a->event != b->event ? RC_ORDER(a->event, b->event) : RC_ORDER(a->operand, b->operand);
}

static void store_all(rc_flow *flow, outcomes *finals)
{
    RC_SORT(finals, by_event);
    for (size_t i = 0; i < finals->count; i++)
        rc_writer_add_outcome(flow->writer, flow->process, &finals->items[i]);
    free(finals->items);
}

void rc_unread_results_add_freed(rc_flow *flow, const rc_buffer *buffer)
{
    outcomes finals = {0};
    gather(flow, buffer, false, &finals);
    store_all(flow, &finals);
}

void rc_unread_results_add_live(rc_flow *flow)
{
    outcomes finals = {0};
    size_t position = 0;
    for (const rc_buffer *buffer; (buffer = rc_buffers_next(&flow->buffers, &position));)
        gather(flow, buffer, true, &finals);
    store_all(flow, &finals);
}
