#include "record/collect/intake.h"

#include "base/table.h"
#include "record/collect/early_sketches.h"
#include "trace/ring.h"

/* Past this, the oldest event gives up on its digests. */
#define WAITING_LIMIT ((size_t)256 << 20)

struct rc_intake {
    rc_writer *writer;
    rc_sites *sites;
    rc_flow *flow;
    rc_bytes partial; /* the start of a record */
    rc_bytes waiting; /* whole records, of which the first `served` bytes are done */
    size_t served;
    rc_map redeemed; /* digests by ticket, until their event takes them */
    struct recent {
        uint64_t ticket, digest; /* the first is 1 more */
    } * recent;                  /* after that, for those that inherit them */
    rc_early_sketches early;
    RC_ARRAY(rc_operand) operands;
    RC_ARRAY(uint64_t) scalars;
    RC_ARRAY(rc_sketch) sketches; /* one place for each operand */
    const rc_site *awaited;       /* of the event that waits, or of the first that gave up */
    rc_tick tick;                 /* of the next event, if `has_tick` */
    bool has_tick, ended, malformed, stalled;
};

rc_intake *rc_intake_new(rc_writer *writer, rc_sites *sites)
{
    rc_intake *intake = rc_memory_new(1, sizeof *intake);
    intake->writer = writer;
    intake->sites = sites;
    intake->flow = rc_flow_new(writer, sites);
    return intake;
}

rc_flow *rc_intake_flow(const rc_intake *intake)
{
    return intake->flow;
}

static rc_process *manifest(const rc_intake *intake)
{
    return rc_writer_process(intake->writer, rc_flow_process(intake->flow));
}

void rc_intake_note_waiting(rc_intake *intake)
{
    if (intake->awaited)
        RC_PUSH(&manifest(intake)->in_flight, rc_string_format("%s, on the device", intake->awaited->name));
}

/* The first digest that never comes names the kernel that crashed or hung. */
static void give_up(rc_intake *intake, const rc_site *site)
{
    rc_counts_add(&manifest(intake)->unseen, "a digest that the device never finished", 1);
    if (!intake->stalled)
        intake->awaited = site;
    intake->stalled = true;
}

static struct recent *recent_of(rc_intake *intake, uint64_t ticket)
{
    if (!intake->recent)
        intake->recent = rc_memory_new(RC_RING_RECENT_TICKETS, sizeof *intake->recent);
    return &intake->recent[ticket % RC_RING_RECENT_TICKETS];
}

static const uint64_t *find_digest(rc_intake *intake, const rc_operand *pending)
{
    const struct recent *recent = recent_of(intake, pending->digest);
    return recent->ticket == pending->digest + 1 ? &recent->digest
                                                 : rc_map_find(&intake->redeemed, pending->digest);
}

static bool redeem(rc_intake *intake, const rc_site *site, bool patient)
{
    rc_operand *operands = intake->operands.items;
    for (uint32_t i = 0; patient && i < site->slot_count; i++)
        if (operands[i].sight == RC_PENDING && !find_digest(intake, &operands[i]))
            return false;
    for (uint32_t i = 0; i < site->slot_count; i++) {
        if (operands[i].sight != RC_PENDING)
            continue;
        uint64_t ticket = operands[i].digest;
        const uint64_t *digest = find_digest(intake, &operands[i]);
        operands[i].sight = digest ? RC_SEEN : RC_UNSEEN;
        operands[i].digest = digest ? *digest : 0;
        if (!digest)
            give_up(intake, site);
        if (operands[i].is_inherited)
            continue;
        if (rc_early_sketches_take(&intake->early, ticket, &intake->sketches.items[i]) && digest)
            operands[i].sketch = &intake->sketches.items[i];
        if (digest)
            *recent_of(intake, ticket) = (struct recent){ticket + 1, *digest};
        rc_map_remove(&intake->redeemed, ticket);
    }
    return true;
}

static bool has_stamps(const rc_intake *intake)
{
    for (size_t i = 0; i < RC_COUNT(intake->tick.stamps); i++)
        if (intake->tick.stamps[i] && !rc_map_find(&intake->redeemed, intake->tick.stamps[i]))
            return false;
    return true;
}

/* A stamp that never came is 0, and leaves the kernel with its time on the host. It is no gap in coverage. */
static void pass_tick(rc_intake *intake)
{
    for (size_t i = 0; i < RC_COUNT(intake->tick.stamps); i++) {
        uint64_t ticket = intake->tick.stamps[i];
        if (ticket) {
            intake->tick.stamps[i] = rc_map_get(&intake->redeemed, ticket);
            rc_map_remove(&intake->redeemed, ticket);
        }
    }
    rc_flow_add_tick(intake->flow, &intake->tick);
}

/* An event's tick waits with the event, which can say what the device is stuck in. */
static bool take_tick(rc_intake *intake, rc_cursor *in, bool patient)
{
    rc_cursor_read(in, &intake->tick, sizeof intake->tick);
    intake->has_tick = intake->tick.kind == RC_TICK_EVENT;
    if (intake->has_tick)
        return true;
    if (patient && !has_stamps(intake))
        return false;
    pass_tick(intake);
    return true;
}

/* False if it has to wait for a device. */
static bool take_event(rc_intake *intake, rc_cursor *in, bool patient)
{
    rc_record_event head;
    rc_cursor_read(in, &head, sizeof head);
    const rc_known_site *known = rc_sites_find(intake->sites, head.site);
    const rc_site *site = known ? known->site : NULL;
    if (!site ||
        in->left < site->slot_count * sizeof(rc_record_operand) + site->scalar_count * sizeof(uint64_t)) {
        in->failed = true;
        return true;
    }
    RC_RESERVE(&intake->operands, site->slot_count);
    RC_RESERVE(&intake->scalars, site->scalar_count);
    RC_RESERVE(&intake->sketches, site->slot_count);
    for (uint32_t i = 0; i < site->slot_count; i++) {
        rc_record_operand record;
        rc_cursor_read(in, &record, sizeof record);
        intake->operands.items[i] =
            (rc_operand){.buffer = record.buffer,
                         .offset = record.offset,
                         .digest = record.digest,
                         .is_inherited = record.is_inherited,
                         .sketch = record.has_sketch ? &intake->sketches.items[i] : NULL,
                         .sight = record.sight < RC_SIGHT_COUNT ? (rc_sight)record.sight : RC_UNSEEN};
    }
    rc_cursor_read(in, intake->scalars.items, site->scalar_count * sizeof(uint64_t));
    for (uint32_t i = 0; i < site->slot_count; i++)
        if (intake->operands.items[i].sketch)
            rc_cursor_read(in, &intake->sketches.items[i], sizeof(rc_sketch));
    in->failed |= in->left > 0;
    if (in->failed)
        return true;
    bool ready = (!intake->has_tick || !patient || has_stamps(intake)) && redeem(intake, site, patient);
    if (!intake->stalled)
        intake->awaited = ready ? NULL : site;
    if (!ready)
        return false;
    if (intake->has_tick)
        pass_tick(intake);
    intake->has_tick = false;
    rc_flow_add(intake->flow, known,
                &(rc_event){.thread = head.thread,
                            .operand_count = site->slot_count,
                            .scalar_count = site->scalar_count,
                            .operands = intake->operands.items,
                            .scalars = intake->scalars.items,
                            .drew = head.drew,
                            .draw = head.draw});
    return true;
}

/* Events, ticks and frees are taken in order. False if this one has to wait. */
static bool take_ordered(rc_intake *intake, uint32_t type, rc_cursor in, bool patient)
{
    bool taken = true;
    if (type == RC_RECORD_FREE)
        rc_flow_free_buffer(intake->flow, rc_cursor_word(&in));
    else if (type == RC_RECORD_TICK)
        taken = take_tick(intake, &in, patient);
    else
        taken = take_event(intake, &in, patient);
    intake->malformed |= in.failed;
    return taken;
}

static void serve_waiting(rc_intake *intake, bool patient)
{
    rc_bytes *waiting = &intake->waiting;
    while (intake->served < waiting->size) {
        rc_record_header header;
        memcpy(&header, waiting->data + intake->served, sizeof header);
        rc_cursor in = {.at = waiting->data + intake->served + sizeof header, .left = header.size};
        if (!take_ordered(intake, header.type, in, patient && waiting->size - intake->served < WAITING_LIMIT))
            break;
        intake->served += sizeof header + header.size;
    }
    if (intake->served > waiting->size / 2) {
        memmove(waiting->data, waiting->data + intake->served, waiting->size - intake->served);
        waiting->size -= intake->served;
        intake->served = 0;
    }
}

static void take_record(rc_intake *intake, rc_record_header header, rc_cursor in)
{
    uint64_t number;
    const char *key;
    switch (header.type) {
    case RC_RECORD_EVENT:
    case RC_RECORD_TICK:
    case RC_RECORD_FREE:
        if (intake->served < intake->waiting.size || !take_ordered(intake, header.type, in, true)) {
            rc_bytes_put(&intake->waiting, &header, sizeof header);
            rc_bytes_put(&intake->waiting, in.at, in.left);
        }
        break;
    case RC_RECORD_SITE:
        number = rc_cursor_word(&in);
        in.failed |= !rc_sites_add(intake->sites, number, in.at, in.left);
        break;
    case RC_RECORD_DIGESTS:
        for (number = rc_cursor_word(&in); in.left; number++)
            *rc_map_at(&intake->redeemed, number) = rc_cursor_word(&in);
        break;
    case RC_RECORD_SKETCH:
        number = rc_cursor_word(&in);
        rc_cursor_read(&in, rc_early_sketches_add(&intake->early, number), sizeof(rc_sketch));
        break;
    case RC_RECORD_CODE:
        number = rc_cursor_word(&in);
        rc_writer_add_code(intake->writer, number, in.at, in.left);
        break;
    case RC_RECORD_FACT:
        key = rc_cursor_string(&in);
        rc_facts_set(&manifest(intake)->facts, key, rc_cursor_string(&in));
        break;
    case RC_RECORD_UNSEEN:
        rc_counts_add(&manifest(intake)->unseen, rc_cursor_string(&in), 1);
        break;
    case RC_RECORD_FILE:
        number = rc_cursor_number(&in);
        rc_flow_add_file(intake->flow, rc_cursor_string(&in), (rc_file_use)number);
        break;
    case RC_RECORD_END:
        intake->ended = true;
        break;
    default:
        in.failed = true;
    }
    intake->malformed |= in.failed;
}

bool rc_intake_feed(rc_intake *intake, const void *data, size_t size)
{
    rc_bytes *partial = &intake->partial;
    rc_bytes_put(partial, data, size);
    size_t done = 0;
    for (rc_record_header header; !intake->malformed && partial->size - done >= sizeof header;) {
        memcpy(&header, partial->data + done, sizeof header);
        intake->malformed = header.size > RC_RING_RECORD_LIMIT;
        if (partial->size - done - sizeof header < header.size)
            break;
        take_record(intake, header,
                    (rc_cursor){.at = partial->data + done + sizeof header, .left = header.size});
        done += sizeof header + header.size;
    }
    if (partial->failed || intake->waiting.failed)
        rc_memory_exhausted();
    if (done)
        memmove(partial->data, partial->data + done, partial->size -= done);
    serve_waiting(intake, true);
    return !intake->malformed;
}

void rc_intake_end(rc_intake *intake, bool ended)
{
    serve_waiting(intake, false);
    rc_intake_note_waiting(intake);
    rc_process *process = manifest(intake);
    process->ended = intake->ended || ended;
    process->broken |= intake->malformed;
    rc_flow_end(intake->flow, intake->ended);
    rc_bytes_clear(&intake->partial);
    rc_bytes_clear(&intake->waiting);
    rc_map_clear(&intake->redeemed);
    rc_early_sketches_clear(&intake->early);
    free(intake->recent);
    free(intake->operands.items);
    free(intake->scalars.items);
    free(intake->sketches.items);
    free(intake);
}
