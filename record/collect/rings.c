#include "record/collect/rings.h"

#include "base/files.h"
#include "base/table.h"
#include "record/collect/intake.h"
#include "trace/ring.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OWN_DESCRIPTORS = 4 /* kept free of rings, for listing the folder and reading source files */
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
    const char *folder;
    rc_file_log *files;
    RC_ARRAY(guest) guests; /* oldest first, so that a parent is drained before its children */
    rc_map exited;          /* the stored process of each pid that ended without saying so, plus 1 */
    pid_t vouched;
};

rc_rings *rc_rings_open(rc_writer *writer, const char *folder, rc_file_log *files)
{
    rc_rings *rings = rc_memory_new(1, sizeof *rings);
    rings->writer = writer;
    rings->sites = rc_sites_new(writer);
    rings->folder = folder;
    rings->files = files;
    return rings;
}

size_t rc_rings_count(const rc_rings *rings)
{
    return rings->guests.count;
}

static rc_process *manifest(const rc_rings *rings, const guest *of)
{
    return rc_writer_process(rings->writer, rc_flow_process(rc_intake_flow(of->intake)));
}

static rc_ring *map_ring(int file, uint64_t *capacity)
{
    struct stat status;
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    if ((rlim_t)file + OWN_DESCRIPTORS >= limit.rlim_cur || fstat(file, &status) != 0 ||
        (size_t)status.st_size <= sizeof(rc_ring))
        return NULL;
    *capacity = (uint64_t)status.st_size - sizeof(rc_ring);
    rc_ring *ring = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return ring == MAP_FAILED ? NULL : ring;
}

/* A ring that cannot be read is closed, or its guest would wait for ever once it is full. False if not even
 * that can be done now. */
static bool attach(rc_rings *rings, const char *path)
{
    guest added = {.file = open(path, O_RDWR | O_CLOEXEC)};
    if (added.file < 0)
        return false;
    if (!(added.ring = map_ring(added.file, &added.capacity))) {
        bool told = pwrite(added.file, &(uint32_t){1}, sizeof(uint32_t), offsetof(rc_ring, closed)) > 0;
        rc_writer_part(rings->writer)->lost_processes += told;
        close(added.file);
        return told;
    }
    added.id = added.ring->id;
    added.parent = added.ring->parent;
    added.intake = rc_intake_new(rings->writer, rings->sites);
    rc_flow_log_files(rc_intake_flow(added.intake), rings->files);
    manifest(rings, &added)->forked = added.parent != 0;
    manifest(rings, &added)->broken = added.ring->magic != RC_RING_MAGIC;
    for (size_t i = 0; i < rings->guests.count; i++)
        if (rings->guests.items[i].id == added.parent)
            rc_flow_inherit(rc_intake_flow(added.intake), rc_intake_flow(rings->guests.items[i].intake),
                            added.ring->inherited);
    RC_PUSH(&rings->guests, added);
    return true;
}

static void note_nested(rc_rings *rings)
{
    uint32_t unseen = rc_writer_add_process(rings->writer);
    rc_facts_set(&rc_writer_process(rings->writer, unseen)->facts, RC_FACT_REFUSAL,
                 "the command made a recording of its own, and the kernels went there instead");
    rc_writer_end_process(rings->writer, unseen);
}

static bool has_suffix(const char *name, const char *suffix)
{
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, suffix) == 0;
}

/* Returns how many rings have to be tried again. */
static size_t find_new_guests(rc_rings *rings)
{
    rc_strings names = {0};
    size_t left = 0;
    rc_tree_list(rings->folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *path = rc_string_format("%s/%s", rings->folder, name);
        if (has_suffix(name, RC_RING_SUFFIX))
            left += !attach(rings, path) || unlink(path) != 0;
        else if (has_suffix(name, RC_RING_LOST_SUFFIX) && unlink(path) == 0)
            rc_writer_part(rings->writer)->lost_processes++;
        else if (strcmp(name, RC_RING_NESTED_FILE) == 0 && unlink(path) == 0)
            note_nested(rings);
        free(path);
    }
    rc_strings_clear(&names);
    return left;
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

static void note_in_flight(rc_rings *rings, const guest *of)
{
    rc_process *process = manifest(rings, of);
    rc_flow_note_last_kernel(rc_intake_flow(of->intake));
    rc_strings_clear(&process->in_flight);
    for (size_t i = 0; i < RC_RING_IN_FLIGHT; i++) {
        const rc_in_flight copy = of->ring->in_flight[i], *kernel = &copy; /* the guest may be writing it */
        if (kernel->kernel[0])
            RC_PUSH(&process->in_flight, rc_string_format("%.*s%s%.*s", (int)sizeof kernel->kernel,
                                                          kernel->kernel, kernel->place[0] ? " at " : "",
                                                          (int)sizeof kernel->place, kernel->place));
    }
}

void rc_rings_note_in_flight(rc_rings *rings)
{
    for (size_t i = 0; i < rings->guests.count; i++) {
        note_in_flight(rings, &rings->guests.items[i]);
        rc_intake_note_waiting(rings->guests.items[i].intake);
    }
}

static void detach(rc_rings *rings, size_t index)
{
    guest *gone = &rings->guests.items[index];
    rc_process *process = manifest(rings, gone);
    gone->ring->closed = 1;
    process->broken |= gone->ring->broken != 0;
    note_in_flight(rings, gone);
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
    size_t unread = find_new_guests(rings);
    while (rings->guests.count)
        detach(rings, rings->guests.count - 1);
    /* Since a script or systemd emptied /dev/shm, no process could attach, or say so. */
    bool is_intact = rc_file_size(rc_path_format("%s/" RC_RING_COLLECTOR_FILE, rings->folder).text) >= 0;
    rc_writer_part(rings->writer)->lost_processes += unread + !is_intact;
    rc_sites_free(rings->sites);
    rc_map_clear(&rings->exited);
    free(rings->guests.items);
    free(rings);
}
