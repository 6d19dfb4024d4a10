#include "record/guest/contention.h"

#include "base/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NANOSECONDS_PER_THREAD = 2000000, /* between readings, which take some microseconds a thread */
    PROBE_ROUNDS = 8192,              /* long enough to time, and short beside a step */
    PROBE_TRIES = 2                   /* one may be interrupted */
};

static struct {
    uint64_t due, running, queueing, probe;
} last;

static void add_thread(int folder, const char *name)
{
    char path[sizeof((struct dirent *)0)->d_name + sizeof "/schedstat"], text[96], *rest;
    snprintf(path, sizeof path, "%s/schedstat", name);
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size > 0 ? size : 0] = 0;
    last.running += strtoull(text, &rest, 10);
    last.queueing += strtoull(rest, NULL, 10);
}

/* Independent operations that fill the core, so that they lose as much as any code when it is shared. */
static void fill_core(void)
{
    uint64_t a = 0, b = 1, c = 2, d = 3, e = 4, f = 5;
    for (uint64_t i = 0; i < PROBE_ROUNDS; i++) {
        a += i, b ^= i, c -= i, d += i, e ^= i, f -= i;
        __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(i));
    }
}

/* A core that is shared, throttled or clocked down makes no thread queue, but it slows this down too. */
static uint64_t probe(void)
{
    double fastest = 1;
    for (int try = 0; try < PROBE_TRIES; try++) {
        double start = rc_clock_seconds();
        fill_core();
        double taken = rc_clock_seconds() - start;
        fastest = taken < fastest ? taken : fastest;
    }
    return (uint64_t)(fastest * 1e9);
}

static void refresh(uint64_t now)
{
    DIR *threads = opendir("/proc/self/task");
    last.due = now + NANOSECONDS_PER_THREAD;
    last.probe = probe();
    if (!threads)
        return;
    last.running = last.queueing = 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        if (entry->d_name[0] != '.') {
            add_thread(dirfd(threads), entry->d_name);
            last.due += NANOSECONDS_PER_THREAD;
        }
    }
    closedir(threads);
}

void rc_contention_read(uint64_t now, rc_tick *tick)
{
    if (now >= last.due) {
        /* A thread that was cancelled in here would keep the channel's lock. */
        int cancellable;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
        refresh(now);
        pthread_setcancelstate(cancellable, NULL);
    }
    tick->running = last.running;
    tick->queueing = last.queueing;
    tick->probe = last.probe;
}
