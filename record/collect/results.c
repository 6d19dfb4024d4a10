#include "record/collect/results.h"

#include "base/files.h"
#include "record/collect/tree_digest.h"

typedef struct result {
    char *path;
    uint64_t stamp; /* before the command */
} result;

struct rc_results {
    RC_ARRAY(result) list;
};

rc_results *rc_results_new(const rc_strings *paths)
{
    rc_results *results = rc_memory_new(1, sizeof *results);
    for (size_t i = 0; paths && i < paths->count; i++) {
        char *path = rc_string_copy(rc_path_tidy(paths->items[i]).text);
        RC_PUSH(&results->list, (result){path, rc_tree_digest_take(path, false).stamp});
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
        rc_tree_digest found = rc_tree_digest_take(given->path, true);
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
