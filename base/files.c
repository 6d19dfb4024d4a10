#include "base/files.h"
#include "trace/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

rc_path rc_path_format(const char *format, ...)
{
    rc_path path;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(path.text, sizeof path.text, format, arguments) >= sizeof path.text)
        path.text[0] = 0;
    va_end(arguments);
    return path;
}

rc_path rc_path_tidy(const char *path)
{
    rc_path tidy = rc_path_format("%s", path);
    char *out = tidy.text + (*tidy.text == '/');
    const char *start = out;
    for (const char *at = out + strspn(out, "/"); *at; at += strspn(at, "/")) {
        size_t length = strcspn(at, "/");
        if (length > 1 || *at != '.') {
            if (out > start)
                *out++ = '/';
            out = (char *)memmove(out, at, length) + length;
        }
        at += length;
    }
    if (out == tidy.text && *path)
        *out++ = '.';
    *out = 0;
    return tidy;
}

uint64_t rc_file_stamp(const struct stat *status)
{
    const int64_t words[] = {(int64_t)status->st_ino, status->st_size, status->st_ctim.tv_sec,
                             status->st_ctim.tv_nsec};
    return rc_hash_bytes(words, sizeof words);
}

bool rc_file_map(const char *path, rc_mapping *mapping)
{
    *mapping = (rc_mapping){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    errno = EINVAL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        size_t size = (size_t)status.st_size;
        const void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : "";
        if (data != MAP_FAILED)
            *mapping = (rc_mapping){data, size};
    }
    close(file);
    return mapping->data;
}

void rc_file_unmap(rc_mapping *mapping)
{
    if (mapping->size)
        munmap((void *)mapping->data, mapping->size);
    *mapping = (rc_mapping){0};
}

char *rc_file_text(const char *path)
{
    rc_mapping mapping;
    if (!rc_file_map(path, &mapping))
        return NULL;
    char *text = memcpy(rc_memory_new(mapping.size + 1, 1), mapping.data, mapping.size);
    rc_file_unmap(&mapping);
    return text;
}

bool rc_file_write(const char *path, const void *data, size_t size, rc_error *error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool written = file && fwrite(data, 1, size, file) == size;
    written = file && fclose(file) == 0 && written;
    return written || RC_FAIL(error, "cannot write '%s': %s", path, strerror(errno));
}

int64_t rc_file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

void rc_tree_list(const char *path, rc_strings *names)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            RC_PUSH(names, rc_string_copy(entry->d_name));
    if (folder)
        closedir(folder);
    RC_SORT(names, rc_order_names);
}

bool rc_tree_make(const char *path, unsigned mode, rc_error *error)
{
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));)
        mkdir(rc_path_format("%.*s", (int)(slash - path), path).text, mode);
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    int cause = errno;
    rc_error_set(error, "cannot make the folder '%s': %s", path, strerror(cause));
    errno = cause;
    return false;
}

rc_path rc_path_absolute(const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    rc_path whole = rc_path_format("%s%s%s", here ? here : "", here ? "/" : "", path);
    free(here);
    return whole;
}

const char *rc_path_inside(const char *folder, const char *path)
{
    size_t length = folder ? strlen(folder) : 0;
    return length && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

const char *rc_path_shorten(const char *folder, const char *path)
{
    const char *inside = rc_path_inside(folder, path);
    return inside ? inside : path;
}

const char *rc_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

rc_path rc_path_temporary(void)
{
    const char *given = getenv("TMPDIR");
    given = given && *given ? given : "/tmp";
    rc_path absolute;
    return *given != '/' && realpath(given, absolute.text) ? absolute : rc_path_format("%s", given);
}

bool rc_tree_make_empty(const char *path, rc_error *error)
{
    rc_strings names = {0};
    rc_tree_list(path, &names);
    size_t count = names.count;
    rc_strings_clear(&names);
    if (count)
        return RC_FAIL(error, "'%s' holds files, so it is left alone. Choose another name with -o", path);
    return rc_tree_make(path, 0777, error);
}

char *rc_tree_make_scratch(rc_error *error)
{
    rc_path parent = rc_path_temporary(), path = rc_path_format("%s/reprocheck-XXXXXX", parent.text);
    char *made = mkdtemp(path.text) ? realpath(path.text, NULL) : NULL;
    if (!made)
        rc_error_set(error, "cannot make a folder in '%s': %s. Set TMPDIR", parent.text, strerror(errno));
    return made;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void rc_tree_remove(const char *path)
{
    enum {
        OPEN_FOLDERS = 16 /* descriptors that nftw may hold; a deeper tree is only slower */
    };
    if (path)
        nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool rc_tree_check_room(const char *path, double bytes, const char *what, rc_error *error)
{
    struct statvfs system;
    if (statvfs(path, &system) != 0 || !system.f_blocks)
        return true;
    double room = (double)system.f_bavail * (double)system.f_frsize;
    return bytes <= room || RC_FAIL(error, "%s would take %.0f MB, and the disk of '%s' has %.0f MB free",
                                    what, bytes / 1e6, path, room / 1e6);
}
