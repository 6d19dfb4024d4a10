#include "trace/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t rc_hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(size ? data : "", size);
}

/* Read, not mapped: another process may cut the file short meanwhile. */
static bool hash_descriptor(int file, uint64_t *hash)
{
    enum {
        PIECE = 1 << 20
    };
    char *piece = malloc(PIECE);
    XXH3_state_t state;
    ssize_t size = -1;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    while (piece && ((size = read(file, piece, PIECE)) > 0 || (size < 0 && errno == EINTR)))
        XXH3_64bits_update(&state, piece, size > 0 ? (size_t)size : 0);
    free(piece);
    *hash = XXH3_64bits_digest(&state);
    return size == 0;
}

bool rc_hash_file(const char *path, uint64_t *hash)
{
    /* Asked first, since merely opening a pipe or a device has effects. */
    struct stat status;
    errno = EINVAL;
    int file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool hashed = hash_descriptor(file, hash);
    close(file);
    return hashed;
}

uint64_t rc_hash_mix(uint64_t hash, uint64_t value)
{
    const uint64_t pair[2] = {hash, value};
    return XXH3_64bits(pair, sizeof pair);
}

uint64_t rc_hash_mix_string(uint64_t hash, const char *text)
{
    return rc_hash_mix(hash, rc_hash_bytes(text, strlen(text)));
}
