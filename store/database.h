/* One part's LMDB file: compressed, checksummed values under fixed keys.
 *
 * Runs live on network file systems, so there is no LMDB lock file. The one writer locks the database
 * itself, and readers refuse it while that lock is held. */
#ifndef RC_STORE_DATABASE_H
#define RC_STORE_DATABASE_H

#include "store/lmdb_reader.h"

typedef enum rc_table {
    RC_TABLE_PART = 'M',
    RC_TABLE_PROCESS = 'P',
    RC_TABLE_SITES = 'S',
    RC_TABLE_CODE = 'C',
    RC_TABLE_EVENTS = 'E',
    RC_TABLE_STEPS = 'T',
    RC_TABLE_OUTCOMES = 'O',
    RC_TABLE_ACTIONS = 'A',
    RC_TABLE_STEP_TIMES = 'L',
    RC_TABLE_STEP_PREFIX_HASHES = 'U',
    RC_TABLE_OUTCOME_PREFIX_HASHES = 'V'
} rc_table;

/* Items to a block. Item i of a table is in block i / size, so the sizes are fixed by the format. Larger
 * blocks would compress better, but a whole one is unpacked to read any item. */
enum {
    RC_BLOCK_EVENTS = 4096,
    RC_BLOCK_SITES = 256,
    RC_BLOCK_MARKS = 1024,
    RC_BLOCK_STEP_TIMES = 64
};

typedef struct rc_key {
    rc_table table;
    uint32_t process; /* 0 in the tables that all processes share */
    uint64_t index;
} rc_key;

typedef struct rc_database rc_database;

/* Fails if the file exists. */
rc_database *rc_database_create(const char *path, rc_error *error);
rc_database *rc_database_open(const char *path, rc_error *error);
void rc_database_close(rc_database *database);
bool rc_database_is_live(const char *path);

/* Queues a value for the next commit. */
void rc_database_put(rc_database *database, rc_key key, const void *data, size_t size);

size_t rc_database_queued_bytes(const rc_database *database);

/* Writes all queued values or none. `last` also waits for the disk. */
bool rc_database_commit(rc_database *database, bool last, rc_error *error);

/* Replaces the contents of `value`, which is checked first. Sets the error unless it is found. */
rc_lookup rc_database_get(rc_database *database, rc_key key, rc_bytes *value, rc_error *error);

/* The bytes on disk of a database that is open for reading. */
uint64_t rc_database_size(const rc_database *database);

#endif
