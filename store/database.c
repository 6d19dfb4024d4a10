#include "store/database.h"

#include "base/files.h"
#include "base/limits.h"
#include "trace/hash.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zstd.h>

enum {
    KEY_SIZE = 13,             /* a table's 1 byte, a process's 4 and an index's 8 */
    FIRST_MAP_SIZE = 16 << 20, /* small, since it doubles whenever LMDB finds it full */
    COMPRESSION_LEVEL = 3      /* zstd's default; the collector has to keep up with the program */
};

typedef struct queued {
    uint8_t key[KEY_SIZE];
    uint8_t *value;
    size_t size;
} queued;

/* Follows each value's zstd frame, as a frame that zstd skips. Two runs lay out their pages alike, so without
 * it a page of one that is copied over the other would pass every checksum. */
typedef struct stamp {
    uint32_t magic, size;
    uint64_t origin; /* random, and the same in all of one file */
} stamp;

struct rc_database {
    char *path;
    uint64_t origin;

    /* For reading. */
    rc_lmdb_reader *pages;
    bool knows_origin;

    /* For writing. */
    int file; /* holds the lock */
    MDB_env *environment;
    MDB_dbi table;
    size_t map_size;
    ZSTD_CCtx *compressor;
    RC_ARRAY(queued) queue;
    size_t queued_bytes;
};

static stamp stamp_of(uint64_t origin)
{
    return (stamp){ZSTD_MAGIC_SKIPPABLE_START, sizeof origin, origin};
}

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
    rc_lmdb_reader_close(database->pages);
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
    if (mdb_env_create(&database->environment) != 0 || !(database->compressor = ZSTD_createCCtx()))
        rc_memory_exhausted();
    if (getrandom(&database->origin, sizeof database->origin, GRND_NONBLOCK) < 0)
        database->origin = rc_hash_mix((uint64_t)time(NULL), (uint64_t)getpid());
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
    errno = status; /* LMDB sets none for a write that is cut short */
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

rc_database *rc_database_open(const char *path, rc_error *error)
{
    rc_database *database = new_database(path);
    if (rc_database_is_live(path))
        rc_error_set(error, "'%s' is still being recorded. Try again when its command has ended", path);
    else if ((database->pages = rc_lmdb_reader_open(path, error)))
        return database;
    rc_database_close(database);
    return NULL;
}

uint64_t rc_database_size(const rc_database *database)
{
    return rc_lmdb_reader_size(database->pages);
}

void rc_database_put(rc_database *database, rc_key key, const void *data, size_t size)
{
    size_t bound = ZSTD_compressBound(size);
    queued item = {.value = rc_memory_new(bound + sizeof(stamp) + sizeof(uint64_t), 1)};
    encode_key(item.key, key);
    item.size = ZSTD_compressCCtx(database->compressor, item.value, bound, data, size, COMPRESSION_LEVEL);
    if (ZSTD_isError(item.size))
        rc_memory_exhausted();
    stamp own = stamp_of(database->origin);
    memcpy(item.value + item.size, &own, sizeof own);
    item.size += sizeof own;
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
    /* Maps the file afresh, or every page that was ever looked at would stay in the process's memory. */
    int status = mdb_env_set_mapsize(database->environment, database->map_size);
    status = status ? status : write_queue(database);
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

/* Takes the checksum off the end of `packed`. */
static bool check_sum(const rc_database *database, const uint8_t key[KEY_SIZE], rc_bytes *packed,
                      rc_error *error)
{
    uint64_t sum;
    bool has_sum = packed->size > sizeof sum;
    if (has_sum)
        memcpy(&sum, packed->data + (packed->size -= sizeof sum), sizeof sum);
    return (has_sum && sum == checksum(key, packed->data, packed->size)) ||
           RC_FAIL(error, "'%s' is damaged: a block fails its checksum. Copy it again", database->path);
}

/* The first value that is read sets the origin. Files without stamps have the origin 0. */
static bool check_origin(rc_database *database, const rc_bytes *packed, rc_error *error)
{
    stamp found = {0};
    if (packed->size >= sizeof found)
        memcpy(&found, packed->data + packed->size - sizeof found, sizeof found);
    stamp expected = stamp_of(found.origin);
    uint64_t origin = memcmp(&found, &expected, sizeof found) == 0 ? found.origin : 0;
    if (!database->knows_origin)
        database->origin = origin;
    database->knows_origin = true;
    return origin == database->origin ||
           RC_FAIL(error, "'%s' is damaged: it holds pages of another run. Copy it again", database->path);
}

static bool unpack(const rc_database *database, const rc_bytes *packed, rc_bytes *value, rc_error *error)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);
    bool has_size = size != ZSTD_CONTENTSIZE_UNKNOWN && size != ZSTD_CONTENTSIZE_ERROR;
    rc_path subject = rc_path_format("'%s' is damaged or", database->path);
    if (has_size &&
        !(rc_limit_check(RC_LIMIT_VALUE, size, subject.text, error) &&
          rc_limit_check(RC_LIMIT_UNPACKED(rc_database_size(database)), size, subject.text, error)))
        return false;
    value->size = 0;
    if (has_size && !rc_bytes_reserve(value, size))
        rc_memory_exhausted();
    if (!has_size || ZSTD_decompress(value->data, size, packed->data, packed->size) != size)
        return RC_FAIL(error, "'%s' is damaged: a block cannot be unpacked", database->path);
    value->size = size;
    return true;
}

rc_lookup rc_database_get(rc_database *database, rc_key key, rc_bytes *value, rc_error *error)
{
    uint8_t encoded[KEY_SIZE];
    encode_key(encoded, key);
    rc_bytes packed = {0};
    rc_lookup result = rc_lmdb_reader_find(database->pages, encoded, KEY_SIZE, &packed, error);
    if (result == RC_FOUND &&
        !(check_sum(database, encoded, &packed, error) && check_origin(database, &packed, error) &&
          unpack(database, &packed, value, error)))
        result = RC_UNREADABLE;
    rc_bytes_clear(&packed);
    return result;
}
