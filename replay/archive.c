#include "replay/archive.h"

#include "base/limits.h"
#include "trace/bytes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#define MAGIC "reprocheck capsule\n"
#define MAGIC_SIZE (sizeof MAGIC - 1)

enum {
    LEVEL = 3,      /* zstd's default */
    PIECE = 1 << 17 /* zstd's largest block */
};

struct rc_packed {
    const char *name;
    uint64_t size;
    ZSTD_inBuffer frame;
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

static bool is_description(const char *name)
{
    return strcmp(name, RC_CAPSULE_MANIFEST) == 0 || strcmp(name, "a/" RC_CAPSULE_KERNEL) == 0 ||
           strcmp(name, "b/" RC_CAPSULE_KERNEL) == 0;
}

static bool damaged(const rc_archive *archive, const char *how, rc_error *error)
{
    return RC_FAIL(error, "the capsule '%s' is damaged: %s. Get a fresh copy", archive->path, how);
}

static bool list_members(rc_archive *archive, rc_cursor in, rc_error *error)
{
    rc_path subject = rc_path_format("the capsule '%s' is damaged or", archive->path);
    uint64_t count = rc_cursor_word(&in), total = 0;
    if (!rc_limit_check(RC_LIMIT_CAPSULE_FILES, count, subject.text, error))
        return false;
    while (archive->members.count < count) {
        struct rc_packed member = {.name = rc_cursor_string(&in)};
        member.size = rc_cursor_word(&in);
        member.frame.size = ZSTD_findFrameCompressedSize(in.at, in.left);
        member.frame.src = rc_cursor_take(&in, member.frame.size); /* an error's code is a huge number */
        if (in.failed)
            return damaged(archive, "it is cut short, or a file in it is malformed", error);
        if (!is_safe_name(member.name))
            return damaged(archive, "it holds a file with a forbidden name", error);
        if (!rc_limit_check(is_description(member.name) ? RC_LIMIT_JSON_BYTES : RC_LIMIT_CAPSULE_BYTES,
                            member.size, subject.text, error) ||
            !rc_limit_check(RC_LIMIT_CAPSULE_BYTES, total += member.size, subject.text, error))
            return false;
        RC_PUSH(&archive->members, member);
    }
    return (!in.failed && !in.left) || damaged(archive, "it does not end where its files do", error);
}

/* The checksum reads every byte, so it comes after the checks that skip over them. */
static bool check(rc_archive *archive, rc_error *error)
{
    const rc_mapping *file = &archive->file;
    if (!has_magic(file))
        return RC_FAIL(error, "'%s' is not a capsule. `reprocheck replay A B --save CAPSULE` makes one",
                       archive->path);
    if (file->size < MAGIC_SIZE + sizeof(uint64_t) + sizeof archive->checksum)
        return damaged(archive, "it is cut short", error);
    size_t checked = file->size - sizeof archive->checksum;
    rc_cursor in = {.at = file->data + MAGIC_SIZE, .left = checked - MAGIC_SIZE};
    uint64_t format = rc_cursor_word(&in);
    if (format <= RC_CAPSULE_FORMAT && !list_members(archive, in, error))
        return false;
    archive->checksum = rc_sha256_of(file->data, checked);
    if (memcmp(&archive->checksum, file->data + checked, sizeof archive->checksum) != 0)
        return damaged(archive, "its checksum does not match", error);
    return format <= RC_CAPSULE_FORMAT ||
           RC_FAIL(error,
                   "the capsule '%s' has the newer format %" PRIu64 ", and this version reads up to "
                   "format %d. Upgrade reprocheck",
                   archive->path, format, RC_CAPSULE_FORMAT);
}

bool rc_archive_open(rc_archive *archive, const char *path, rc_error *error)
{
    *archive = (rc_archive){.path = path};
    if (!rc_file_map(path, &archive->file))
        return RC_FAIL(error, "cannot read the capsule '%s': %s", path,
                       errno == EINVAL   ? "it is no file. To replay runs, name two"
                       : errno == ENOMEM ? "it does not fit in the limit that `ulimit -v` shows"
                                         : strerror(errno));
    return check(archive, error);
}

void rc_archive_close(rc_archive *archive)
{
    rc_file_unmap(&archive->file);
    free(archive->members.items);
    *archive = (rc_archive){0};
}

/* False if it is malformed, or with `*written` false if the disk failed. */
static bool take_frame(struct rc_packed member, FILE *file, bool *written)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    void *piece = rc_memory_new(PIECE, 1);
    bool good = context;
    for (size_t more = 1; good && more;) {
        ZSTD_outBuffer out = {piece, PIECE, 0};
        size_t before = member.frame.pos;
        more = ZSTD_decompressStream(context, &out, &member.frame);
        good = !ZSTD_isError(more) && out.pos <= member.size &&
               (out.pos || member.frame.pos > before || !more) &&
               (*written = fwrite(piece, 1, out.pos, file) == out.pos);
        member.size -= out.pos;
    }
    free(piece);
    ZSTD_freeDCtx(context);
    return good && !member.size;
}

static bool take_member(const rc_archive *archive, const struct rc_packed *member, const char *folder,
                        rc_error *error)
{
    FILE *file = fopen(rc_path_format("%s/%s", folder, member->name).text, "wxe");
    if (!file && errno == EEXIST)
        return damaged(archive, "it holds one name twice", error);
    bool written = file, good = file && take_frame(*member, file, &written);
    if ((file && fclose(file) != 0) || !written)
        return RC_FAIL(error, "cannot unpack '%s' from the capsule '%s': %s", member->name, archive->path,
                       strerror(errno));
    return good || damaged(archive, "a file in it cannot be decompressed", error);
}

static bool is_among(const struct rc_packed *member, rc_unpacking which)
{
    return is_description(member->name) == (which == RC_UNPACK_DESCRIPTIONS);
}

bool rc_archive_unpack(const rc_archive *archive, rc_unpacking which, const char *folder, rc_error *error)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < archive->members.count; i++)
        bytes += is_among(&archive->members.items[i], which) ? archive->members.items[i].size : 0;
    bool good = rc_tree_check_room(folder, (double)bytes, "unpacking the capsule under TMPDIR", error) &&
                rc_tree_make(rc_path_format("%s/a", folder).text, 0700, error) &&
                rc_tree_make(rc_path_format("%s/b", folder).text, 0700, error);
    for (size_t i = 0; good && i < archive->members.count; i++)
        good = !is_among(&archive->members.items[i], which) ||
               take_member(archive, &archive->members.items[i], folder, error);
    return good;
}
