#include "store/folder.h"

#include "base/files.h"
#include "store/database.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARKER "reprocheck-run"
#define MARKER_TEXT "reprocheck run, format "
#define PART_PREFIX "part-"
#define PART_SUFFIX ".mdb"

char *rc_folder_part_path(const char *path, const char *part)
{
    return rc_string_format("%s/" PART_PREFIX "%s" PART_SUFFIX, path, part);
}

/* 0 if the folder has no marker of ours, and then errno says why. */
static unsigned long read_format(const char *path)
{
    char *name = rc_string_format("%s/" MARKER, path), text[64] = "";
    struct stat status;
    errno = 0;
    FILE *file = stat(name, &status) == 0 && S_ISREG(status.st_mode) ? fopen(name, "re") : NULL;
    free(name);
    if (!file)
        return 0;
    bool ours = fgets(text, sizeof text, file) && strncmp(text, MARKER_TEXT, strlen(MARKER_TEXT)) == 0;
    fclose(file);
    return ours ? strtoul(text + strlen(MARKER_TEXT), NULL, 10) : 0;
}

static bool is_part(const char *name)
{
    size_t length = strlen(name);
    return length > strlen(PART_PREFIX PART_SUFFIX) && strncmp(name, PART_PREFIX, strlen(PART_PREFIX)) == 0 &&
           strcmp(name + length - strlen(PART_SUFFIX), PART_SUFFIX) == 0;
}

/* Returns how many entries the folder has, or -1. A marker that another collector is writing does not count.
 */
static long list_parts(const char *path, rc_strings *parts)
{
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    long entries = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        bool is_draft = strcmp(entry->d_name, MARKER) == 0 &&
                        fstatat(dirfd(folder), MARKER, &status, AT_SYMLINK_NOFOLLOW) == 0 && !status.st_size;
        entries += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 && !is_draft;
        if (is_part(entry->d_name))
            RC_PUSH(parts, rc_string_format("%s/%s", path, entry->d_name));
    }
    closedir(folder);
    RC_SORT(parts, rc_order_names);
    return entries;
}

static bool write_marker(const char *path, rc_error *error)
{
    char *name = rc_string_format("%s/" MARKER, path);
    /* Never truncated: collectors that start together all write the same bytes. */
    int file = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    bool written = file >= 0 && dprintf(file, MARKER_TEXT "%d\n", RC_FORMAT) > 0;
    written = file >= 0 && close(file) == 0 && written;
    if (!written) {
        rc_error_set(error, "cannot write to '%s': %s", path, strerror(errno));
        if (!read_format(path))
            unlink(name);
    }
    free(name);
    return written;
}

/* `parts` are those in the way: all, or the one called `part`. */
static bool make_room(const char *path, const char *part, const rc_strings *parts, bool force,
                      rc_error *error)
{
    if (!read_format(path))
        return RC_FAIL(error,
                       "'%s' holds files and is not a run, so it is left alone. Choose another name with -o",
                       path);
    if (!force && part && parts->count)
        return RC_FAIL(error,
                       "the run '%s' already has the part '%s'. Choose another run with -o or another part "
                       "with --part, or replace this part with --force",
                       path, part);
    if (!force && !part)
        return RC_FAIL(error,
                       "the run '%s' already exists. Choose another name with -o, or replace it with --force",
                       path);
    for (size_t i = 0; i < parts->count; i++)
        if (rc_database_is_live(parts->items[i]))
            return RC_FAIL(error, "'%s' is being recorded right now. Choose another name with -o", path);
    for (size_t i = 0; i < parts->count; i++)
        if (unlink(parts->items[i]) != 0)
            return RC_FAIL(error, "cannot replace '%s': %s", parts->items[i], strerror(errno));
    return true;
}

static void keep_only(rc_strings *parts, const char *path, const char *part)
{
    char *own = rc_folder_part_path(path, part);
    rc_strings_clear(parts);
    if (access(own, F_OK) == 0)
        RC_PUSH(parts, own);
    else
        free(own);
}

bool rc_folder_join(const char *path, const char *part, bool force, rc_error *error)
{
    rc_strings parts = {0};
    long entries = rc_tree_make(path, 0777, error) ? list_parts(path, &parts) : -1;
    bool made = entries >= 0 || RC_FAIL(error, "cannot make the run '%s': %s", path, strerror(errno));
    if (part)
        keep_only(&parts, path, part);
    made = made && (!entries || make_room(path, part, &parts, force, error)) && write_marker(path, error);
    rc_strings_clear(&parts);
    return made;
}

void rc_folder_remove(const char *path)
{
    rc_strings files = {0};
    if (read_format(path) && list_parts(path, &files) >= 0) {
        RC_PUSH(&files, rc_string_format("%s/" MARKER, path));
        for (size_t i = 0; i < files.count; i++)
            unlink(files.items[i]);
        rmdir(path);
    }
    rc_strings_clear(&files);
}

void rc_folder_leave(const char *path, const char *part)
{
    char *own = rc_folder_part_path(path, part);
    unlink(own);
    free(own);
    rc_strings others = {0};
    if (list_parts(path, &others) >= 0 && !others.count)
        rc_folder_remove(path);
    rc_strings_clear(&others);
}

bool rc_folder_parts(const char *path, rc_strings *parts, rc_error *error)
{
    if (list_parts(path, parts) < 0) {
        if (errno == ENOTDIR)
            return RC_FAIL(error, "'%s' is not a run: it is a file, and a run is a folder", path);
        return RC_FAIL(error, "cannot open the run '%s': %s", path, strerror(errno));
    }
    unsigned long format = read_format(path);
    if (!format && errno && errno != ENOENT)
        return RC_FAIL(error, "cannot open the run '%s': %s", path, strerror(errno));
    if (!format && parts->count)
        return RC_FAIL(error,
                       "'%s' is not a run: it has no valid '" MARKER "' file. Copy that along with the parts",
                       path);
    if (!format)
        return RC_FAIL(error,
                       "'%s' is not a run: it has no valid '" MARKER "' file. `reprocheck record` makes runs",
                       path);
    if (format > RC_FORMAT)
        return RC_FAIL(error,
                       "the run '%s' has the newer format %lu, and this version reads up to format %d. "
                       "Upgrade reprocheck",
                       path, format, RC_FORMAT);
    if (!parts->count)
        return RC_FAIL(error, "the run '%s' is damaged: its " PART_PREFIX "*" PART_SUFFIX " file is missing",
                       path);
    return true;
}
