#include "store/writer.h"

#include "base/table.h"
#include "store/block.h"
#include "store/database.h"
#include "store/folder.h"
#include "store/prefix_hashes.h"
#include "trace/digest/digest.h"

/* The last, unfinished block of a table. Each commit writes it again if it has grown. */
typedef struct tail {
    rc_bytes bytes;
    uint64_t stored; /* how many of the table's items have been queued or written */
} tail;

typedef struct prefix_hashes {
    rc_prefix_hash next;
    tail last;
} prefix_hashes;

typedef struct stream {
    rc_process manifest;
    rc_block_encoder block;
    tail events, steps, outcomes, actions, step_times;
    prefix_hashes of_steps, of_outcomes;
    rc_map signatures;
    rc_step last_step;
    uint64_t seal; /* of the manifest as it was last stored */
    bool changed;
} stream;

struct rc_writer {
    rc_database *database;
    rc_part part;
    RC_ARRAY(stream *) streams;
    tail sites;
    rc_map code;
    bool failed;
    rc_error failure;
};

rc_writer *rc_writer_create(const char *run, const char *part, rc_error *error)
{
    char *path = rc_folder_part_path(run, part);
    rc_database *database = rc_database_create(path, error);
    free(path);
    if (!database)
        return NULL;
    rc_writer *writer = rc_memory_new(1, sizeof *writer);
    writer->database = database;
    writer->part.format = RC_FORMAT;
    writer->part.digest = rc_string_copy(RC_DIGEST_NAME);
    writer->part.name = rc_string_copy(part);
    return writer;
}

static void free_buffers(stream *out)
{
    rc_block_clear(&out->block);
    rc_bytes_clear(&out->events.bytes);
    rc_bytes_clear(&out->steps.bytes);
    rc_bytes_clear(&out->outcomes.bytes);
    rc_bytes_clear(&out->actions.bytes);
    rc_bytes_clear(&out->step_times.bytes);
    rc_bytes_clear(&out->of_steps.last.bytes);
    rc_bytes_clear(&out->of_outcomes.last.bytes);
    rc_map_clear(&out->signatures);
}

void rc_writer_close(rc_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->streams.count; i++) {
        free_buffers(writer->streams.items[i]);
        rc_process_clear(&writer->streams.items[i]->manifest);
        free(writer->streams.items[i]);
    }
    free(writer->streams.items);
    rc_database_close(writer->database);
    rc_part_clear(&writer->part);
    rc_bytes_clear(&writer->sites.bytes);
    rc_map_clear(&writer->code);
    free(writer);
}

rc_part *rc_writer_part(rc_writer *writer)
{
    return &writer->part;
}

static stream *change(rc_writer *writer, uint32_t process)
{
    writer->streams.items[process]->changed = true;
    return writer->streams.items[process];
}

rc_process *rc_writer_process(rc_writer *writer, uint32_t process)
{
    return &change(writer, process)->manifest;
}

const rc_process *rc_writer_peek(const rc_writer *writer, uint32_t process)
{
    return &writer->streams.items[process]->manifest;
}

uint32_t rc_writer_add_process(rc_writer *writer)
{
    RC_PUSH(&writer->streams, rc_memory_new(1, sizeof(stream)));
    change(writer, (uint32_t)writer->part.processes)->manifest.has_prefix_hashes = true;
    return (uint32_t)writer->part.processes++;
}

/* Queues the block that holds the last of a table's `count` items, and starts the next if it is full. */
static void store_tail(rc_writer *writer, rc_table table, uint32_t process, tail *last, uint64_t count,
                       uint64_t block_size)
{
    if (last->stored == count)
        return;
    if (last->bytes.failed)
        rc_memory_exhausted();
    rc_database_put(writer->database, (rc_key){table, process, (count - 1) / block_size}, last->bytes.data,
                    last->bytes.size);
    last->stored = count;
    if (count % block_size == 0)
        last->bytes.size = 0;
}

static void store_prefix_hash(rc_writer *writer, rc_table table, uint32_t process, prefix_hashes *list,
                              uint64_t marks)
{
    rc_bytes_put(&list->last.bytes, &list->next, sizeof list->next);
    store_tail(writer, table, process, &list->last, marks / RC_BLOCK_MARKS, RC_BLOCK_MARKS);
}

static void store_events(rc_writer *writer, uint32_t process, stream *out)
{
    if (out->events.stored != out->manifest.events)
        rc_block_encode(&out->block, &out->events.bytes);
    store_tail(writer, RC_TABLE_EVENTS, process, &out->events, out->manifest.events, RC_BLOCK_EVENTS);
}

static void store_tails(rc_writer *writer, uint32_t process, stream *out)
{
    store_events(writer, process, out);
    store_tail(writer, RC_TABLE_STEPS, process, &out->steps, out->manifest.steps, RC_BLOCK_MARKS);
    store_tail(writer, RC_TABLE_OUTCOMES, process, &out->outcomes, out->manifest.outcomes, RC_BLOCK_MARKS);
    store_tail(writer, RC_TABLE_ACTIONS, process, &out->actions, out->manifest.actions, RC_BLOCK_MARKS);
    store_tail(writer, RC_TABLE_STEP_TIMES, process, &out->step_times, out->manifest.step_times,
               RC_BLOCK_STEP_TIMES);
}

void rc_writer_end_process(rc_writer *writer, uint32_t process)
{
    stream *out = change(writer, process);
    store_tails(writer, process, out);
    free_buffers(out);
}

uint32_t rc_writer_add_site(rc_writer *writer, const rc_site *site)
{
    rc_bytes encoding = {0};
    rc_site_encode(&encoding, site);
    if (encoding.failed)
        rc_memory_exhausted();
    rc_bytes_put_number(&writer->sites.bytes, encoding.size);
    rc_bytes_put(&writer->sites.bytes, encoding.data, encoding.size);
    rc_bytes_clear(&encoding);
    if (++writer->part.sites % RC_BLOCK_SITES == 0)
        store_tail(writer, RC_TABLE_SITES, 0, &writer->sites, writer->part.sites, RC_BLOCK_SITES);
    return (uint32_t)writer->part.sites - 1;
}

void rc_writer_add_code(rc_writer *writer, uint64_t identity, const void *code, size_t size)
{
    if (rc_map_add(&writer->code, identity))
        rc_database_put(writer->database, (rc_key){RC_TABLE_CODE, 0, identity}, code, size);
}

void rc_writer_add_event(rc_writer *writer, uint32_t process, const rc_event *event)
{
    stream *out = change(writer, process);
    rc_block_add(&out->block, event, (rc_ref){.process = process, .event = out->manifest.events});
    if (++out->manifest.events % RC_BLOCK_EVENTS == 0) {
        store_events(writer, process, out);
        rc_block_restart(&out->block);
    }
}

void rc_writer_add_step(rc_writer *writer, uint32_t process, const rc_step *step)
{
    stream *out = change(writer, process);
    out->last_step = *step;
    rc_bytes_put(&out->steps.bytes, step, sizeof *step);
    rc_prefix_hash_add_step(&out->of_steps.next, step, &out->signatures);
    if (++out->manifest.steps % RC_BLOCK_MARKS)
        return;
    store_tail(writer, RC_TABLE_STEPS, process, &out->steps, out->manifest.steps, RC_BLOCK_MARKS);
    store_prefix_hash(writer, RC_TABLE_STEP_PREFIX_HASHES, process, &out->of_steps, out->manifest.steps);
}

const rc_step *rc_writer_last_step(const rc_writer *writer, uint32_t process)
{
    return &writer->streams.items[process]->last_step;
}

void rc_writer_add_outcome(rc_writer *writer, uint32_t process, const rc_outcome *outcome)
{
    stream *out = change(writer, process);
    rc_bytes_put(&out->outcomes.bytes, outcome, sizeof *outcome);
    rc_prefix_hash_add_outcome(&out->of_outcomes.next, outcome);
    if (++out->manifest.outcomes % RC_BLOCK_MARKS)
        return;
    store_tail(writer, RC_TABLE_OUTCOMES, process, &out->outcomes, out->manifest.outcomes, RC_BLOCK_MARKS);
    store_prefix_hash(writer, RC_TABLE_OUTCOME_PREFIX_HASHES, process, &out->of_outcomes,
                      out->manifest.outcomes);
}

void rc_writer_add_action(rc_writer *writer, uint32_t process, const rc_action *action)
{
    stream *out = change(writer, process);
    rc_bytes_put(&out->actions.bytes, action, sizeof *action);
    if (++out->manifest.actions % RC_BLOCK_MARKS == 0)
        store_tail(writer, RC_TABLE_ACTIONS, process, &out->actions, out->manifest.actions, RC_BLOCK_MARKS);
}

void rc_writer_add_step_time(rc_writer *writer, uint32_t process, const rc_bytes *encoding)
{
    stream *out = change(writer, process);
    rc_bytes_put(&out->step_times.bytes, encoding->data, encoding->size);
    if (++out->manifest.step_times % RC_BLOCK_STEP_TIMES == 0)
        store_tail(writer, RC_TABLE_STEP_TIMES, process, &out->step_times, out->manifest.step_times,
                   RC_BLOCK_STEP_TIMES);
}

static void store_document(rc_writer *writer, rc_key key, char *json)
{
    rc_database_put(writer->database, key, json, strlen(json));
    free(json);
}

static void store_process(rc_writer *writer, uint32_t process, stream *out)
{
    char *json = rc_process_encode(&out->manifest);
    writer->part.seal -= out->seal;
    out->seal = rc_process_seal(process, json, strlen(json));
    writer->part.seal += out->seal;
    store_document(writer, (rc_key){RC_TABLE_PROCESS, process, 0}, json);
}

bool rc_writer_is_full(const rc_writer *writer)
{
    enum {
        QUEUE_LIMIT = 1 << 20 /* bytes that wait in memory for a commit */
    };
    return rc_database_queued_bytes(writer->database) > QUEUE_LIMIT;
}

bool rc_writer_commit(rc_writer *writer, rc_error *error)
{
    if (!writer->failed) {
        for (uint32_t i = 0; i < writer->streams.count; i++) {
            stream *out = writer->streams.items[i];
            if (out->changed) {
                store_tails(writer, i, out);
                store_process(writer, i, out);
                out->changed = false;
            }
        }
        store_tail(writer, RC_TABLE_SITES, 0, &writer->sites, writer->part.sites, RC_BLOCK_SITES);
        store_document(writer, (rc_key){RC_TABLE_PART, 0, 0}, rc_part_encode(&writer->part));
        writer->failed = !rc_database_commit(writer->database, writer->part.finished, &writer->failure);
    }
    if (writer->failed)
        *error = writer->failure;
    return !writer->failed;
}
