#include "record/collect/rings.h"

#include "base/table.h"
#include "record/collect/intake.h"
#include "trace/ring.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define FOLDER_PREFIX "reprocheck-rings-"

enum {
    ROOMY_BYTES = 32 * RC_RING_BYTES,
    STALE_SECONDS = 10
};

typedef struct guest {
    rc_ring *ring;
    uint64_t capacity, id, parent; /* copied, since the guest could overwrite its own */
    int file;
    rc_intake *intake;
} guest;

struct rc_rings {
    rc_writer *writer;
    rc_sites *sites;
    char *folder;
    int lock;
    RC_ARRAY(guest) guests; /* oldest first, so that a parent is drained before its children */
    rc_map exited;          /* the stored process of each pid that ended without saying so, plus 1 */
    pid_t vouched;
};

static int is_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void remove_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (is_file(entry))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

/* A collector that was killed leaves its folder behind. */
static void remove_stale_folders(const char *base)
{
    DIR *folder = opendir(base);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (strncmp(entry->d_name, FOLDER_PREFIX, strlen(FOLDER_PREFIX)) != 0 ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISDIR(status.st_mode) || status.st_uid != getuid() ||
            time(NULL) - status.st_mtime < STALE_SECONDS)
            continue;
        char *path = rc_string_format("%s/%s", base, entry->d_name);
        char *lock_path = rc_string_format("%s/" RC_RING_COLLECTOR_FILE, path);
        int lock = open(lock_path, O_RDONLY | O_CLOEXEC);
        if (lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) == 0)
            remove_folder(path);
        if (lock >= 0)
            close(lock);
        free(lock_path);
        free(path);
    }
    closedir(folder);
}

static bool make_folder(rc_rings *rings, const char *base, uint64_t room)
{
    struct statvfs disk;
    if (!base || base[0] != '/' || statvfs(base, &disk) != 0 ||
        (uint64_t)disk.f_bavail * disk.f_frsize < room)
        return false;
    remove_stale_folders(base);
    char *path = rc_string_format("%s/" FOLDER_PREFIX "XXXXXX", base);
    if (mkdtemp(path)) {
        char *lock_path = rc_string_format("%s/" RC_RING_COLLECTOR_FILE, path);
        rings->lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        free(lock_path);
        if (rings->lock >= 0 && flock(rings->lock, LOCK_EX) == 0) {
            rings->folder = path;
            return true;
        }
        if (rings->lock >= 0)
            close(rings->lock);
        remove_folder(path);
    }
    free(path);
    return false;
}

rc_rings *rc_rings_open(rc_writer *writer, rc_error *error)
{
    /* Data loaders need shared memory too, so a small mount is left to them. */
    const char *bases[] = {"/dev/shm", getenv("TMPDIR"), "/tmp"};
    rc_rings *rings = rc_memory_new(1, sizeof *rings);
    for (size_t i = 0; i < 2 * RC_COUNT(bases) && !rings->folder; i++)
        make_folder(rings, bases[i % RC_COUNT(bases)],
                    i < RC_COUNT(bases) ? ROOMY_BYTES : 2 * RC_RING_SMALLEST);
    if (!rings->folder) {
        rc_error_set(error, "cannot make a folder in /dev/shm, $TMPDIR or /tmp. Set TMPDIR to a local disk");
        free(rings);
        return NULL;
    }
    rings->writer = writer;
    rings->sites = rc_sites_new(writer);
    return rings;
}

const char *rc_rings_folder(const rc_rings *rings)
{
    return rings->folder;
}

size_t rc_rings_count(const rc_rings *rings)
{
    return rings->guests.count;
}

static rc_process *manifest(const rc_rings *rings, const guest *of)
{
    return rc_writer_process(rings->writer, rc_flow_process(rc_intake_flow(of->intake)));
}

static bool attach(rc_rings *rings, const char *path)
{
    guest added = {.file = open(path, O_RDWR | O_CLOEXEC)};
    struct stat status;
    if (added.file < 0)
        return false;
    bool sized = fstat(added.file, &status) == 0 && (size_t)status.st_size > sizeof(rc_ring);
    added.ring = sized ? mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, added.file, 0)
                       : MAP_FAILED;
    if (added.ring == MAP_FAILED) {
        close(added.file);
        return false;
    }
    added.capacity = (uint64_t)status.st_size - sizeof(rc_ring);
    added.id = added.ring->id;
    added.parent = added.ring->parent;
    added.intake = rc_intake_new(rings->writer, rings->sites);
    manifest(rings, &added)->forked = added.parent != 0;
    manifest(rings, &added)->broken = added.ring->magic != RC_RING_MAGIC;
    for (size_t i = 0; i < rings->guests.count; i++)
        if (rings->guests.items[i].id == added.parent)
            rc_flow_inherit(rc_intake_flow(added.intake), rc_intake_flow(rings->guests.items[i].intake),
                            added.ring->inherited);
    RC_PUSH(&rings->guests, added);
    return true;
}

static void find_new_guests(rc_rings *rings)
{
    struct dirent **entries;
    int count = scandir(rings->folder, &entries, is_file, alphasort);
    for (int i = 0; i < count; i++) {
        const char *suffix = strrchr(entries[i]->d_name, '.');
        char *path = rc_string_format("%s/%s", rings->folder, entries[i]->d_name);
        bool lost = suffix && strcmp(suffix, RC_RING_LOST_SUFFIX) == 0;
        /* A ring that cannot be opened now, for want of descriptors, is tried again. */
        if (lost || (suffix && strcmp(suffix, RC_RING_SUFFIX) == 0 && attach(rings, path)))
            unlink(path);
        rc_writer_part(rings->writer)->lost_processes += lost;
        free(path);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static double drain(rc_rings *rings, guest *from)
{
    rc_ring *ring = from->ring;
    uint64_t tail = ring->tail, size = atomic_load_explicit(&ring->head, memory_order_acquire) - tail;
    if (!size || ring->closed)
        return 0;
    uint64_t at = tail % from->capacity, first = size < from->capacity - at ? size : from->capacity - at;
    if (size > from->capacity || manifest(rings, from)->broken ||
        !rc_intake_feed(from->intake, ring->data + at, first) ||
        !rc_intake_feed(from->intake, ring->data, size - first)) {
        manifest(rings, from)->broken = true;
        ring->closed = 1;
    }
    atomic_store_explicit(&ring->tail, tail + size, memory_order_release);
    return (double)size / (double)from->capacity;
}

static void note_flights(rc_rings *rings, const guest *of)
{
    rc_process *process = manifest(rings, of);
    rc_flow_note_last_kernel(rc_intake_flow(of->intake));
    rc_strings_clear(&process->in_flight);
    for (size_t i = 0; i < RC_RING_FLIGHTS; i++) {
        const rc_flight copy = of->ring->flights[i], *flight = &copy; /* the guest may be writing it */
        if (flight->kernel[0])
            RC_PUSH(&process->in_flight, rc_string_format("%.*s%s%.*s", (int)sizeof flight->kernel,
                                                          flight->kernel, flight->place[0] ? " at " : "",
                                                          (int)sizeof flight->place, flight->place));
    }
}

void rc_rings_note_flights(rc_rings *rings)
{
    for (size_t i = 0; i < rings->guests.count; i++) {
        note_flights(rings, &rings->guests.items[i]);
        rc_intake_note_waiting(rings->guests.items[i].intake);
    }
}

static void detach(rc_rings *rings, size_t index)
{
    guest *gone = &rings->guests.items[index];
    rc_process *process = manifest(rings, gone);
    gone->ring->closed = 1;
    process->broken |= gone->ring->broken != 0;
    note_flights(rings, gone);
    for (size_t i = 0; i < rings->guests.count; i++)
        if (rings->guests.items[i].parent == gone->id)
            rc_flow_inherit(rc_intake_flow(rings->guests.items[i].intake), NULL, 0);
    uint32_t stored = rc_flow_process(rc_intake_flow(gone->intake));
    pid_t pid = (pid_t)gone->ring->pid;
    rc_intake_end(gone->intake, pid == rings->vouched);
    if (!process->ended)
        *rc_map_at(&rings->exited, (uint64_t)pid) = stored + 1;
    munmap(gone->ring, sizeof(rc_ring) + gone->capacity);
    close(gone->file);
    memmove(gone, gone + 1, (--rings->guests.count - index) * sizeof *gone);
}

double rc_rings_drain(rc_rings *rings)
{
    double fullest = 0;
    find_new_guests(rings);
    for (size_t i = 0; i < rings->guests.count;) {
        /* Asked first: whatever a dead guest wrote is in its ring by then. */
        bool dead = flock(rings->guests.items[i].file, LOCK_SH | LOCK_NB) == 0;
        double fill = drain(rings, &rings->guests.items[i]);
        fullest = fill > fullest ? fill : fullest;
        if (dead)
            detach(rings, i);
        else
            i++;
    }
    return fullest;
}

void rc_rings_vouch(rc_rings *rings, pid_t pid)
{
    uint64_t stored = rc_map_get(&rings->exited, (uint64_t)pid);
    if (stored)
        rc_writer_process(rings->writer, (uint32_t)stored - 1)->ended = true;
    rings->vouched = pid;
}

void rc_rings_close(rc_rings *rings)
{
    if (!rings)
        return;
    while (rings->guests.count)
        detach(rings, rings->guests.count - 1);
    close(rings->lock);
    remove_folder(rings->folder);
    rc_sites_free(rings->sites);
    rc_map_clear(&rings->exited);
    free(rings->guests.items);
    free(rings->folder);
    free(rings);
}
