#include "tests/unit/support.h"

#include "trace/hash.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

uint64_t test_random(uint64_t *state)
{
    return *state = rc_hash_mix(*state, 1);
}

uint64_t test_below(uint64_t *state, uint64_t limit)
{
    return test_random(state) % limit;
}

static char folder[64];

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name)
{
    static char paths[8][256];
    static unsigned next;
    if (!*folder) {
        snprintf(folder, sizeof folder, "%s/reprocheck-test-XXXXXX",
                 access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
        assert_non_null(mkdtemp(folder));
        atexit(remove_folder);
    }
    char *path = paths[next++ % 8];
    snprintf(path, sizeof *paths, "%s/%s", folder, name);
    return path;
}
