/* The digest of a file, or of all the files in and below a folder, apart from runs. */
#ifndef RC_COLLECT_TREE_DIGEST_H
#define RC_COLLECT_TREE_DIGEST_H

#include <stdbool.h>
#include <stdint.h>

/* Sums over the files, so the order of a listing does not matter. */
typedef struct rc_tree_digest {
    uint64_t files, stamp, content;
    bool is_folder, is_unread;
} rc_tree_digest;

/* Unless it `reads` the files, `content` means nothing. */
rc_tree_digest rc_tree_digest_take(const char *path, bool reads);

#endif
