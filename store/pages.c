#include "store/pages.h"

#include "base/limits.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lmdb.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAPPED_FILES = 64,
    SMALLEST_PAGE = 512,
    NODE_REACH = 1 << 18 /* how far past a page its 16-bit offsets can point */
};

struct rc_pages {
    char *name; /* for messages */
    char *path; /* absolute, to map it again */
    uint64_t size, used;
    MDB_env *environment; /* NULL while it is not mapped */
    MDB_txn *transaction;
    MDB_dbi table;
};

static rc_pages *mapped[MAPPED_FILES];
static size_t next_evicted;

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE};
static sigjmp_buf escape;

static void leave(int number)
{
    (void)number;
    siglongjmp(escape, 1);
}

static void leave_assertion(MDB_env *environment, const char *message)
{
    (void)environment, (void)message;
    leave(0);
}

/* Returns `call(context)`, or MDB_CORRUPTED if it crashed. */
static int guarded(int (*call)(void *context), void *context)
{
    struct sigaction guard = {.sa_handler = leave}, before[RC_COUNT(faults)];
    for (size_t i = 0; i < RC_COUNT(faults); i++)
        sigaction(faults[i], &guard, &before[i]);
    volatile int status = MDB_CORRUPTED;
    if (sigsetjmp(escape, 1) == 0)
        status = call(context);
    for (size_t i = 0; i < RC_COUNT(faults); i++)
        sigaction(faults[i], &before[i], NULL);
    return status;
}

static void unmap(rc_pages *pages)
{
    if (pages->transaction)
        mdb_txn_abort(pages->transaction);
    mdb_env_close(pages->environment);
    pages->transaction = NULL;
    pages->environment = NULL;
    for (size_t i = 0; i < MAPPED_FILES; i++)
        mapped[i] = mapped[i] == pages ? NULL : mapped[i];
}

static size_t largest_value(const rc_pages *pages)
{
    size_t most = RC_LIMIT_VALUE.most + RC_LIMIT_VALUE.most / 128; /* if it does not compress */
    return pages->size < most ? pages->size : most;
}

/* With room after the file, so that a value of a damaged length faults, and reaches no other memory. */
static size_t map_size(const rc_pages *pages)
{
    return pages->size + largest_value(pages) + NODE_REACH;
}

static int start_reading(void *context)
{
    rc_pages *pages = context;
    int file,
        status = mdb_env_open(pages->environment, pages->path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_RDONLY, 0);
    if (status || (status = mdb_env_get_fd(pages->environment, &file)))
        return status;
    fcntl(file, F_SETFD, FD_CLOEXEC);
    MDB_envinfo info;
    MDB_stat statistics;
    mdb_env_info(pages->environment, &info);
    mdb_env_stat(pages->environment, &statistics);
    uint64_t page = statistics.ms_psize;
    if (page < SMALLEST_PAGE || page & (page - 1) || info.me_last_pgno >= UINT64_MAX / page)
        return MDB_CORRUPTED;
    pages->used = (info.me_last_pgno + 1) * page;
    status = mdb_txn_begin(pages->environment, NULL, MDB_RDONLY, &pages->transaction);
    return status ? status : mdb_dbi_open(pages->transaction, NULL, 0, &pages->table);
}

/* LMDB maps as much as the file claims to hold, so its failure may be the file's fault or the system's. */
static bool has_room_to_map(const rc_pages *pages)
{
    void *trial = mmap(NULL, map_size(pages), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, map_size(pages)) == 0;
}

static bool explain(const rc_pages *pages, int status, rc_error *error)
{
    if (!status)
        return RC_FAIL(error,
                       "'%s' is damaged: it is truncated, with %" PRIu64 " of its %" PRIu64
                       " bytes. Copy it again",
                       pages->name, pages->size, pages->used);
    if (status == ENOMEM && !has_room_to_map(pages))
        return RC_FAIL(error, "cannot map '%s' into memory. Raise the limit that `ulimit -v` shows",
                       pages->name);
    if (status < 0 || status == ENOMEM || status == EINVAL)
        return RC_FAIL(error, "'%s' is damaged: it does not start as a run's database does. Copy it again",
                       pages->name);
    return RC_FAIL(error, "cannot read '%s': %s", pages->name, strerror(status));
}

static bool map(rc_pages *pages, rc_error *error)
{
    size_t slot = 0;
    while (slot < MAPPED_FILES && mapped[slot])
        slot++;
    if (slot == MAPPED_FILES)
        unmap(mapped[slot = next_evicted++ % MAPPED_FILES]);
    mapped[slot] = pages;
    if (mdb_env_create(&pages->environment) != 0)
        rc_memory_exhausted();
    mdb_env_set_assert(pages->environment, leave_assertion);
    mdb_env_set_mapsize(pages->environment, map_size(pages));
    int status = guarded(start_reading, pages);
    if (!status && pages->used <= pages->size)
        return true;
    unmap(pages);
    return explain(pages, status, error);
}

static bool measure(rc_pages *pages, rc_error *error)
{
    struct stat file;
    if (!pages->path || stat(pages->path, &file) != 0)
        return RC_FAIL(error, "cannot read '%s': %s", pages->name, strerror(errno));
    pages->size = (uint64_t)file.st_size;
    return (S_ISREG(file.st_mode) || RC_FAIL(error, "'%s' is damaged: it is not a file", pages->name)) &&
           (pages->size || RC_FAIL(error, "'%s' is damaged: it is empty", pages->name));
}

rc_pages *rc_pages_open(const char *path, rc_error *error)
{
    rc_pages *pages = rc_memory_new(1, sizeof *pages);
    pages->name = rc_string_copy(path);
    pages->path = realpath(path, NULL);
    if (measure(pages, error) && map(pages, error))
        return pages;
    rc_pages_close(pages);
    return NULL;
}

void rc_pages_close(rc_pages *pages)
{
    if (!pages)
        return;
    unmap(pages);
    free(pages->name);
    free(pages->path);
    free(pages);
}

uint64_t rc_pages_size(const rc_pages *pages)
{
    return pages->size;
}

typedef struct search {
    const rc_pages *pages;
    MDB_val key;
    rc_bytes *value;
} search;

/* A copy, since the file may shrink or be unmapped while the caller works. */
static int copy_value(void *context)
{
    search *wanted = context;
    MDB_val found;
    int status = mdb_get(wanted->pages->transaction, wanted->pages->table, &wanted->key, &found);
    if (status || found.mv_size > largest_value(wanted->pages))
        return status ? status : MDB_CORRUPTED;
    rc_bytes_put(wanted->value, found.mv_data, found.mv_size);
    return 0;
}

rc_lookup rc_pages_find(rc_pages *pages, const void *key, size_t key_size, rc_bytes *value, rc_error *error)
{
    if (!pages->environment && !map(pages, error))
        return RC_UNREADABLE;
    value->size = 0;
    int status = guarded(copy_value, &(search){pages, {key_size, (void *)key}, value});
    if (value->failed)
        rc_memory_exhausted();
    if (!status)
        return RC_FOUND;
    rc_error_set(error, "'%s' is damaged: a block %s. Copy it again", pages->name,
                 status == MDB_NOTFOUND ? "is missing" : "cannot be found in its pages");
    return status == MDB_NOTFOUND ? RC_NOT_FOUND : RC_UNREADABLE;
}
