/* A list of known differences, typed by hand. Each line names an origin by any of a kernel, a source line and
 * a cause, in any order:
 *
 *     aten::index_put  train.py:16  atomic-order    # all three must match
 *     cpp_fused_*layer_norm*                        # wildcards, as in a shell
 *     "my model.py:40"                              # quotes keep spaces */
#ifndef RC_DIFF_ACCEPT_H
#define RC_DIFF_ACCEPT_H

#include "base/error.h"
#include "diff/finding.h"

typedef struct rc_accepted {
    size_t number; /* of its line in the list */
    char *kernel, *file;
    uint32_t line;
    bool has_cause;
    rc_cause cause;
} rc_accepted;

typedef struct rc_accept_list {
    RC_ARRAY(rc_accepted) entries;
} rc_accept_list;

/* Takes UTF-8 or UTF-16, with or without a byte-order mark and with any line ends. `name` is for messages.
 * Clear the list either way. */
bool rc_accept_parse(rc_accept_list *list, const char *name, const void *data, size_t size, rc_error *error);
void rc_accept_clear(rc_accept_list *list);

/* The first entry that matches, or NULL. */
const rc_accepted *rc_accept_find(const rc_accept_list *list, const rc_origin *origin);

#endif
