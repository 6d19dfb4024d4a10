#include "record/collect/results.h"

#include "base/files.h"
#include "trace/hash.h"

#include <fts.h>
#include <string.h>
#include <unistd.h>

typedef struct result {
    char *path;
    uint64_t stamp; /* before the command */
} result;

struct rc_results {
    RC_ARRAY(result) list;
};

/* Sums over the files of a tree, so the order of a listing does not matter. */
typedef struct survey {
    uint64_t files, stamp, content;
    bool is_unread;
} survey;

/* A run inside it is no part of the result. */
static survey walk(const char *path, bool digests)
{
    survey found = {0};
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D &&
            access(rc_path_format("%s/reprocheck-run", entry->fts_path).text, F_OK) == 0)
            fts_set(tree, entry, FTS_SKIP);
        found.is_unread |= entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR;
        if (entry->fts_info != FTS_F)
            continue;
        uint64_t bytes = 0;
        found.is_unread |= digests && !rc_hash_file(entry->fts_path, &bytes);
        found.content += entry->fts_level ? rc_hash_mix_string(bytes, entry->fts_path + strlen(path)) : bytes;
        found.stamp += rc_file_stamp(entry->fts_statp);
        found.files++;
    }
    if (tree)
        fts_close(tree);
    return found;
}

rc_results *rc_results_new(const rc_strings *paths)
{
    rc_results *results = rc_memory_new(1, sizeof *results);
    for (size_t i = 0; paths && i < paths->count; i++) {
        char *path = rc_string_copy(rc_path_tidy(paths->items[i]).text);
        RC_PUSH(&results->list, (result){path, walk(path, false).stamp});
    }
    return results;
}

void rc_results_free(rc_results *results)
{
    for (size_t i = 0; i < results->list.count; i++)
        free(results->list.items[i].path);
    free(results->list.items);
    free(results);
}

void rc_results_list(const rc_results *results, rc_files *files)
{
    for (size_t i = 0; i < results->list.count; i++) {
        const result *given = &results->list.items[i];
        survey found = walk(given->path, true);
        uint64_t state = found.is_unread               ? RC_FILE_UNREAD
                         : !found.files                ? RC_FILE_GONE
                         : found.stamp == given->stamp ? RC_FILE_STALE
                                                       : 0;
        RC_PUSH(files, (rc_file){.path = rc_string_copy(given->path),
                                 .flags = RC_FILE_RESULT | state,
                                 .bytes = found.content,
                                 .content = found.content});
    }
}
