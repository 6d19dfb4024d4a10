/* Finds values in an LMDB file that may be damaged.
 *
 * LMDB's own reader trusts its pages: a damaged one can crash it or keep it searching for ever. A lookup in a
 * file that nobody writes is only a walk down one tree, so it is done here, with every offset checked. Only a
 * few files are open at a time, so that a run can have more parts than a process may open. For one thread. */
#ifndef RC_STORE_LMDB_READER_H
#define RC_STORE_LMDB_READER_H

#include "base/error.h"
#include "trace/bytes.h"

typedef struct rc_lmdb_reader rc_lmdb_reader;

typedef enum rc_lookup {
    RC_FOUND,
    RC_NOT_FOUND,
    RC_UNREADABLE
} rc_lookup;

rc_lmdb_reader *rc_lmdb_reader_open(const char *path, rc_error *error);
void rc_lmdb_reader_close(rc_lmdb_reader *pages);

/* The bytes of the file that are in use. */
uint64_t rc_lmdb_reader_size(const rc_lmdb_reader *pages);

/* Replaces the contents of `value` with bytes that nothing has checked. Sets the error unless it is found. */
rc_lookup rc_lmdb_reader_find(rc_lmdb_reader *pages, const void *key, size_t key_size, rc_bytes *value,
                              rc_error *error);

#endif
