#include "record/collect/folder_lock.h"

#include "base/files.h"
#include "store/database.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

/* Without this, two collectors could each replace what the other has just begun. The lock may be one that
 * the file system lacks or the user's own script holds, so it is never insisted on. */
static int lock_folder(const char *run)
{
    enum {
        TRIES = 1000, /* ten seconds in all, and then it goes on without the lock */
        PAUSE_MICROSECONDS = 10000
    };
    int folder = open(run, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; folder >= 0 && i < TRIES && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         i++)
        usleep(PAUSE_MICROSECONDS);
    return folder;
}

static rc_writer *create(const rc_collect_options *options, rc_error *error)
{
    errno = 0;
    if (!rc_folder_join(options->run, options->shared ? options->part : NULL, options->force, error))
        return NULL;
    char *part = rc_folder_part_path(options->run, options->part);
    errno = 0;
    rc_writer *writer = rc_writer_create(options->run, options->part, error);
    /* A file that was there already is another collector's. */
    if (!writer && errno != EEXIST && !rc_database_is_live(part))
        rc_folder_leave(options->run, options->part);
    free(part);
    return writer;
}

rc_writer *rc_folder_lock_and_create(const rc_collect_options *options,
                                     void (*describe)(rc_part *part, void *context), void *context,
                                     rc_error *error)
{
    struct sigaction before;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    rc_error repeated_below;
    bool is_new = rc_file_size(options->run) < 0;
    rc_tree_make(options->run, 0777, &repeated_below);
    int lock = options->shared ? -1 : lock_folder(options->run);
    rc_writer *writer = create(options, error);
    if (writer)
        describe(rc_writer_part(writer), context);
    if (writer && !rc_writer_commit(writer, error)) {
        error->number = ENOSPC; /* a write that is cut short sets none */
        rc_writer_close(writer);
        rc_folder_leave(options->run, options->part);
        writer = NULL;
    }
    if (!writer && is_new && !options->shared)
        rmdir(options->run);
    if (lock >= 0)
        close(lock);
    sigaction(SIGXFSZ, &before, NULL);
    return writer;
}
