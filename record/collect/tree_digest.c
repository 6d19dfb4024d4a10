#include "record/collect/tree_digest.h"

#include "base/files.h"
#include "trace/hash.h"

#include <fts.h>
#include <string.h>
#include <unistd.h>

rc_tree_digest rc_tree_digest_take(const char *path, bool reads)
{
    rc_tree_digest found = {0};
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D &&
            access(rc_path_format("%s/reprocheck-run", entry->fts_path).text, F_OK) == 0)
            fts_set(tree, entry, FTS_SKIP);
        found.is_folder |= entry->fts_info == FTS_D;
        found.is_unread |= entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR;
        if (entry->fts_info != FTS_F)
            continue;
        uint64_t bytes = 0;
        found.is_unread |= reads && !rc_hash_file(entry->fts_path, &bytes);
        found.content += entry->fts_level ? rc_hash_mix_string(bytes, entry->fts_path + strlen(path)) : bytes;
        found.stamp += rc_file_stamp(entry->fts_statp);
        found.files++;
    }
    if (tree)
        fts_close(tree);
    return found;
}
