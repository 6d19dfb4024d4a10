/* Guests on several threads and their collector, in one process, for ThreadSanitizer.
 *
 *   rings RUN [race]
 *
 * It prints "started", and then how many kernels RUN must hold. The sanitizer knows memory by its address, so
 * both ends are given the same mapping of the ring. With "race" it only plants a write to the ring,
 * which shows that the sanitizer sees both. The operators in flight are not read while threads run: that
 * read races by design, and a torn name is harmless. */
#include "record/collect/rings.h"
#include "record/collect/folder_lock.h"
#include "record/collect/ring_folder.h"
#include "record/guest/device.h"
#include "record/guest/device_digests.h"
#include "record/guest/scope.h"
#include "trace/ring.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    THREADS = 4,
    KERNELS = 4000, /* on each thread */
    CODE_BYTES = 3 * RC_RING_BYTES / 2
};

static rc_ring_folder *folder;
static pthread_mutex_t file_system = PTHREAD_MUTEX_INITIALIZER; /* for the order that the kernel gives */
static rc_ring *_Atomic shared;
static ino_t shared_file;
static atomic_int finished;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset);
int __real_munmap(void *address, size_t size);
int __real_rename(const char *from, const char *to);

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    struct stat status;
    if (!(flags & MAP_SHARED) || fstat(file, &status) != 0)
        return __real_mmap(address, size, protection, flags, file, offset);
    pthread_mutex_lock(&file_system);
    void *mapped = shared && status.st_ino == shared_file
                       ? shared
                       : __real_mmap(address, size, protection, flags, file, offset);
    if (!shared) {
        shared_file = status.st_ino;
        shared = mapped;
    }
    pthread_mutex_unlock(&file_system);
    return mapped;
}

int __wrap_munmap(void *address, size_t size)
{
    return address == shared ? 0 : __real_munmap(address, size);
}

int __wrap_rename(const char *from, const char *to)
{
    pthread_mutex_lock(&file_system);
    int result = __real_rename(from, to);
    pthread_mutex_unlock(&file_system);
    return result;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

_Noreturn static void fail(const rc_error *error)
{
    fprintf(stderr, "%s\n", error->message);
    exit(1);
}

/* Before the guest's own constructor looks for it. */
__attribute__((constructor(101))) static void make_folder(void)
{
    rc_error error;
    puts("started");
    fflush(stdout);
    if (!(folder = rc_ring_folder_make(&error)))
        fail(&error);
    setenv(RC_RING_FOLDER_VARIABLE, rc_ring_folder_path(folder), 1);
}

/* Sites, places and buffers are partly new and partly known, and one record is longer than the ring. */
static void *be_guest(void *context)
{
    int number = *(const int *)context;
    float values[8] = {0};
    char *code = rc_memory_new(CODE_BYTES, 1);
    code[0] = (char)number;
    for (int i = 0; i < KERNELS; i++) {
        rc_line line = {
            .number = 1 + (uint32_t)i % 64, .file = "guest.c", .function = "work", .text = "work"};
        rc_tensor operand = {
            .name = "values", .data = values, .dtype = RC_FLOAT32, .rank = 1, .sizes = &(int64_t){1 + i % 8}};
        rc_allocation_add(values, sizeof values, RC_HOST);
        (i % 3 ? rc_scope_begin_lasting : rc_scope_begin)(
            &(rc_operator){.name = "work",
                           .place = rc_place_intern(&(rc_place){.lines = &line, .line_count = 1}),
                           .code = i == KERNELS / 2 ? rc_code_add(code, CODE_BYTES) : 0,
                           .reads = &operand,
                           .read_count = 1});
        values[0] += (float)number;
        rc_scope_end(&(rc_result){.writes = &operand, .write_count = 1});
        if (i % 100 == 0) {
            rc_step_mark("descent", (uint64_t)number, &operand, 1, NULL);
            rc_fact_set("progress", i % 200 ? "odd" : "even");
        }
        rc_allocation_remove(values);
    }
    free(code);
    finished++;
    return NULL;
}

static void *write_unasked(void *written)
{
    volatile uint8_t *first = shared->data;
    *first = *first;
    atomic_store_explicit((atomic_bool *)written, true, memory_order_relaxed); /* which orders nothing */
    return NULL;
}

_Noreturn static void plant_race(rc_rings *rings)
{
    pthread_t thread;
    static atomic_bool written;
    rc_unseen_add("a first record");
    pthread_create(&thread, NULL, write_unasked, &written);
    while (!atomic_load_explicit(&written, memory_order_relaxed))
        usleep(1000);
    rc_rings_drain(rings);
    pthread_join(thread, NULL);
    rc_ring_folder_remove(folder);
    exit(0);
}

static void describe(rc_part *part, void *context)
{
    (void)context;
    part->level = rc_string_copy("kernel");
}

int main(int argc, char **argv)
{
    rc_error error;
    rc_collect_options options = {.run = argc > 1 ? argv[1] : "", .part = "0"};
    rc_writer *writer = rc_folder_lock_and_create(&options, describe, NULL, &error);
    if (!writer)
        fail(&error);
    rc_rings *rings = rc_rings_open(writer, rc_ring_folder_path(folder), NULL);
    if (argc > 2 && strcmp(argv[2], "race") == 0)
        plant_race(rings);
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, be_guest, &numbers[i]);
    }
    while (finished < THREADS)
        if (rc_rings_drain(rings) == 0)
            usleep(200);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    rc_process_end();
    rc_rings_drain(rings);
    rc_rings_close(rings);
    rc_ring_folder_remove(folder);
    rc_writer_part(writer)->finished = true;
    if (!rc_writer_commit(writer, &error))
        fail(&error);
    rc_writer_close(writer);
    printf("%d\n", THREADS * KERNELS);
    return 0;
}
