#include "diff/non_finite/carriers.h"

#include "trace/view.h"

typedef enum content {
    UNKNOWN,
    CLEAN,
    CARRIES
} content;

static content content_of(rc_run *run, rc_ref at, bool nans)
{
    rc_node node = rc_run_follow(run, &at);
    const rc_operand *operand = &node.event->operands[at.operand];
    const rc_slot *slot = &node.site->slots[at.operand];
    if (operand->sketch)
        return (nans ? operand->sketch->nans : operand->sketch->infinities) ? CARRIES : CLEAN;
    bool has_floats = slot->span && (slot->dtype == RC_BYTES || rc_dtype_is_float(slot->dtype));
    return operand->sight == RC_IGNORED || !has_floats ? CLEAN : UNKNOWN;
}

static void note(rc_input *kind, rc_ref read)
{
    if (!kind->exists)
        *kind = (rc_input){true, read.operand};
}

/* A read without a sketch has its writers'. */
static bool any_input_carries(rc_carriers *carriers, rc_ref at, bool nans)
{
    uint32_t reads = rc_run_node(carriers->run, at.process, at.event).site->read_count;
    for (at.operand = 0; at.operand < reads; at.operand++) {
        content own = content_of(carriers->run, at, nans);
        rc_writers_of(carriers->run, at, NULL, &carriers->writers);
        for (size_t i = 0; own == UNKNOWN && i < carriers->writers.count; i++)
            own = content_of(carriers->run, carriers->writers.items[i], nans) == CARRIES ? CARRIES : own;
        if (own == CARRIES)
            return true;
    }
    return false;
}

/* Adds the collectives to which other ranks gave one in the same step. */
static void add_other_ranks(rc_carriers *carriers, rc_ref reader, bool nans)
{
    rc_run *run = carriers->run;
    uint64_t step = rc_run_node(run, reader.process, reader.event).event->step, end;
    uint64_t rank = rc_process_rank(rc_run_process(run, reader.process));
    for (rc_ref at = {0}; at.process < rc_run_process_count(run); at.process++) {
        if (rc_process_rank(rc_run_process(run, at.process)) == rank)
            continue;
        rc_run_step_events(run, at.process, step, &at.event, &end);
        for (; at.event < end && !rc_run_is_damaged(run); at.event++) {
            const rc_site *site = rc_run_node(run, at.process, at.event).site;
            at.operand = site->read_count < site->slot_count ? site->read_count : 0;
            if (site->flags & RC_OPERATOR_COLLECTIVE && any_input_carries(carriers, at, nans)) {
                RC_PUSH(&carriers->writes, at);
                break;
            }
            rc_run_trim(run);
        }
    }
}

static bool is_from_unrecorded_step(rc_carriers *carriers, rc_ref read)
{
    const rc_event *event = rc_run_follow(carriers->run, &read).event;
    const rc_operand *operand = &event->operands[read.operand];
    for (uint32_t i = 0; i < operand->writer_count; i++) {
        rc_ref write = operand->writers[i];
        rc_node node = rc_run_follow(carriers->run, &write);
        if (node.site->flags & RC_OPERATOR_UNRECORDED && node.event->scalar_count) {
            carriers->unrecorded_step =
                carriers->unrecorded.exists
                    ? carriers->unrecorded_step
                    : rc_run_count_step(carriers->run, node.process, node.event->scalars[0]);
            return true;
        }
    }
    return false;
}

/* The writers of one read that may have put it there. */
typedef struct suspects {
    bool is_known; /* a kernel's sketch shows it */
    bool has_import, has_allocation, has_carrying_import;
    size_t first_guess;
} suspects;

static suspects sort_writers(rc_carriers *carriers, rc_ref read, bool nans)
{
    rc_run *run = carriers->run;
    suspects found = {.first_guess = carriers->guesses.count};
    rc_writers_of(run, read, NULL, &carriers->writers);
    for (size_t i = 0; i < carriers->writers.count; i++)
        found.has_carrying_import |=
            rc_run_follow(run, &carriers->writers.items[i]).site->kind == RC_IMPORT &&
            content_of(run, carriers->writers.items[i], nans) == CARRIES;
    /* To find a sender takes a search of its process. */
    if (found.has_carrying_import)
        rc_writers_of(run, read, &carriers->senders, &carriers->writers);
    for (size_t i = 0; i < carriers->writers.count; i++) {
        rc_ref write = carriers->writers.items[i];
        rc_kind kind = rc_run_follow(run, &write).site->kind;
        content written = content_of(run, write, nans);
        found.has_allocation |= kind == RC_ALLOCATE;
        found.has_import |= kind == RC_IMPORT && written != CLEAN;
        found.is_known |= kind == RC_KERNEL && written == CARRIES;
        if (kind == RC_KERNEL && written != CLEAN)
            RC_PUSH(written == CARRIES ? &carriers->writes : &carriers->guesses, write);
    }
    return found;
}

/* For a read that holds one, although no sketch of a kernel's result does. */
static void explain(rc_carriers *carriers, rc_ref read, bool nans, const suspects *found)
{
    size_t before = carriers->writes.count;
    while (carriers->guesses.count > found->first_guess) {
        rc_ref write = carriers->guesses.items[--carriers->guesses.count];
        RC_PUSH(&carriers->writes, write);
    }
    /* A collective's backend delivers its result from memory of its own. */
    if (!carriers->writers.count && !is_from_unrecorded_step(carriers, read))
        add_other_ranks(carriers, read, nans);
    if (carriers->writes.count > before)
        note(&carriers->first, read);
    else if (found->has_allocation && !found->has_import)
        note(&carriers->leftovers, read);
    else
        note(is_from_unrecorded_step(carriers, read) ? &carriers->unrecorded : &carriers->outside, read);
}

static void add_read(rc_carriers *carriers, rc_ref read, bool nans)
{
    content own = content_of(carriers->run, read, nans);
    if (own == CLEAN)
        return;
    suspects found = sort_writers(carriers, read, nans);
    if (found.is_known)
        note(&carriers->first, read);
    else if (own == CARRIES || found.has_carrying_import)
        explain(carriers, read, nans, &found);
    else if (found.has_import || carriers->guesses.count > found.first_guess || !carriers->writers.count)
        note(&carriers->unmeasured, read);
    if (carriers->outside.exists || carriers->unrecorded.exists)
        note(&carriers->first, read);
}

void rc_carriers_find(rc_carriers *carriers, rc_ref at, bool nans)
{
    carriers->writes.count = carriers->guesses.count = 0;
    carriers->first = carriers->outside = carriers->unrecorded = (rc_input){0};
    carriers->leftovers = carriers->unmeasured = (rc_input){0};
    const rc_site *site = rc_run_follow(carriers->run, &at).site;
    if (at.operand < site->read_count) {
        add_read(carriers, at, nans);
        return;
    }
    for (at.operand = 0; at.operand < site->read_count; at.operand++)
        add_read(carriers, at, nans);
    if (site->flags & RC_OPERATOR_COLLECTIVE && !carriers->first.exists)
        add_other_ranks(carriers, at, nans);
}

void rc_carriers_clear(rc_carriers *carriers)
{
    free(carriers->writes.items);
    free(carriers->guesses.items);
    free(carriers->writers.items);
    rc_senders_clear(&carriers->senders);
}
