#include "replay/archive.h"

#include "trace/bytes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#define MAGIC "reprocheck capsule\n"
#define MAGIC_SIZE (sizeof MAGIC - 1)

enum {
    LEVEL = 3,
    PIECE = 1 << 17,
    MEMBER_LIMIT = 1 << 20
};

void rc_members_clear(rc_members *members)
{
    for (size_t i = 0; i < members->count; i++) {
        free(members->items[i].name);
        free(members->items[i].path);
    }
    free(members->items);
    *members = (rc_members){0};
}

static bool has_magic(const rc_mapping *file)
{
    return file->size >= MAGIC_SIZE && memcmp(file->data, MAGIC, MAGIC_SIZE) == 0;
}

bool rc_archive_check_target(const char *path, rc_error *error)
{
    rc_mapping file = {0};
    bool usable = rc_file_size(path) < 0 || (rc_file_map(path, &file) && has_magic(&file));
    rc_file_unmap(&file);
    return usable ||
           RC_FAIL(error, "'%s' exists and is no capsule, so it is left alone. Choose another name", path);
}

static bool put_word(FILE *file, uint64_t word)
{
    return fwrite(&word, sizeof word, 1, file) == 1;
}

static bool put_frame(FILE *file, const rc_mapping *content)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_inBuffer in = {content->data, content->size, 0};
    void *piece = rc_memory_new(PIECE, 1);
    bool good = context && !ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL));
    for (size_t left = 1; good && left;) {
        ZSTD_outBuffer out = {piece, PIECE, 0};
        left = ZSTD_compressStream2(context, &out, &in, ZSTD_e_end);
        good = !ZSTD_isError(left) && fwrite(piece, 1, out.pos, file) == out.pos;
    }
    free(piece);
    ZSTD_freeCCtx(context);
    return good;
}

static bool put_member(FILE *file, const rc_member *member)
{
    rc_mapping content;
    bool good = rc_file_map(member->path, &content) &&
                fwrite(member->name, strlen(member->name) + 1, 1, file) == 1 &&
                put_word(file, content.size) && put_frame(file, &content);
    rc_file_unmap(&content);
    return good;
}

bool rc_archive_write(const char *path, const rc_members *members, rc_sha256 *checksum, rc_error *error)
{
    if (!rc_archive_check_target(path, error))
        return false;
    rc_path draft = rc_path_format("%s.%d.partial", path, getpid());
    FILE *file = fopen(draft.text, "wxe");
    bool good = file && fputs(MAGIC, file) >= 0 && put_word(file, RC_CAPSULE_FORMAT) &&
                put_word(file, members->count);
    for (size_t i = 0; good && i < members->count; i++)
        good = put_member(file, &members->items[i]);
    rc_mapping written = {0};
    good = good && fflush(file) == 0 && rc_file_map(draft.text, &written);
    if (good)
        *checksum = rc_sha256_of(written.data, written.size);
    rc_file_unmap(&written);
    good = good && fwrite(checksum, sizeof *checksum, 1, file) == 1;
    good = file && fclose(file) == 0 && good && rename(draft.text, path) == 0;
    if (!good)
        rc_error_set(error, "cannot write the capsule '%s': %s", path, strerror(errno));
    if (!good && file)
        unlink(draft.text);
    return good;
}

static bool is_safe_name(const char *name)
{
    name += (name[0] == 'a' || name[0] == 'b') && name[1] == '/' ? 2 : 0;
    return *name && *name != '.' && strlen(name) <= NAME_MAX &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_")];
}

/* False if it is malformed, or with `*written` false if the disk failed. */
static bool take_frame(rc_cursor *in, uint64_t size, FILE *file, bool *written)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer frame = {in->at, in->left, 0};
    void *piece = rc_memory_new(PIECE, 1);
    bool good = context;
    for (size_t more = 1; good && more;) {
        ZSTD_outBuffer out = {piece, PIECE, 0};
        size_t before = frame.pos;
        more = ZSTD_decompressStream(context, &out, &frame);
        good = !ZSTD_isError(more) && out.pos <= size && (out.pos || frame.pos > before || !more) &&
               (*written = fwrite(piece, 1, out.pos, file) == out.pos);
        size -= out.pos;
    }
    rc_cursor_take(in, frame.pos);
    free(piece);
    ZSTD_freeDCtx(context);
    return good && !size;
}

static bool take_member(rc_cursor *in, const char *path, const char *folder, rc_error *error)
{
    const char *name = rc_cursor_string(in);
    uint64_t size = rc_cursor_word(in);
    if (in->failed || !is_safe_name(name))
        return RC_FAIL(error, "the capsule '%s' is damaged: it holds a file with a forbidden name", path);
    if (!rc_tree_check_room(folder, (double)size, "unpacking the capsule under TMPDIR", error))
        return false;
    FILE *file = fopen(rc_path_format("%s/%s", folder, name).text, "wxe");
    bool written = file, good = file && take_frame(in, size, file, &written);
    if ((file && fclose(file) != 0) || !written)
        return RC_FAIL(error, "cannot unpack '%s' from the capsule '%s': %s", name, path, strerror(errno));
    return good || RC_FAIL(error, "the capsule '%s' is damaged: '%s' cannot be decompressed", path, name);
}

static bool unpack(const rc_mapping *file, const char *path, const char *folder, rc_sha256 *checksum,
                   rc_error *error)
{
    if (!has_magic(file))
        return RC_FAIL(error, "'%s' is not a capsule. `reprocheck replay A B --save CAPSULE` makes one",
                       path);
    size_t checked = file->size < MAGIC_SIZE + sizeof *checksum ? MAGIC_SIZE : file->size - sizeof *checksum;
    rc_cursor in = {.at = file->data + MAGIC_SIZE, .left = checked - MAGIC_SIZE};
    uint64_t format = rc_cursor_word(&in), count = rc_cursor_word(&in);
    *checksum = rc_sha256_of(file->data, checked);
    if (in.failed || memcmp(checksum, file->data + checked, sizeof *checksum) != 0)
        return RC_FAIL(error, "the capsule '%s' is damaged: its checksum does not match. Get a fresh copy",
                       path);
    if (format > RC_CAPSULE_FORMAT)
        return RC_FAIL(error,
                       "the capsule '%s' has the newer format %" PRIu64 ", and this version reads up to "
                       "format %d. Upgrade reprocheck",
                       path, format, RC_CAPSULE_FORMAT);
    bool good = rc_tree_make(rc_path_format("%s/a", folder).text, 0700, error) &&
                rc_tree_make(rc_path_format("%s/b", folder).text, 0700, error);
    for (uint64_t i = 0; good && i < count && i < MEMBER_LIMIT; i++)
        good = take_member(&in, path, folder, error);
    return good && (!in.left || RC_FAIL(error, "the capsule '%s' is damaged: it has bytes left over", path));
}

bool rc_archive_unpack(const char *path, const char *folder, rc_sha256 *checksum, rc_error *error)
{
    rc_mapping file;
    if (!rc_file_map(path, &file))
        return RC_FAIL(error, "cannot read the capsule '%s': %s", path,
                       errno == EINVAL ? "it is no file. To replay runs, name two" : strerror(errno));
    bool good = unpack(&file, path, folder, checksum, error);
    rc_file_unmap(&file);
    return good;
}
