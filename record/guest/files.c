/* What a process says about the files that it uses. */
#include "record/guest/channel.h"
#include "trace/hash.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* "" if it is too long. */
static void make_absolute(const char *path, char whole[PATH_MAX])
{
    *whole = 0;
    size_t length = *path != '/' && getcwd(whole, PATH_MAX) ? strlen(whole) : 0;
    if ((*path != '/' && !length) || (size_t)snprintf(whole + length, PATH_MAX - length, "%s%s",
                                                      length ? "/" : "", path) >= PATH_MAX - length)
        *whole = 0;
}

static void send_use(const char *path, rc_file_use use)
{
    if (!rc_recording() || !path || !*path)
        return;
    int saved = errno;
    char whole[PATH_MAX];
    uint8_t how = (uint8_t)use;
    make_absolute(path, whole);
    rc_channel_lock();
    /* A pool's worker that has recorded nothing gets no ring for the sake of a read. */
    if (*whole && (use == RC_USE_WRITE || !rc_channel_generation() || rc_channel_in_flight(0)))
        rc_channel_write(RC_RECORD_FILE, &how, sizeof how, whole, strlen(whole) + 1);
    rc_channel_unlock();
    errno = saved;
}

void rc_file_add(const char *path, bool written)
{
    send_use(path, written ? RC_USE_WRITE : RC_USE_READ);
}

void rc_source_add(const char *path)
{
    send_use(path, RC_USE_RUN);
}

void rc_save_end(const char *path, const void *data, size_t size, uint32_t place)
{
    if (!rc_recording())
        return;
    int saved = errno;
    char whole[PATH_MAX] = "";
    uint64_t bytes = data ? rc_hash_bytes(data, size) : 0;
    if (path)
        make_absolute(path, whole);
    if (*whole && !rc_hash_file(whole, &bytes))
        *whole = 0;
    rc_scalar scalar = {.name = "bytes", .value.integer = (int64_t)bytes};
    rc_scope_begin(&(rc_operator){.name = "end of a save",
                                  .variant = whole,
                                  .kind = RC_INSPECT,
                                  .flags = RC_INSPECT_FILE,
                                  .place = place,
                                  .scalars = &scalar,
                                  .scalar_count = 1});
    rc_scope_end(NULL);
    errno = saved;
}
