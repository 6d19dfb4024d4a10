/* The script is the front end's rerun.py and standalone.py, followed by a call with the captured files. */
#include "replay/script.h"

#include "replay/capsule.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define HEADING                                                                                              \
    "# Written by `reprocheck replay --script`. Run it with any Python that has PyTorch.\n"                  \
    "# It holds one kernel's inputs, which may include weights and a batch of training data.\n"
#define OWN_IMPORT "from reprocheck_torch"

enum {
    LINE_BYTES = 72 /* a multiple of 3, which makes 96 columns of base64 */
};

bool rc_script_check_target(const char *path, rc_error *error)
{
    rc_mapping file = {0};
    bool usable = rc_file_size(path) < 0 || (rc_file_map(path, &file) && file.size >= strlen(HEADING) &&
                                             memcmp(file.data, HEADING, strlen(HEADING)) == 0);
    rc_file_unmap(&file);
    return usable ||
           RC_FAIL(error, "'%s' exists and is no replay script, so it is left alone. Choose another name",
                   path);
}

static bool put_module(FILE *file, const char *package, const char *name)
{
    char *text = rc_file_text(rc_path_format("%s/reprocheck_torch/%s", package, name).text), *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, OWN_IMPORT, strlen(OWN_IMPORT)) != 0)
            fprintf(file, "%s\n", line);
    bool found = text;
    free(text);
    return found;
}

static bool put_file(FILE *file, const rc_member *member)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    rc_mapping content;
    if (!rc_file_map(member->path, &content))
        return false;
    fprintf(file, "    \"%s\": \"\"\"", member->name);
    for (size_t at = 0; at < content.size; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++)
            group = group << 8 | (i < content.size ? content.data[i] : 0);
        if (at % LINE_BYTES == 0)
            putc('\n', file);
        for (size_t i = 0; i < 4; i++)
            putc(at + i <= content.size ? digits[group >> (18 - 6 * i) & 63] : '=', file);
    }
    fputs("\"\"\",\n", file);
    rc_file_unmap(&content);
    return true;
}

static bool put_script(FILE *file, const rc_replay *replay, const char *package)
{
    rc_members members = {0};
    rc_capsule_list(replay, &members);
    fputs(HEADING, file);
    bool good = put_module(file, package, "rerun.py") && put_module(file, package, "standalone.py");
    fputs("PAIRS = [", file);
    for (size_t i = 0; i < replay->measurement.pairs.count; i++)
        fprintf(file, "(%zu, %zu), ", replay->measurement.pairs.items[i].outputs[0],
                replay->measurement.pairs.items[i].outputs[1]);
    fputs("]\nFILES = {\n", file);
    for (size_t i = 0; good && i < members.count; i++)
        good = put_file(file, &members.items[i]);
    fputs("}\n\nif __name__ == \"__main__\":\n    sys.exit(report(FILES, PAIRS))\n", file);
    rc_members_clear(&members);
    return good && !ferror(file);
}

bool rc_script_write(const char *path, const rc_replay *replay, const rc_host *host, rc_error *error)
{
    if (!rc_script_check_target(path, error))
        return false;
    for (int side = 0; side < 2; side++)
        if (rc_file_size(rc_path_format("%s/launch-0", replay->kernels[side]).text) >= 0)
            return RC_FAIL(error, "a script runs PyTorch's kernels, and this is a CUDA launch. Use --save");
    char *package = host->find(RC_HOST_PYTHON);
    FILE *file = package ? fopen(path, "we") : NULL;
    bool good = file && put_script(file, replay, package);
    good = file && fclose(file) == 0 && good;
    if (!good)
        rc_error_set(error, "cannot write the script '%s': %s", path, strerror(errno));
    if (!good && file)
        unlink(path);
    free(package);
    return good;
}
