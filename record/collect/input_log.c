#include "record/collect/input_log.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/table.h"
#include "base/words.h"
#include "record/collect/input_folders.h"
#include "record/collect/path_kinds.h"
#include "record/collect/tree_digest.h"
#include "trace/hash.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PROMPT_BYTES (64 * RC_MIB) /* of data that are digested while the command runs */
#define LATE_BYTES (4 * RC_GIB)    /* and after it, which must not hold up the end of a job */
#define LATE_SECONDS 10.0

#define CHANGED "it changed while the program ran"
#define PAST_LIMIT "it is past the limit, which --data lifts"
#define UNREADABLE "it could not be read"

enum {
    PROMPT_FILES = 1024,
    PATH_LIMIT = 1 << 16 /* of data files that are remembered */
};

typedef struct entry {
    char *path;
    uint64_t stamp, size, digest;
    const char *missing; /* why it has no digest, or NULL */
    bool is_source;
    bool is_only_named; /* by the command, so it may be an output */
} entry;

struct rc_input_log {
    const rc_git *git;
    const rc_strings *data;
    char *folder;
    double start, birth; /* of the recording and of the program, by the clock that dates files */
    RC_ARRAY(entry) entries;
    rc_map seen; /* by path and use: 1 + the index in `entries`, or 0 for one that is no input */
    rc_run_inputs from_hubs;
    uint64_t prompt_bytes, data_paths;
};

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

rc_input_log *rc_input_log_new(const rc_git *git, const rc_strings *data, double age)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    rc_input_log *log = rc_memory_new(1, sizeof *log);
    *log = (rc_input_log){git, data, getcwd(NULL, 0), seconds_of(now), .birth = seconds_of(now) - age};
    return log;
}

void rc_input_log_free(rc_input_log *log)
{
    for (size_t i = 0; i < log->entries.count; i++)
        free(log->entries.items[i].path);
    free(log->entries.items);
    rc_map_clear(&log->seen);
    rc_run_inputs_clear(&log->from_hubs);
    free(log->folder);
    free(log);
}

/* Hugging Face keeps a file as models--OWNER--NAME/snapshots/REVISION/FILE. */
static bool add_from_hub(rc_input_log *log, const char *path)
{
    const char *model = strstr(path, "/models--"), *start = model ? model : strstr(path, "/datasets--");
    const char *end = start ? strchr(start + 1, '/') : NULL,
               *revision = end ? rc_path_inside("/snapshots", end) : NULL;
    if (!revision)
        return false;
    start = strstr(start, "--") + 2;
    rc_phrase name = rc_words_format("%.*s", (int)(end - start), start),
              version = rc_words_format("%.*s", (int)strcspn(revision, "/"), revision);
    const char *gap = strstr(name.text, "--");
    if (gap)
        name = rc_words_format("%.*s/%s", (int)(gap - name.text), name.text, gap + 2);
    if (rc_map_add(&log->seen, rc_hash_bytes(path, (size_t)(revision - path) + strlen(version.text))))
        rc_run_inputs_add(&log->from_hubs, (rc_run_input){model ? RC_INPUT_MODEL : RC_INPUT_DATASET,
                                                          name.text, .version = version.text});
    return true;
}

static bool is_unchanged(const entry *file)
{
    struct stat status;
    return stat(file->path, &status) == 0 && rc_file_stamp(&status) == file->stamp;
}

static void digest(entry *file)
{
    bool is_read = rc_hash_file(file->path, &file->digest);
    file->missing = !is_unchanged(file) ? CHANGED : is_read ? NULL : UNREADABLE;
}

static bool is_in_the_project(const rc_input_log *log, const char *path)
{
    return rc_path_inside(log->folder, path) || rc_path_inside(log->git->root, path);
}

/* What is younger than the command is taken for its own work, unless it is a source of the project's. Returns
 * the new entry, or NULL. */
static entry *add_entry(rc_input_log *log, const char *path, bool is_source)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    /* A file server's clock may be ahead, and then the ages of its files say nothing. */
    double changed = seconds_of(status.st_ctim);
    bool is_young = changed > (is_source ? log->birth : log->start) && changed < (double)time(NULL) + 2;
    if (is_young && !(is_source && is_in_the_project(log, path)))
        return NULL;
    RC_PUSH(&log->entries, (entry){rc_string_copy(path), rc_file_stamp(&status), (uint64_t)status.st_size,
                                   .missing = is_young ? CHANGED : PAST_LIMIT, .is_source = is_source});
    entry *file = &log->entries.items[log->entries.count - 1];
    bool is_prompt = log->data_paths < PROMPT_FILES && file->size <= PROMPT_BYTES - log->prompt_bytes;
    if (!is_young && (is_source || is_prompt))
        digest(file);
    log->prompt_bytes += is_prompt && !is_source ? file->size : 0;
    return file;
}

static void add(rc_input_log *log, const char *given, bool is_source, bool is_only_named)
{
    rc_path path = rc_path_tidy(given);
    if (is_source ? !realpath(given, path.text) : add_from_hub(log, path.text))
        return;
    uint64_t key = rc_hash_mix_string(is_source, path.text), *known = rc_map_find(&log->seen, key);
    if (known && *known && !is_only_named)
        log->entries.items[*known - 1].is_only_named = false;
    if (known ||
        (!is_source && (log->data_paths > PATH_LIMIT || !rc_path_may_be_data(log->folder, path.text) ||
                        log->data_paths++ == PATH_LIMIT)))
        return;
    entry *file = add_entry(log, path.text, is_source);
    *rc_map_at(&log->seen, key) = file ? log->entries.count : 0;
    if (file)
        file->is_only_named = is_only_named;
}

void rc_input_log_add(rc_input_log *log, const char *path, bool is_source)
{
    add(log, path, is_source, false);
}

void rc_input_log_add_listed(rc_input_log *log, const char *list)
{
    char *lines = rc_file_text(list);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            add(log, line + 1, *line == 's', false);
    free(lines);
}

void rc_input_log_add_scripts(rc_input_log *log, char *const *command)
{
    static const char *const scripts[] = {"*.py", "*.sh", "*.bash", "*.sbatch", "*.slurm", "*.ipynb"};
    for (; *command; command++)
        for (size_t i = 0; i < RC_COUNT(scripts); i++)
            if (fnmatch(scripts[i], *command, 0) == 0)
                add(log, *command, true, true);
}

static rc_phrase spell(uint64_t digest)
{
    return rc_words_format("%016" PRIx64, digest);
}

static void list_source(const rc_input_log *log, const entry *file, rc_run_inputs *inputs)
{
    const char *git = rc_git_state(log->git, file->path);
    rc_run_inputs_add(inputs,
                      (rc_run_input){RC_INPUT_SOURCE, (char *)rc_path_shorten(log->folder, file->path),
                                     file->missing ? NULL : spell(file->digest).text, (char *)file->missing,
                                     .git = file->missing && !strcmp(git, RC_GIT_COMMITTED) ? RC_GIT_CHANGED
                                                                                            : (char *)git});
}

static void list_given(const rc_input_log *log, const char *given, rc_run_inputs *inputs)
{
    rc_path path = rc_path_tidy(given);
    rc_tree_digest found = rc_tree_digest_take(path.text, true);
    bool is_read = found.files && !found.is_unread;
    rc_run_inputs_add(inputs,
                      (rc_run_input){RC_INPUT_DATA, (char *)rc_path_shorten(log->folder, path.text),
                                     is_read ? spell(found.content).text : NULL, is_read ? NULL : UNREADABLE,
                                     .files = found.is_folder ? found.files : 0, .given = true});
}

/* One that --data names is listed for that reason, and a folder's digest has no limit. */
static bool is_given(const rc_input_log *log, const char *path, bool or_inside)
{
    for (size_t i = 0; log->data && i < log->data->count; i++) {
        rc_path given = rc_path_tidy(rc_path_absolute(log->data->items[i]).text);
        if (strcmp(given.text, path) == 0 || (or_inside && rc_path_inside(given.text, path)))
            return true;
    }
    return false;
}

static int smallest_first(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->size != b->size ? RC_ORDER(a->size, b->size) : strcmp(a->path, b->path);
}

static void list_data(rc_input_log *log, rc_run_inputs *inputs)
{
    rc_read_files files = {0};
    uint64_t budget = LATE_BYTES;
    double end = rc_clock_seconds() + LATE_SECONDS;
    for (size_t i = 0; i < log->entries.count; i++) {
        entry *file = &log->entries.items[i];
        if (file->is_source || rc_map_get(&log->seen, rc_hash_mix_string(true, file->path)) ||
            is_given(log, file->path, file->missing))
            continue;
        if (file->missing && !strcmp(file->missing, PAST_LIMIT) && file->size <= budget &&
            rc_clock_seconds() < end) {
            budget -= file->size;
            digest(file);
        }
        RC_PUSH(&files,
                (rc_read_file){rc_path_shorten(log->folder, file->path), file->digest, file->missing});
    }
    rc_input_folders_list(&files, inputs);
    free(files.items);
    if (log->data_paths > PATH_LIMIT)
        rc_run_inputs_add(inputs, (rc_run_input){RC_INPUT_DATA, RC_FURTHER_FILES, .missing = PAST_LIMIT});
}

void rc_input_log_finish(rc_input_log *log, rc_part *part)
{
    RC_SORT(&log->entries, smallest_first);
    for (size_t i = 0; i < log->entries.count; i++) {
        const entry *file = &log->entries.items[i];
        if (file->is_source && (!file->is_only_named || is_unchanged(file)))
            list_source(log, file, &part->inputs);
    }
    for (size_t i = 0; i < log->from_hubs.count; i++)
        rc_run_inputs_add(&part->inputs, log->from_hubs.items[i]);
    for (size_t i = 0; log->data && i < log->data->count; i++)
        list_given(log, log->data->items[i], &part->inputs);
    list_data(log, &part->inputs);
    part->lists_inputs = true;
    rc_git_revise_state(part);
}
