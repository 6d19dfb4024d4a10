/* The collector holds a lock on a file in the folder. A janitor, an idle process outside its session, waits
 * for that lock and so removes the folder of a collector that was killed, even with its whole process group.
 * What a scheduler leaves by killing the janitor too is removed by the user's next recording. */
#include "record/collect/ring_folder.h"

#include "base/files.h"
#include "record/collect/idle_process.h"
#include "trace/ring.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "reprocheck-rings-"

enum {
    ROOMY_BYTES = 32 * RC_RING_BYTES, /* for a program with many workers, each of which has a ring */
    STALE_SECONDS = 10,               /* a younger folder may be about to get its lock */
    REMOVAL_ROUNDS = 100              /* so that a folder that cannot be emptied is given up */
};

struct rc_ring_folder {
    rc_path path;
    int lock;
    pid_t janitor;
};

static rc_path entry(const char *folder, const char *name)
{
    return rc_path_format("%s/%s", folder, name);
}

static bool touch(const char *folder, const char *name)
{
    int file = open(entry(folder, name).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
}

/* A guest that saw the collector alive a moment ago may still add a ring. */
static void remove_all(const char *path)
{
    for (int round = 0; round < REMOVAL_ROUNDS; round++) {
        DIR *folder = opendir(path);
        if (!folder)
            return;
        for (const struct dirent *file; (file = readdir(folder));)
            unlinkat(dirfd(folder), file->d_name, 0);
        closedir(folder);
        if (rmdir(path) == 0 || errno != ENOTEMPTY)
            return;
    }
}

/* `waiting` is 0 to wait for the collector to go, or LOCK_NB. */
static void remove_if_abandoned(const char *path, int waiting)
{
    int lock = open(entry(path, RC_RING_COLLECTOR_FILE).text, O_RDONLY | O_CLOEXEC);
    if (lock >= 0 ? flock(lock, LOCK_SH | waiting) == 0 : errno == ENOENT)
        remove_all(path);
    if (lock >= 0)
        close(lock);
}

static void remove_stale_folders(const char *base)
{
    DIR *folder = base && base[0] == '/' ? opendir(base) : NULL;
    if (!folder)
        return;
    for (const struct dirent *found; (found = readdir(folder));) {
        struct stat status;
        if (strncmp(found->d_name, PREFIX, strlen(PREFIX)) == 0 &&
            fstatat(dirfd(folder), found->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(status.st_mode) && status.st_uid == getuid() &&
            time(NULL) - status.st_mtime >= STALE_SECONDS)
            remove_if_abandoned(entry(base, found->d_name).text, LOCK_NB);
    }
    closedir(folder);
}

static bool make_in(rc_ring_folder *folder, const char *base, uint64_t room)
{
    struct statvfs disk;
    remove_stale_folders(base);
    /* A tmpfs without a limit has no blocks at all. */
    if (!base || base[0] != '/' || statvfs(base, &disk) != 0 ||
        (disk.f_blocks && (uint64_t)disk.f_bavail * disk.f_frsize < room))
        return false;
    folder->path = entry(base, PREFIX "XXXXXX");
    if (!mkdtemp(folder->path.text))
        return false;
    folder->lock =
        open(entry(folder->path.text, RC_RING_COLLECTOR_FILE).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (folder->lock >= 0 && flock(folder->lock, LOCK_EX) == 0 &&
        touch(folder->path.text, RC_RING_SPARE_FILE))
        return true;
    if (folder->lock >= 0)
        close(folder->lock);
    remove_all(folder->path.text);
    return false;
}

static void be_janitor(void *context)
{
    remove_if_abandoned(((const rc_ring_folder *)context)->path.text, 0);
}

rc_ring_folder *rc_ring_folder_make(rc_error *error)
{
    /* Data loaders need shared memory too, so a small mount is left to them. */
    const char *bases[] = {"/dev/shm", getenv("TMPDIR"), "/tmp"};
    rc_ring_folder *folder = rc_memory_new(1, sizeof *folder);
    for (size_t i = 0; i < 2 * RC_COUNT(bases); i++) {
        if (make_in(folder, bases[i % RC_COUNT(bases)],
                    i < RC_COUNT(bases) ? ROOMY_BYTES : 2 * RC_RING_SMALLEST)) {
            folder->janitor = rc_idle_process_start(&(rc_idle_process){
                .name = "ring-janitor", .apart = true, .kept = -1, .work = be_janitor, .context = folder});
            return folder;
        }
    }
    rc_error_set(error, "cannot make a folder in /dev/shm, $TMPDIR or /tmp: they are full or read-only. Set "
                        "TMPDIR to a local disk");
    free(folder);
    return NULL;
}

const char *rc_ring_folder_path(const rc_ring_folder *folder)
{
    return folder->path.text;
}

void rc_ring_folder_remove(rc_ring_folder *folder)
{
    if (!folder)
        return;
    remove_all(folder->path.text);
    rc_idle_process_end(folder->janitor);
    close(folder->lock);
    free(folder);
}

void rc_ring_folder_tell_outer(void)
{
    const char *outer = getenv(RC_RING_FOLDER_VARIABLE);
    if (outer && *outer && access(entry(outer, RC_RING_COLLECTOR_FILE).text, F_OK) == 0)
        touch(outer, RC_RING_NESTED_FILE);
}
