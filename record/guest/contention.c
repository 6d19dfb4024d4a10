#include "record/guest/contention.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NANOSECONDS_PER_THREAD = 2000000 /* between readings, each of which takes some microseconds a thread */
};

static struct {
    uint64_t due, running, queueing;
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

static void refresh(uint64_t now)
{
    DIR *threads = opendir("/proc/self/task");
    last.due = now + NANOSECONDS_PER_THREAD;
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

void rc_contention_read(uint64_t now, uint64_t *running, uint64_t *queueing)
{
    if (now >= last.due)
        refresh(now);
    *running = last.running;
    *queueing = last.queueing;
}
