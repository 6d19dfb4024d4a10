#include "record/collect/folder_scan.h"

#include "base/clock.h"
#include "base/files.h"
#include "record/collect/path_kinds.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

/* The folder may hold a dataset, on a network file system. */
#define SCAN_SECONDS 0.5

enum {
    FOLDER_ENTRIES = 2000 /* so that one crowded folder does not take all the time */
};

static bool is_own_output(const struct stat *file)
{
    struct stat own;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &own) == 0 && own.st_dev == file->st_dev && own.st_ino == file->st_ino)
            return true;
    return false;
}

/* A rename leaves the time of the content alone, and changes that of the status. */
static bool has_changed(const struct stat *file, struct timespec start)
{
    return file->st_ctim.tv_sec != start.tv_sec ? file->st_ctim.tv_sec > start.tv_sec
                                                : file->st_ctim.tv_nsec >= start.tv_nsec;
}

void rc_folder_scan(const char *folder, struct timespec start, void (*visit)(void *context, const char *path),
                    void *context)
{
    double end = rc_clock_seconds() + SCAN_SECONDS;
    rc_strings queue = {0};
    RC_PUSH(&queue, rc_string_copy(folder));
    for (size_t next = 0; next < queue.count && rc_clock_seconds() < end; next++) {
        DIR *open =
            next && rc_path_is_run_or_environment(queue.items[next]) ? NULL : opendir(queue.items[next]);
        const struct dirent *entry;
        for (int seen = 0;
             open && seen < FOLDER_ENTRIES && rc_clock_seconds() < end && (entry = readdir(open)); seen++) {
            struct stat status;
            if (entry->d_name[0] == '.' ||
                fstatat(dirfd(open), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
                continue;
            rc_path path = rc_path_format("%s/%s", queue.items[next], entry->d_name);
            if (S_ISDIR(status.st_mode))
                RC_PUSH(&queue, rc_string_copy(path.text));
            else if (S_ISREG(status.st_mode) && has_changed(&status, start) && !is_own_output(&status))
                visit(context, path.text);
        }
        if (open)
            closedir(open);
    }
    rc_strings_clear(&queue);
}
