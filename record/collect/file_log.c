#include "record/collect/file_log.h"

#include "base/files.h"
#include "base/limits.h"
#include "base/table.h"
#include "record/collect/folder_scan.h"
#include "record/collect/path_kinds.h"
#include "record/collect/results.h"
#include "trace/hash.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Files that decide nothing must not hold up the end of a job. */
#define PLAIN_FILE_BYTES RC_GIB
#define PLAIN_FILES_BYTES (4 * RC_GIB)

enum {
    READ_LIMIT = 1 << 16, /* paths that are remembered */
    LISTED_READS = 256    /* the youngest of them, among which is whatever an earlier run left */
};

typedef struct entry {
    rc_file file;   /* with an absolute path */
    uint64_t stamp; /* of the file just after its last save */
    int64_t changed;
} entry;

struct rc_file_log {
    char *folder;
    struct timespec start;
    rc_results *results;
    rc_input_log *inputs;
    RC_ARRAY(entry) entries;
    rc_map by_path;  /* 1 + the index in `entries` */
    rc_files saves;  /* without paths */
    rc_map by_bytes; /* 1 + the index in `saves` */
    rc_map save_sizes;
    size_t reads;
};

rc_file_log *rc_file_log_new(const rc_strings *results, rc_input_log *inputs)
{
    rc_file_log *log = rc_memory_new(1, sizeof *log);
    log->folder = getcwd(NULL, 0);
    log->inputs = inputs;
    log->results = rc_results_new(results);
    clock_gettime(CLOCK_REALTIME_COARSE, &log->start); /* the clock that dates files */
    return log;
}

void rc_file_log_free(rc_file_log *log)
{
    if (!log)
        return;
    for (size_t i = 0; i < log->entries.count; i++)
        free(log->entries.items[i].file.path);
    free(log->entries.items);
    free(log->saves.items);
    rc_map_clear(&log->by_path);
    rc_map_clear(&log->by_bytes);
    rc_map_clear(&log->save_sizes);
    rc_results_free(log->results);
    free(log->folder);
    free(log);
}

static entry *entry_for(rc_file_log *log, const char *path, uint64_t key)
{
    uint64_t *index = rc_map_at(&log->by_path, key);
    if (!*index) {
        RC_PUSH(&log->entries, (entry){.file.path = rc_string_copy(path)});
        *index = log->entries.count;
    }
    return &log->entries.items[*index - 1];
}

static entry *entry_at(rc_file_log *log, const char *given)
{
    rc_path path = rc_path_tidy(given);
    return entry_for(log, path.text, rc_hash_mix_string(0, path.text));
}

void rc_file_log_open(rc_file_log *log, const char *path, rc_file_use use, bool by_loader)
{
    bool written = use == RC_USE_WRITE;
    if (!written)
        rc_input_log_add(log->inputs, path, use == RC_USE_RUN);
    /* Which worker of a data loader reads a file, or fills a cache, is a matter of chance. */
    if (by_loader || use == RC_USE_RUN || rc_path_is_housekeeping(log->folder, path) ||
        (!written && log->reads == READ_LIMIT))
        return;
    rc_file *file = &entry_at(log, path)->file;
    log->reads += !written && !file->flags;
    file->flags |= written ? RC_FILE_WRITTEN : file->flags ? 0 : RC_FILE_READ;
}

static void take_save(rc_file *file, rc_file save)
{
    save.path = file->path;
    save.flags = file->flags | RC_FILE_CHECKPOINT;
    *file = save;
}

void rc_file_log_save(rc_file_log *log, const char *path, uint64_t place, rc_file save)
{
    entry *to = *path ? entry_at(log, path) : entry_for(log, "", rc_hash_mix(place, save.rank));
    struct stat status;
    take_save(&to->file, save);
    to->file.flags |= RC_FILE_WRITTEN;
    to->stamp = stat(path, &status) == 0 ? rc_file_stamp(&status) : 0;
    if (to->stamp)
        rc_map_add(&log->save_sizes, (uint64_t)status.st_size);
    RC_PUSH(&log->saves, save);
    *rc_map_at(&log->by_bytes, save.bytes) = log->saves.count;
}

static void add_changed(void *context, const char *path)
{
    rc_file_log *log = context;
    if (!rc_path_is_housekeeping(log->folder, path))
        entry_at(log, path)->file.flags |= RC_FILE_CHANGED;
}

static uint64_t kind_by_content(const char *path)
{
    char head[6] = "";
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(head, 1, sizeof head, file) : 0;
    if (file)
        fclose(file);
    const char *dot = strrchr(path, '.'), *suffix = dot ? dot : "";
    bool is_zip = size == sizeof head && memcmp(head, "PK\3\4", 4) == 0;
    if ((size == sizeof head && memcmp(head, "\x93NUMPY", sizeof head) == 0) ||
        (is_zip && !strcmp(suffix, ".npz")))
        return RC_FILE_ARRAY;
    /* A pickle of protocol 2 or later starts with 0x80. */
    return is_zip || (uint8_t)head[0] == 0x80 || !strcmp(suffix, ".safetensors") ? RC_FILE_PICKLED : 0;
}

/* Finds out what a file that was written holds now. */
static void examine(rc_file_log *log, entry *at, const struct stat *status, uint64_t *budget)
{
    rc_file *file = &at->file;
    if (at->stamp == rc_file_stamp(status))
        return;
    uint64_t size = (uint64_t)status->st_size, kind = kind_by_content(file->path);
    bool is_array = kind == RC_FILE_ARRAY && file->flags & RC_FILE_WRITTEN;
    bool may_decide =
        is_array || (kind == RC_FILE_PICKLED && log->saves.count) || rc_map_find(&log->save_sizes, size);
    bool is_affordable = may_decide || (size <= PLAIN_FILE_BYTES && size <= *budget);
    *budget -= is_affordable && !may_decide ? size : 0;
    if (!is_affordable || !rc_hash_file(file->path, &file->bytes)) {
        file->flags |= RC_FILE_UNREAD;
    } else if (rc_map_find(&log->by_bytes, file->bytes)) {
        take_save(file, log->saves.items[rc_map_get(&log->by_bytes, file->bytes) - 1]);
    } else if (is_array) {
        file->flags = (file->flags & ~(uint64_t)RC_FILE_CHECKPOINT) | RC_FILE_ARRAY;
        file->content = file->bytes;
    }
}

static bool was_written(const rc_file *file)
{
    return file->flags & (RC_FILE_WRITTEN | RC_FILE_CHANGED);
}

static int by_path(const void *left, const void *right)
{
    const rc_file *a = &((const entry *)left)->file, *b = &((const entry *)right)->file;
    int order = strcmp(a->path, b->path);
    return order ? order : RC_ORDER(a->site, b->site);
}

static int youngest_first(const void *left, const void *right)
{
    return RC_ORDER(((const entry *)right)->changed, ((const entry *)left)->changed);
}

static void list(const rc_file_log *log, rc_file file, rc_part *part)
{
    file.path = rc_string_copy(rc_path_shorten(log->folder, file.path));
    RC_PUSH(&part->files, file);
}

/* Arrays past the limit are rolled up as one. A checkpoint's tensors were outcomes when they were saved. */
static void list_written(const rc_file_log *log, const rc_map *surviving, rc_part *part)
{
    rc_file rest = {.path = "(further array files)"};
    size_t counts[2] = {0, 0};
    for (size_t i = 0; i < log->entries.count; i++) {
        const rc_file *file = &log->entries.items[i].file;
        bool decides = file->flags & (RC_FILE_CHECKPOINT | RC_FILE_ARRAY);
        if (!was_written(file) ||
            (file->flags & RC_FILE_GONE && (!decides || rc_map_find(surviving, file->bytes))))
            continue;
        if (counts[decides]++ < RC_FILE_LIMIT) {
            list(log, *file, part);
        } else if (file->flags & RC_FILE_ARRAY) {
            rest.flags = RC_FILE_WRITTEN | RC_FILE_ARRAY;
            rest.bytes = rest.content += file->content;
        } else {
            part->further_files++;
        }
    }
    if (rest.flags)
        list(log, rest, part);
}

static void list_read(rc_file_log *log, rc_part *part)
{
    RC_SORT(&log->entries, youngest_first);
    for (size_t i = 0, count = 0; i < log->entries.count && count < LISTED_READS; i++) {
        rc_file file = log->entries.items[i].file;
        if (file.flags != RC_FILE_READ)
            continue;
        file.flags |= kind_by_content(file.path) & RC_FILE_PICKLED;
        list(log, file, part);
        count++;
    }
}

void rc_file_log_finish(rc_file_log *log, rc_part *part)
{
    if (log->folder)
        rc_folder_scan(log->folder, log->start, add_changed, log);
    RC_SORT(&log->entries, by_path);
    rc_map surviving = {0};
    uint64_t budget = PLAIN_FILES_BYTES;
    for (size_t i = 0; i < log->entries.count; i++) {
        entry *at = &log->entries.items[i];
        struct stat status;
        if (stat(at->file.path, &status) != 0 || !S_ISREG(status.st_mode)) {
            at->file.flags |= RC_FILE_GONE;
            continue;
        }
        at->changed = status.st_mtime;
        if (was_written(&at->file))
            examine(log, at, &status, &budget);
        if (at->file.flags & RC_FILE_CHECKPOINT)
            rc_map_add(&surviving, at->file.bytes);
    }
    list_written(log, &surviving, part);
    list_read(log, part);
    rc_results_list(log->results, &part->files);
    rc_map_clear(&surviving);
}
