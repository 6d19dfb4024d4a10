#include "tools/command/diff_page.h"

#include "base/files.h"
#include "diff/charts/charts.h"
#include "disassembly/instructions.h"
#include "report/html/page.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DOCTYPE "<!doctype html>"

/* Where a link leads, so that the link stays. */
static rc_path resolve(const char *path)
{
    rc_path real;
    return realpath(path, real.text) ? real : rc_path_format("%s", path);
}

/* A new file beside `path`, with the permissions that it has or would get. */
static FILE *open_draft(const char *path, rc_path *draft)
{
    const char *slash = strrchr(path, '/');
    *draft = rc_path_format("%.*s.reprocheck-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);
    int descriptor = mkstemp(draft->text);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, stat(path, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask);
    FILE *file = fdopen(descriptor, "w");
    if (!file)
        rc_memory_exhausted();
    return file;
}

static bool is_page(const char *path)
{
    rc_mapping old;
    bool starts_so =
        rc_file_map(path, &old) &&
        (!old.size || (old.size >= strlen(DOCTYPE) && memcmp(old.data, DOCTYPE, strlen(DOCTYPE)) == 0));
    rc_file_unmap(&old);
    return starts_so || fnmatch("*.html", path, FNM_CASEFOLD) == 0 ||
           fnmatch("*.htm", path, FNM_CASEFOLD) == 0;
}

static bool cannot_write(const char *path, rc_error *error)
{
    return RC_FAIL(error, "cannot write the report '%s': %s", path, strerror(errno));
}

bool rc_diff_page_check(const char *path, rc_error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!*path)
        return RC_FAIL(error, "--html needs the name of a file");
    if (exists ? S_ISREG(status.st_mode) && access(path, W_OK) != 0 : errno != ENOENT)
        return cannot_write(path, error);
    if (exists && !S_ISREG(status.st_mode))
        return RC_FAIL(error, "cannot write the report '%s': it is %s. Name a file", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "not a plain file");
    if (exists && !is_page(path))
        return RC_FAIL(error,
                       "'%s' exists and is no HTML file, so the report would destroy it. Choose another name",
                       path);
    rc_path draft;
    FILE *file = open_draft(resolve(path).text, &draft);
    if (!file)
        return cannot_write(path, error);
    fclose(file);
    unlink(draft.text);
    return true;
}

static bool write_page(const char *path, const rc_page *page, rc_error *error)
{
    rc_path target = resolve(path), draft;
    FILE *file = open_draft(target.text, &draft);
    if (!file)
        return cannot_write(path, error);
    rc_page_print(file, page);
    bool written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    written = fclose(file) == 0 && written && rename(draft.text, target.text) == 0;
    if (!written) {
        cannot_write(path, error);
        unlink(draft.text);
    }
    return written;
}

bool rc_diff_page_write(const char *path, rc_run *a, rc_run *b, const rc_finding *finding,
                        const rc_timing *timing, const rc_distance *distance, rc_error *error)
{
    rc_page *page = rc_memory_new(1, sizeof *page);
    page->finding = finding;
    page->timing = timing;
    page->distance = distance;
    page->origins = distance ? &distance->fault.origin : finding->origins.items;
    page->origin_count = distance ? distance->fault_jump != NULL : finding->origins.count;
    page->runs[0] = a;
    page->runs[1] = b;
    for (size_t i = 0; i < page->origin_count && i < RC_PAGE_CODES; i++)
        rc_origin_code_read((rc_run *[]){a, b}, &page->origins[i], rc_instructions_list, &page->codes[i]);
    bool written = rc_charts_trace(a, b, finding, &page->chart_data, error) && write_page(path, page, error);
    for (size_t i = 0; i < RC_PAGE_CODES; i++)
        rc_origin_code_clear(&page->codes[i]);
    rc_chart_data_clear(&page->chart_data);
    free(page);
    return written;
}
