/* A few large subfolders, such as train/ and val/, are listed apart, so that a settings file beside them
 * keeps its name. A folder with very many, such as one for each class, stands for all. */
#include "record/collect/input_folders.h"

#include "base/files.h"
#include "base/words.h"
#include "trace/hash.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAMED_FILES = 32, /* in and below one folder */
    LARGE_SUBFOLDERS = 8
};

static void list_one(const char *name, uint64_t digest, const char *missing, rc_run_input input,
                     rc_run_inputs *inputs)
{
    rc_phrase version = rc_words_format("%016" PRIx64, digest);
    input.kind = RC_INPUT_DATA;
    input.name = (char *)name;
    input.version = missing ? NULL : version.text;
    input.missing = (char *)missing;
    rc_run_inputs_add(inputs, input);
}

/* The first `prefix` bytes of each path are the folder's, with its slash. */
static void list_together(const rc_read_files *files, size_t prefix, rc_run_inputs *inputs)
{
    rc_run_input folder = {.files = files->count};
    uint64_t content = 0;
    const char *missing = NULL;
    for (size_t i = 0; i < files->count; i++) {
        const rc_read_file *file = &files->items[i];
        if (files->count <= NAMED_FILES)
            list_one(file->path, file->digest, file->missing, (rc_run_input){0}, inputs);
        content += rc_hash_mix_string(file->digest, file->path + prefix);
        folder.names += rc_hash_mix_string(0, file->path + prefix);
        missing = file->missing ? file->missing : missing;
    }
    if (files->count > NAMED_FILES)
        list_one(prefix ? rc_path_format("%.*s", (int)prefix - 1, files->items->path).text : ".", content,
                 missing, folder, inputs);
}

/* How many of the files, from the first on, lie in the subfolder that it does. 1 if it lies in none. */
static size_t count_neighbours(const rc_read_file *files, size_t count, size_t prefix)
{
    size_t length = prefix + strcspn(files->path + prefix, "/"), found = 1;
    while (files->path[length] && found < count && strncmp(files->path, files[found].path, length + 1) == 0)
        found++;
    return found;
}

static void list_folder(const rc_read_file *files, size_t count, size_t prefix, rc_run_inputs *inputs)
{
    size_t large = 0;
    for (size_t i = 0, size; i < count; i += size)
        large += (size = count_neighbours(files + i, count - i, prefix)) > NAMED_FILES;
    rc_read_files rest = {0};
    for (size_t i = 0, size; i < count; i += size) {
        size = count_neighbours(files + i, count - i, prefix);
        bool is_outside = !prefix && files[i].path[0] == '/';
        if (is_outside || (size > NAMED_FILES && large <= LARGE_SUBFOLDERS))
            list_folder(files + i, size, prefix + strcspn(files[i].path + prefix, "/") + 1, inputs);
        else
            for (size_t j = 0; j < size; j++)
                RC_PUSH(&rest, files[i + j]);
    }
    list_together(&rest, prefix, inputs);
    free(rest.items);
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const rc_read_file *)left)->path, ((const rc_read_file *)right)->path);
}

void rc_input_folders_list(rc_read_files *files, rc_run_inputs *inputs)
{
    RC_SORT(files, by_path);
    list_folder(files->items, files->count, 0, inputs);
}
