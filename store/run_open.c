/* Opens a run: reads its manifests, and nothing else, and refuses counts that its files cannot hold. */
#include "base/files.h"
#include "base/limits.h"
#include "store/folder.h"
#include "store/run_inside.h"
#include "store/trainings.h"
#include "trace/digest/digest.h"

#include <inttypes.h>

enum {
    KEPT_BLOCKS = 16,    /* the latest, so that a walk need not unpack them again, and memory stays flat */
    SMALLEST_BLOCK = 32, /* its key, its checksum and their framing */
    JSON_GROWTH = 8      /* about how much more a manifest takes once it is decoded */
};

typedef struct opening {
    rc_run *run;
    rc_open_part *part;
    const char *path;
    const char *subject; /* for messages about limits */
    rc_error *error;
} opening;

static uint64_t blocks_for(uint64_t items, uint64_t block_size)
{
    return (items + block_size - 1) / block_size;
}

static bool has_room_for(const opening *at, uint64_t blocks)
{
    return blocks <= rc_database_size(at->part->database) / SMALLEST_BLOCK ||
           RC_FAIL(at->error, "'%s' is damaged: it counts more than a file of its size can hold", at->path);
}

static bool hold(const opening *at, uint64_t bytes)
{
    return rc_run_hold(at->run, bytes) || rc_run_check(at->run, at->error);
}

static bool fetch_manifest(const opening *at, rc_key key)
{
    rc_bytes *text = &at->run->value;
    return rc_database_get(at->part->database, key, text, at->error) == RC_FOUND &&
           rc_limit_check_json((const char *)text->data, text->size, RC_LIMIT_JSON_VALUES, at->subject,
                               at->error) &&
           hold(at, JSON_GROWTH * text->size);
}

static bool read_part(const opening *at)
{
    rc_run *run = at->run;
    rc_part *manifest = &at->part->manifest;
    if (!fetch_manifest(at, (rc_key){RC_TABLE_PART, 0, 0}))
        return false;
    if (!rc_part_decode(manifest, run->value.data, run->value.size) || !manifest->format)
        return RC_FAIL(at->error, "'%s' is damaged: its manifest is malformed", at->path);
    if (!manifest->lists_inputs) /* it may be from before commands were masked */
        rc_part_mask_command(manifest);
    if (manifest->format > RC_FORMAT)
        return RC_FAIL(at->error,
                       "'%s' has the newer format %" PRIu64 ", and this version reads up to format %d. "
                       "Upgrade reprocheck",
                       at->path, manifest->format, RC_FORMAT);
    if (strcmp(manifest->digest, RC_DIGEST_NAME) != 0)
        return RC_FAIL(at->error,
                       "'%s' uses the digest '%.80s', and this version knows only '" RC_DIGEST_NAME
                       "'. Upgrade reprocheck",
                       at->path, manifest->digest);
    return rc_limit_check(RC_LIMIT_PROCESSES, run->processes.count + manifest->processes, at->subject,
                          at->error) &&
           rc_limit_check(RC_LIMIT_SITES, run->site_count + manifest->sites, at->subject, at->error) &&
           has_room_for(at, manifest->processes + blocks_for(manifest->sites, RC_BLOCK_SITES)) &&
           hold(at, manifest->sites * sizeof *run->sites);
}

static bool read_processes(const opening *at)
{
    rc_run *run = at->run;
    uint64_t blocks = 0, seal = 0;
    for (uint32_t i = 0; i < at->part->manifest.processes; i++) {
        if (!fetch_manifest(at, (rc_key){RC_TABLE_PROCESS, i, 0}))
            return false;
        RC_PUSH(&run->processes, (rc_open_process){.part = (uint32_t)run->parts.count - 1});
        rc_process *process = &run->processes.items[run->processes.count - 1].manifest;
        if (!rc_process_decode(process, run->value.data, run->value.size))
            return RC_FAIL(at->error, "'%s' is damaged: a process's manifest is malformed", at->path);
        rc_open_process *open = &run->processes.items[run->processes.count - 1];
        open->stored.events = process->events;
        open->stored.steps = process->steps;
        open->stored.outcomes = process->outcomes;
        open->stored.actions = process->actions;
        seal += rc_process_seal(i, run->value.data, run->value.size);
        blocks += blocks_for(process->events, RC_BLOCK_EVENTS) + blocks_for(process->steps, RC_BLOCK_MARKS) +
                  blocks_for(process->outcomes, RC_BLOCK_MARKS) +
                  blocks_for(process->actions, RC_BLOCK_MARKS) +
                  blocks_for(process->step_times, RC_BLOCK_STEP_TIMES);
        if (!rc_limit_check(RC_LIMIT_ITEMS, process->events, at->subject, at->error) ||
            !rc_limit_check(RC_LIMIT_ITEMS, process->steps, at->subject, at->error) ||
            !rc_limit_check(RC_LIMIT_ITEMS, process->outcomes, at->subject, at->error) ||
            !rc_limit_check(RC_LIMIT_ITEMS, process->actions, at->subject, at->error) ||
            !has_room_for(at, blocks))
            return false;
    }
    return !at->part->manifest.seal || at->part->manifest.seal == seal ||
           RC_FAIL(at->error, "'%s' is damaged: its pages are from different times. Copy it again", at->path);
}

static bool add_part(rc_run *run, const char *path, rc_error *error)
{
    rc_database *database = rc_database_open(path, error);
    if (!database)
        return false;
    RC_PUSH(&run->parts, (rc_open_part){.database = database,
                                        .first_process = (uint32_t)run->processes.count,
                                        .first_site = run->site_count});
    run->stored += rc_database_size(database);
    rc_path subject = rc_path_format("'%s' is damaged or", path);
    opening at = {run, &run->parts.items[run->parts.count - 1], path, subject.text, error};
    if (!read_part(&at) || !read_processes(&at))
        return false;
    run->site_count += (uint32_t)at.part->manifest.sites;
    return true;
}

rc_run *rc_run_open(const char *path, rc_error *error)
{
    const char *at = strrchr(path, '@');
    if (!at || at == path || !at[1] || at[1 + strspn(at + 1, "0123456789")] || rc_file_size(path) >= 0)
        return rc_run_open_part(path, NULL, error);
    rc_run *run = rc_run_open_part(rc_path_format("%.*s", (int)(at - path), path).text, NULL, error);
    if (!run || rc_run_pick_training(run, strtoull(at + 1, NULL, 10), error))
        return run;
    rc_run_close(run);
    return NULL;
}

rc_run *rc_run_open_part(const char *path, const char *name, rc_error *error)
{
    rc_run *run = rc_memory_new(1, sizeof *run);
    run->path = rc_string_copy(path);
    run->kept_blocks = KEPT_BLOCKS;
    rc_strings files = {0};
    if (name)
        RC_PUSH(&files, rc_folder_part_path(path, name));
    bool good =
        (name || rc_folder_parts(path, &files, error)) &&
        rc_limit_check(RC_LIMIT_PARTS, files.count, rc_path_format("the run '%s' is", path).text, error);
    for (size_t i = 0; good && i < files.count; i++)
        good = add_part(run, files.items[i], error);
    rc_strings_clear(&files);
    if (!good) {
        rc_run_close(run);
        return NULL;
    }
    run->sites = rc_memory_new(run->site_count, sizeof *run->sites);
    return run;
}

void rc_run_close(rc_run *run)
{
    if (!run)
        return;
    for (size_t i = 0; i < run->parts.count; i++) {
        rc_part_clear(&run->parts.items[i].manifest);
        rc_database_close(run->parts.items[i].database);
    }
    for (size_t i = 0; i < run->processes.count; i++) {
        rc_process_clear(&run->processes.items[i].manifest);
        free(run->processes.items[i].outcomes.items);
    }
    rc_run_close(run->whole);
    free(run->is_site_used);
    for (size_t i = 0; run->sites && i < run->site_count; i++)
        free(run->sites[i]);
    for (size_t i = 0; i < run->blocks.count; i++)
        free(run->blocks.items[i].items);
    free(run->parts.items);
    free(run->processes.items);
    free(run->sites);
    free(run->blocks.items);
    rc_map_clear(&run->block_index);
    rc_bytes_clear(&run->value);
    free(run->path);
    free(run);
}
