/* The layout is that of LMDB's data version 1 on a 64-bit machine. A file starts with two meta pages, of
 * which the later names the root of a B+ tree. Branches and leaves hold nodes in the order of their keys. */
#include "store/lmdb_reader.h"

#include "base/limits.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lmdb.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(MDB_VERSION_FULL < MDB_VERINT(0, 9, 90), "later versions of LMDB write another format");

#define MAGIC 0xBEEFC0DEU /* LMDB's MDB_MAGIC */
#define NO_PAGE UINT64_MAX

enum {
    OPEN_FILES = 64,        /* well below the usual limit of 1,024 descriptors */
    DATA_VERSION = 1,       /* LMDB's MDB_DATA_VERSION */
    SMALLEST_PAGE = 512,    /* a smaller size is taken for damage */
    LARGEST_PAGE = 1 << 16, /* offsets within a page have 16 bits */
    DEEPEST = 32,           /* as LMDB's cursors; it ends a search in pages that form a loop */
    BRANCH = 1,             /* flags of a page */
    LEAF = 2,
    OVERFLOWS = 1 /* a flag of a node: in place of its value, it has the first of the pages that hold that */
};

typedef struct page_header {
    uint64_t number;
    uint16_t unused, flags;
    uint16_t free_from, free_to; /* the nodes' 16-bit offsets lie between the header and the free room */
} page_header;

typedef struct meta_page {
    page_header header;
    uint32_t magic, version;
    uint64_t address, map_size;
    struct {
        uint32_t page_size; /* only in the first */
        uint16_t flags, depth;
        uint64_t counts[4], root;
    } free_pages, values;
    uint64_t last_page, transaction;
} meta_page;

typedef struct node {
    uint64_t child; /* in a branch */
    uint32_t value_size;
    uint16_t flags, key_size;
    const void *key;
    rc_cursor rest; /* of its page */
} node;

struct rc_lmdb_reader {
    char *name; /* for messages */
    char *path; /* absolute, to open it again */
    int file;   /* -1 while it is closed */
    uint64_t page_size, page_count, root;
};

static rc_lmdb_reader *opened[OPEN_FILES];
static size_t next_evicted;

static bool damaged(const rc_lmdb_reader *pages, const char *how, rc_error *error)
{
    return RC_FAIL(error, "'%s' is damaged: %s. Copy it again", pages->name, how);
}

static bool unreadable(const rc_lmdb_reader *pages, rc_error *error)
{
    return RC_FAIL(error, "cannot read '%s': %s", pages->name, strerror(errno));
}

static void close_file(rc_lmdb_reader *pages)
{
    for (size_t i = 0; i < OPEN_FILES; i++)
        opened[i] = opened[i] == pages ? NULL : opened[i];
    if (pages->file >= 0)
        close(pages->file);
    pages->file = -1;
}

static bool open_file(rc_lmdb_reader *pages, rc_error *error)
{
    if (pages->file >= 0)
        return true;
    size_t slot = 0;
    while (slot < OPEN_FILES && opened[slot])
        slot++;
    if (slot == OPEN_FILES)
        close_file(opened[slot = next_evicted++ % OPEN_FILES]);
    if ((pages->file = open(pages->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return unreadable(pages, error);
    opened[slot] = pages;
    return true;
}

static bool read_at(rc_lmdb_reader *pages, uint64_t offset, void *out, size_t size, rc_error *error)
{
    if (!open_file(pages, error))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(pages->file, (char *)out + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return damaged(pages, "it is truncated", error);
        if (got < 0 && errno != EINTR)
            return unreadable(pages, error);
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool read_meta(rc_lmdb_reader *pages, uint64_t offset, meta_page *meta, rc_error *error)
{
    if (!read_at(pages, offset, meta, sizeof *meta, error))
        return false;
    uint32_t size = meta->free_pages.page_size;
    return (meta->magic == MAGIC && meta->version == DATA_VERSION && size >= SMALLEST_PAGE &&
            size <= LARGEST_PAGE && (!offset || offset == size) &&
            meta->last_page < INT64_MAX / LARGEST_PAGE) ||
           damaged(pages, "it does not start as a run's database does", error);
}

static bool start(rc_lmdb_reader *pages, rc_error *error)
{
    struct stat file;
    meta_page metas[2];
    if (!pages->path || stat(pages->path, &file) != 0)
        return unreadable(pages, error);
    if (!S_ISREG(file.st_mode) || !file.st_size)
        return damaged(pages, S_ISREG(file.st_mode) ? "it is empty" : "it is not a file", error);
    if (!read_meta(pages, 0, &metas[0], error) ||
        !read_meta(pages, metas[0].free_pages.page_size, &metas[1], error))
        return false;
    const meta_page *latest = &metas[metas[1].transaction > metas[0].transaction];
    pages->page_size = latest->free_pages.page_size;
    pages->page_count = latest->last_page + 1;
    pages->root = latest->values.root;
    return rc_lmdb_reader_size(pages) <= (uint64_t)file.st_size ||
           RC_FAIL(error,
                   "'%s' is damaged: it is truncated, with %jd of its %" PRIu64 " bytes. Copy it again",
                   pages->name, (intmax_t)file.st_size, rc_lmdb_reader_size(pages));
}

rc_lmdb_reader *rc_lmdb_reader_open(const char *path, rc_error *error)
{
    rc_lmdb_reader *pages = rc_memory_new(1, sizeof *pages);
    *pages = (rc_lmdb_reader){.name = rc_string_copy(path), .file = -1};
    pages->path = realpath(path, NULL);
    if (start(pages, error))
        return pages;
    rc_lmdb_reader_close(pages);
    return NULL;
}

void rc_lmdb_reader_close(rc_lmdb_reader *pages)
{
    if (!pages)
        return;
    close_file(pages);
    free(pages->name);
    free(pages->path);
    free(pages);
}

uint64_t rc_lmdb_reader_size(const rc_lmdb_reader *pages)
{
    return pages->page_count * pages->page_size;
}

/* Its key is NULL if it leaves the page. */
static node node_at(rc_cursor page, size_t index)
{
    uint16_t offset, words[4];
    memcpy(&offset, page.at + sizeof(page_header) + index * sizeof offset, sizeof offset);
    rc_cursor_take(&page, offset);
    rc_cursor_read(&page, words, sizeof words);
    node found = {.value_size = words[0] | (uint32_t)words[1] << 16, .flags = words[2], .key_size = words[3]};
    found.child = found.value_size | (uint64_t)found.flags << 32;
    found.key = rc_cursor_take(&page, found.key_size);
    found.key = page.failed ? NULL : found.key;
    found.rest = page;
    return found;
}

static int compare(const node *stored, const void *key, size_t size)
{
    int order = memcmp(stored->key, key, stored->key_size < size ? stored->key_size : size);
    return order ? order : RC_ORDER(stored->key_size, size);
}

/* Finds the last node whose key is not above `key`, or else the first. False if the page is malformed. */
static bool search(rc_cursor page, const void *key, size_t key_size, node *found, bool *is_leaf)
{
    page_header header;
    memcpy(&header, page.at, sizeof header);
    *is_leaf = header.flags & LEAF;
    if (*is_leaf == (header.flags & BRANCH) || header.free_from < sizeof header + sizeof(uint16_t) ||
        header.free_from > page.left)
        return false;
    size_t low = 0, high = (header.free_from - sizeof header) / sizeof(uint16_t);
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (!(*found = node_at(page, middle)).key)
            return false;
        *(compare(found, key, key_size) <= 0 ? &low : &high) = middle;
    }
    return (*found = node_at(page, low)).key;
}

static bool read_value(rc_lmdb_reader *pages, node leaf, rc_bytes *value, rc_error *error)
{
    bool overflows = leaf.flags & OVERFLOWS;
    uint64_t first = overflows ? rc_cursor_word(&leaf.rest) : 0;
    uint64_t room = !overflows ? leaf.rest.left
                    : first < pages->page_count
                        ? (pages->page_count - first) * pages->page_size - sizeof(page_header)
                        : 0;
    /* What does not compress grows a little. */
    if (leaf.rest.failed || !leaf.value_size || leaf.value_size > room ||
        leaf.value_size > RC_LIMIT_VALUE.most + RC_LIMIT_VALUE.most / 128)
        return damaged(pages, "a block has an impossible size", error);
    value->size = 0;
    if (!rc_bytes_reserve(value, leaf.value_size))
        rc_memory_exhausted();
    value->size = leaf.value_size;
    if (overflows)
        return read_at(pages, first * pages->page_size + sizeof(page_header), value->data, value->size,
                       error);
    memcpy(value->data, leaf.rest.at, value->size);
    return true;
}

rc_lookup rc_lmdb_reader_find(rc_lmdb_reader *pages, const void *key, size_t key_size, rc_bytes *value,
                              rc_error *error)
{
    uint8_t page[LARGEST_PAGE];
    node found = {.child = pages->root};
    bool is_leaf = false;
    for (int depth = 0; !is_leaf && pages->root != NO_PAGE; depth++) {
        bool exists = depth < DEEPEST && found.child < pages->page_count;
        if (exists && !read_at(pages, found.child * pages->page_size, page, pages->page_size, error))
            return RC_UNREADABLE;
        if (!exists || !search((rc_cursor){page, pages->page_size, false}, key, key_size, &found, &is_leaf)) {
            damaged(pages, "one of its pages is malformed", error);
            return RC_UNREADABLE;
        }
    }
    if (is_leaf && compare(&found, key, key_size) == 0)
        return read_value(pages, found, value, error) ? RC_FOUND : RC_UNREADABLE;
    damaged(pages, "a block is missing", error);
    return RC_NOT_FOUND;
}
