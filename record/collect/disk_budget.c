#include "record/collect/disk_budget.h"

#include "base/files.h"
#include "store/folder.h"

#include <sys/statvfs.h>
#include <unistd.h>

enum {
    PLENTY = 1 << 30, /* room that is enough for the program, however large the part is */
    CHECKS = 16       /* while the part grows by as much as it must leave */
};

bool rc_disk_budget_check(rc_disk_budget *room, const char *run, const char *part, rc_error *error)
{
    char *path = rc_folder_part_path(run, part);
    int64_t size = rc_file_size(path), wanted = size < PLENTY ? size : PLENTY;
    free(path);
    if (size < room->next_check)
        return true;
    room->next_check = size + wanted / CHECKS;
    struct statvfs disk;
    if (statvfs(run, &disk) != 0 || !disk.f_blocks)
        return true;
    uint64_t left = (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    return left >= (uint64_t)wanted ||
           RC_FAIL(error, "the disk of '%s' is nearly full, and its last %.1f MB are left to the command",
                   run, (double)left / 1e6);
}
