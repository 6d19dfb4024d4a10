#include "store/database.h"

#include "base/memory.h"
#include "store/guard.h"
#include "trace/hash.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lmdb.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    KEY_SIZE = 13,
    FIRST_MAP_SIZE = 16 << 20,
    COMPRESSION_LEVEL = 3
};

typedef struct queued {
    uint8_t key[KEY_SIZE];
    uint8_t *value;
    size_t size;
} queued;

struct rc_database {
    char *path;
    int file; /* holds the writer's lock */
    MDB_env *environment;
    MDB_txn *reading;
    MDB_dbi table;
    size_t map_size;
    ZSTD_CCtx *compressor;
    RC_ARRAY(queued) queue;
    size_t queued_bytes;
};

static void encode_key(uint8_t out[KEY_SIZE], rc_key key)
{
    uint32_t process = htobe32(key.process);
    uint64_t index = htobe64(key.index);
    out[0] = (uint8_t)key.table;
    memcpy(out + 1, &process, sizeof process);
    memcpy(out + 5, &index, sizeof index);
}

/* Covers the key too, so that a value under the wrong key is noticed. */
static uint64_t checksum(const uint8_t key[KEY_SIZE], const void *data, size_t size)
{
    return rc_hash_mix(rc_hash_bytes(key, KEY_SIZE), rc_hash_bytes(data, size));
}

static rc_database *new_database(const char *path)
{
    rc_database *database = rc_memory_new(1, sizeof *database);
    database->path = rc_string_copy(path);
    database->file = -1;
    if (mdb_env_create(&database->environment) != 0)
        rc_memory_exhausted();
    return database;
}

static void drop_queue(rc_database *database)
{
    database->queued_bytes = 0;
    while (database->queue.count)
        free(database->queue.items[--database->queue.count].value);
}

void rc_database_close(rc_database *database)
{
    if (!database)
        return;
    if (database->reading)
        mdb_txn_abort(database->reading);
    mdb_env_close(database->environment);
    if (database->file >= 0)
        close(database->file);
    ZSTD_freeCCtx(database->compressor);
    drop_queue(database);
    free(database->queue.items);
    free(database->path);
    free(database);
}

rc_database *rc_database_create(const char *path, rc_error *error)
{
    rc_database *database = new_database(path);
    database->map_size = FIRST_MAP_SIZE;
    if (!(database->compressor = ZSTD_createCCtx()))
        rc_memory_exhausted();
    database->file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int status = database->file < 0 ? errno : mdb_env_set_mapsize(database->environment, database->map_size);
    if (!status) {
        flock(database->file, LOCK_EX); /* some cluster file systems have no locks; they must still work */
        status = mdb_env_open(database->environment, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0666);
    }
    int own;
    if (!status && !(status = mdb_env_get_fd(database->environment, &own)))
        fcntl(own, F_SETFD, FD_CLOEXEC);
    if (!status)
        return database;
    rc_error_set(error, "cannot create '%s': %s", path, mdb_strerror(status));
    rc_database_close(database);
    return NULL;
}

bool rc_database_is_live(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool live = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(file);
    return live;
}

static uint64_t used_bytes(rc_database *database)
{
    MDB_envinfo info;
    MDB_stat statistics;
    mdb_env_info(database->environment, &info);
    mdb_env_stat(database->environment, &statistics);
    return ((uint64_t)info.me_last_pgno + 1) * statistics.ms_psize;
}

static int start_reading(void *context)
{
    rc_database *database = context;
    int status =
        mdb_env_open(database->environment, database->path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_RDONLY, 0);
    if (!status)
        status = mdb_txn_begin(database->environment, NULL, MDB_RDONLY, &database->reading);
    return status ? status : mdb_dbi_open(database->reading, NULL, 0, &database->table);
}

static bool open_for_reading(rc_database *database, rc_error *error)
{
    const char *path = database->path;
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        return RC_FAIL(error, "cannot read '%s': %s", path, strerror(errno));
    if (rc_database_is_live(path))
        return RC_FAIL(error, "'%s' is still being recorded. Try again when its command has ended", path);
    if (!S_ISREG(file.st_mode) || !file.st_size)
        return RC_FAIL(error, "'%s' is damaged: it is empty", path);
    mdb_env_set_mapsize(database->environment, (size_t)file.st_size);
    int status = rc_guard_call(start_reading, database, MDB_CORRUPTED);
    if (status)
        return RC_FAIL(error, "'%s' is damaged: %s", path, mdb_strerror(status));
    if (used_bytes(database) > (uint64_t)file.st_size)
        return RC_FAIL(error,
                       "'%s' is damaged: it is truncated, with %jd of its %" PRIu64 " bytes. Copy it again",
                       path, (intmax_t)file.st_size, used_bytes(database));
    return true;
}

rc_database *rc_database_open(const char *path, rc_error *error)
{
    rc_database *database = new_database(path);
    if (open_for_reading(database, error))
        return database;
    rc_database_close(database);
    return NULL;
}

void rc_database_put(rc_database *database, rc_key key, const void *data, size_t size)
{
    size_t bound = ZSTD_compressBound(size);
    queued item = {.value = rc_memory_new(bound + sizeof(uint64_t), 1)};
    encode_key(item.key, key);
    item.size = ZSTD_compressCCtx(database->compressor, item.value, bound, data, size, COMPRESSION_LEVEL);
    if (ZSTD_isError(item.size))
        rc_memory_exhausted();
    uint64_t sum = checksum(item.key, item.value, item.size);
    memcpy(item.value + item.size, &sum, sizeof sum);
    item.size += sizeof sum;
    uint8_t *roomy = item.value;
    item.value = rc_memory_copy(roomy, item.size);
    free(roomy);
    RC_PUSH(&database->queue, item);
    database->queued_bytes += item.size;
}

size_t rc_database_queued_bytes(const rc_database *database)
{
    return database->queued_bytes;
}

static int write_queue(rc_database *database)
{
    MDB_txn *transaction;
    int status = mdb_txn_begin(database->environment, NULL, 0, &transaction);
    if (status)
        return status;
    status = mdb_dbi_open(transaction, NULL, 0, &database->table);
    for (size_t i = 0; !status && i < database->queue.count; i++) {
        queued *item = &database->queue.items[i];
        status = mdb_put(transaction, database->table, &(MDB_val){KEY_SIZE, item->key},
                         &(MDB_val){item->size, item->value}, 0);
    }
    if (!status)
        return mdb_txn_commit(transaction);
    mdb_txn_abort(transaction);
    return status;
}

/* LMDB may leave its last pages unwritten. Readers take a short file for a truncated one. */
static int extend_file(rc_database *database)
{
    struct stat file;
    off_t used = (off_t)used_bytes(database);
    return fstat(database->file, &file) != 0 || (file.st_size < used && ftruncate(database->file, used) != 0)
               ? errno
               : 0;
}

bool rc_database_commit(rc_database *database, bool last, rc_error *error)
{
    int status = write_queue(database);
    while (status == MDB_MAP_FULL) {
        database->map_size *= 2;
        status = mdb_env_set_mapsize(database->environment, database->map_size);
        status = status ? status : write_queue(database);
    }
    drop_queue(database);
    if (!status)
        status = extend_file(database);
    if (!status && last)
        status = mdb_env_sync(database->environment, 1);
    /* LMDB reports a write that was cut short as EIO. */
    return !status || RC_FAIL(error, "cannot write '%s': %s%s", database->path, mdb_strerror(status),
                              status == EIO ? " (is the disk or the quota full?)" : "");
}

typedef struct lookup {
    rc_database *database;
    uint8_t key[KEY_SIZE];
    MDB_val value;
} lookup;

static int find_checked(void *context)
{
    lookup *wanted = context;
    int status = mdb_get(wanted->database->reading, wanted->database->table,
                         &(MDB_val){KEY_SIZE, wanted->key}, &wanted->value);
    uint64_t sum;
    if (status || wanted->value.mv_size < sizeof sum)
        return status ? status : MDB_CORRUPTED;
    wanted->value.mv_size -= sizeof sum;
    memcpy(&sum, (const uint8_t *)wanted->value.mv_data + wanted->value.mv_size, sizeof sum);
    return sum == checksum(wanted->key, wanted->value.mv_data, wanted->value.mv_size) ? 0 : MDB_CORRUPTED;
}

bool rc_database_get(rc_database *database, rc_key key, rc_bytes *value, rc_error *error)
{
    lookup wanted = {.database = database};
    encode_key(wanted.key, key);
    int status = rc_guard_call(find_checked, &wanted, MDB_CORRUPTED);
    if (status)
        return RC_FAIL(error, "'%s' is damaged: a block %s", database->path,
                       status == MDB_NOTFOUND ? "is missing" : "fails its checksum");
    unsigned long long size = ZSTD_getFrameContentSize(wanted.value.mv_data, wanted.value.mv_size);
    value->size = 0;
    if (size > RC_VALUE_LIMIT || !rc_bytes_reserve(value, size) ||
        ZSTD_decompress(value->data, size, wanted.value.mv_data, wanted.value.mv_size) != size)
        return RC_FAIL(error, "'%s' is damaged: a block cannot be unpacked", database->path);
    value->size = size;
    return true;
}
