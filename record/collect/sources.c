#include "record/collect/sources.h"

#include "base/table.h"
#include "trace/hash.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    FILE_LIMIT = 16 << 20, /* a source file is kept in memory, so a larger one is not quoted */
    LINE_LIMIT = 400       /* bytes of a line, which each of its sites stores */
};

static char *trimmed(char *line, size_t length)
{
    for (; length && isspace((unsigned char)*line); length--)
        line++;
    if (length > LINE_LIMIT)
        length = LINE_LIMIT;
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    return rc_string_format("%.*s", (int)length, line);
}

static rc_strings *read_lines(const char *path)
{
    rc_strings *lines = rc_memory_new(1, sizeof *lines);
    struct stat status;
    /* Only a plain file: reading /dev/stdin or a pipe would take the program's input. */
    bool plain = strncmp(path, "/dev/", 5) != 0 && strncmp(path, "/proc/", 6) != 0 &&
                 stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= FILE_LIMIT;
    FILE *file = plain ? fopen(path, "re") : NULL;
    if (!file)
        return lines;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) >= 0;)
        RC_PUSH(lines, trimmed(line, (size_t)length));
    free(line);
    fclose(file);
    return lines;
}

const char *rc_sources_line(rc_sources *sources, const char *file, uint32_t number)
{
    uint64_t *entry = rc_map_at(&sources->files, rc_hash_mix_string(0, file));
    if (!*entry)
        *entry = (uintptr_t)read_lines(file);
    const rc_strings *lines = (const rc_strings *)(uintptr_t)*entry;
    return number && number <= lines->count ? lines->items[number - 1] : "";
}

void rc_sources_clear(rc_sources *sources)
{
    for (size_t i = 0; i < sources->files.capacity; i++) {
        rc_strings *lines = (rc_strings *)(uintptr_t)sources->files.entries[i].value;
        if (sources->files.entries[i].used) {
            rc_strings_clear(lines);
            free(lines);
        }
    }
    rc_map_clear(&sources->files);
}
