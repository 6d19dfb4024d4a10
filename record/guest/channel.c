#include "record/guest/channel.h"

#include "trace/bytes.h"
#include "trace/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    SENT_LIMIT = 1 << 18, /* programs with ever new shapes have ever new sites */
    CACHE_LINE = 64,
    PREFETCHED = 512,          /* bytes ahead of the head, where the next records will go */
    WAIT_NANOSECONDS = 200000, /* for room in a full ring; short, since the program stands still */
    WAITS_BETWEEN_CHECKS = 50  /* that the collector lives, without which the ring never gets room */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool active;
static char folder[PATH_MAX - 64]; /* leaves room for the name of a ring */
static rc_ring *_Atomic ring;
static uint64_t parent, inherited, generation;
static _Atomic uint64_t buffers;
static rc_map sent;
static rc_bytes facts; /* key and value strings, kept to be sent again after a fork */

/* How often this thread has asked for the lock: twice if a signal handler has interrupted the recorder. */
static _Thread_local volatile unsigned entries;

/* Such a handler may call exit(), and must not wait for its own thread. Its records have nowhere to go. */
bool rc_channel_active(void)
{
    if (!atomic_load_explicit(&active, memory_order_relaxed))
        return false;
    if (!entries)
        return true;
    rc_ring *current = ring;
    if (current)
        current->broken = 1;
    return false;
}

void rc_channel_lock(void)
{
    if (entries++ == 0)
        pthread_mutex_lock(&lock);
}

void rc_channel_unlock(void)
{
    if (entries == 1)
        pthread_mutex_unlock(&lock);
    entries--;
}

static void enter_child(void)
{
    if (ring) {
        parent = ring->id;
        inherited = buffers;
        munmap(ring, sizeof *ring + ring->capacity);
        ring = NULL;
    }
    generation++;
    rc_map_clear(&sent);
    rc_channel_unlock();
}

uint64_t rc_channel_generation(void)
{
    return generation;
}

__attribute__((constructor)) void rc_channel_connect(void)
{
    static bool watches_forks;
    const char *path = getenv(RC_RING_FOLDER_VARIABLE);
    if (!path || !*path || strlen(path) >= sizeof folder)
        return;
    memcpy(folder, path, strlen(path) + 1);
    watches_forks = watches_forks || pthread_atfork(rc_channel_lock, rc_channel_unlock, enter_child) == 0;
    active = watches_forks;
}

/* What the machine is, and that the recorder cannot see it, is said only once. */
static void forget_facts_of_recording(void)
{
    rc_bytes kept = {0};
    for (rc_cursor in = {.at = facts.data, .left = facts.size}; in.left;) {
        const char *key = rc_cursor_string(&in), *value = rc_cursor_string(&in);
        if (strncmp(key, "process.", strlen("process.")) != 0 || strcmp(key, "process.refusal") == 0) {
            rc_bytes_put_string(&kept, key);
            rc_bytes_put_string(&kept, value);
        }
    }
    rc_bytes_clear(&facts);
    facts = kept;
}

/* Another thread may be about to fill its slot in the ring, so blank memory takes the place of that. */
void rc_channel_disconnect(void)
{
    active = false;
    if (ring)
        (void)mmap(ring, sizeof *ring + ring->capacity, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    ring = NULL;
    parent = inherited = 0;
    generation++;
    rc_map_clear(&sent);
    forget_facts_of_recording();
}

bool rc_channel_has_collector(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" RC_RING_COLLECTOR_FILE, folder);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == EMFILE || errno == ENFILE;
    bool held = flock(file, LOCK_SH | LOCK_NB) != 0;
    close(file);
    return held;
}

/* Reserves the pages now: touching one that the file system cannot back would raise SIGBUS. */
static uint64_t reserve(int file)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    for (uint64_t capacity = RC_RING_BYTES; capacity >= RC_RING_SMALLEST; capacity /= 4) {
        uint64_t size = sizeof(rc_ring) + capacity;
        if (size <= limit.rlim_cur && posix_fallocate(file, 0, (off_t)size) == 0)
            return capacity;
    }
    return 0;
}

/* The mapping keeps the file's lock, so no descriptor stays open in the user's process. */
static rc_ring *map_ring(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    uint64_t capacity = flock(file, LOCK_EX) == 0 ? reserve(file) : 0;
    rc_ring *mapped = capacity
                          ? mmap(NULL, sizeof *mapped + capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                          : MAP_FAILED;
    if (mapped == MAP_FAILED && ftruncate(file, 0) != 0)
        unlink(path);
    close(file);
    if (mapped == MAP_FAILED)
        return NULL;
    mapped->magic = RC_RING_MAGIC;
    mapped->capacity = capacity;
    return mapped;
}

/* A thread that was cancelled in here would keep the lock. */
static void wait_for_room(rc_ring *out, unsigned waits)
{
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    if (out->closed || (waits % WAITS_BETWEEN_CHECKS == 0 && !rc_channel_has_collector())) {
        out->broken = 1;
        active = false;
    } else {
        nanosleep(&(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, NULL);
    }
    pthread_setcancelstate(cancellable, NULL);
}

static void append(const void *data, size_t size)
{
    rc_ring *out = ring;
    uint64_t head = atomic_load_explicit(&out->head, memory_order_relaxed);
    for (unsigned waits = 0; size && active;) {
        uint64_t room = out->capacity - (head - atomic_load_explicit(&out->tail, memory_order_acquire));
        uint64_t at = head & (out->capacity - 1), taken = out->capacity - at;
        taken = taken < room ? taken : room;
        taken = taken < size ? taken : size;
        if (taken) {
            memcpy(out->data + at, data, taken);
            data = (const uint8_t *)data + taken;
            size -= taken;
            head += taken;
            atomic_store_explicit(&out->head, head, memory_order_release);
        } else {
            wait_for_room(out, ++waits);
        }
    }
}

static void append_record(rc_record_type type, const void *first, size_t first_size, const void *second,
                          size_t second_size)
{
    rc_record_header header = {type, (uint32_t)(first_size + second_size)};
    rc_ring *out = ring;
    uint64_t head = atomic_load_explicit(&out->head, memory_order_relaxed),
             size = sizeof header + header.size;
    uint64_t at = head & (out->capacity - 1);
    if (at + size > out->capacity ||
        head + size - atomic_load_explicit(&out->tail, memory_order_acquire) > out->capacity) {
        append(&header, sizeof header);
        append(first, first_size);
        append(second, second_size);
        return;
    }
    memcpy(out->data + at, &header, sizeof header);
    if (first_size)
        memcpy(out->data + at + sizeof header, first, first_size);
    if (second_size)
        memcpy(out->data + at + sizeof header + first_size, second, second_size);
    atomic_store_explicit(&out->head, head + size, memory_order_release);
    /* The collector's processor had these lines last, and unlocking waits until they are written. */
    for (uint64_t line = 0; line < size && line < PREFETCHED; line += CACHE_LINE)
        __builtin_prefetch(out->data + ((at + PREFETCHED + line) & (out->capacity - 1)), 1);
}

static rc_ring *make_ring(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t born = (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
    /* The collector takes new rings in the order of their names, which is that of their births. */
    char draft[PATH_MAX], path[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s/%020" PRIu64 "-%d", folder, born, getpid());
    rc_ring *made = rc_channel_has_collector() ? map_ring(draft) : NULL;
    if (made) {
        made->id = rc_hash_mix(born, (uint64_t)getpid()) | 1;
        made->parent = parent;
        made->inherited = inherited;
        made->pid = getpid();
    }
    snprintf(path, sizeof path, "%s%s", draft, made ? RC_RING_SUFFIX : RC_RING_LOST_SUFFIX);
    if (rename(draft, path) == 0)
        return made;
    if (made)
        munmap(made, sizeof *made + made->capacity);
    snprintf(path, sizeof path, "%s" RC_RING_LOST_SUFFIX, draft);
    snprintf(draft, sizeof draft, "%s/" RC_RING_SPARE_FILE, folder);
    rename(draft, path); /* fails if the collector has gone, or already knows of a loss */
    return NULL;
}

static bool open_ring(void)
{
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    ring = make_ring();
    pthread_setcancelstate(cancellable, NULL);
    if (!ring) {
        active = false;
        return false;
    }
    for (rc_cursor in = {.at = facts.data, .left = facts.size}; in.left;) {
        const char *key = rc_cursor_string(&in), *value = rc_cursor_string(&in);
        append_record(RC_RECORD_FACT, key, strlen(key) + 1, value, strlen(value) + 1);
    }
    return true;
}

void rc_channel_write(rc_record_type type, const void *first, size_t first_size, const void *second,
                      size_t second_size)
{
    if (first_size + second_size > RC_RING_RECORD_LIMIT)
        rc_channel_break();
    if (active && (ring || open_ring()))
        append_record(type, first, first_size, second, second_size);
}

bool rc_channel_first_use(uint64_t key)
{
    if (rc_map_find(&sent, key))
        return false;
    if (sent.count >= SENT_LIMIT)
        rc_map_clear(&sent);
    rc_map_insert(&sent, key);
    return true;
}

void rc_channel_open(void)
{
    if (active && !ring)
        open_ring();
}

void rc_channel_break(void)
{
    if (active && (ring || open_ring()))
        ring->broken = 1;
    active = false;
}

rc_in_flight *rc_channel_in_flight(uint32_t thread)
{
    rc_ring *current = ring;
    return current ? &current->in_flight[thread % RC_RING_IN_FLIGHT] : NULL;
}

uint64_t rc_buffer_new(void)
{
    return ++buffers;
}

/* Drops the key's earlier value. False if that is the same value. */
static bool forget_fact(const char *key, const char *value)
{
    for (rc_cursor in = {.at = facts.data, .left = facts.size}; in.left;) {
        size_t at = facts.size - in.left;
        const char *old_key = rc_cursor_string(&in), *old_value = rc_cursor_string(&in);
        if (strcmp(old_key, key) != 0)
            continue;
        if (strcmp(old_value, value) == 0)
            return false;
        memmove(facts.data + at, in.at, in.left);
        facts.size = at + in.left;
        break;
    }
    return true;
}

void rc_fact_set(const char *key, const char *value)
{
    if (!rc_channel_active() || !key || !value)
        return;
    int saved = errno;
    size_t key_size = strlen(key) + 1, value_size = strlen(value) + 1;
    rc_channel_lock();
    if (forget_fact(key, value) && rc_bytes_reserve(&facts, key_size + value_size)) {
        rc_bytes_put(&facts, key, key_size);
        rc_bytes_put(&facts, value, value_size);
        if (ring)
            rc_channel_write(RC_RECORD_FACT, key, key_size, value, value_size);
    }
    rc_channel_unlock();
    errno = saved;
}
