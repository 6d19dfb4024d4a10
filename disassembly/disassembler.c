#include "disassembly/disassembler.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/program.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    SECONDS = 120 /* generous for a large library, and a disassembler that hangs cannot hang the report */
};

/* Below a folder that holds a `python`. */
static const char *const in_wheels[] = {
    "../lib*/python3*/*-packages/nvidia/*/bin/nvdisasm",
    "../lib*/python3*/*-packages/triton/backends/nvidia/bin/nvdisasm",
    "../local/lib/python3*/*-packages/nvidia/*/bin/nvdisasm",
    "../local/lib/python3*/*-packages/triton/backends/nvidia/bin/nvdisasm",
};

/* Takes `path`, and returns it if it is a program. */
static char *if_program(char *path)
{
    if (access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

char *rc_disassembler_find_on_path(const char *name)
{
    char *found = NULL;
    for (const char *folder = getenv("PATH"); folder && *folder && !found;) {
        size_t length = strcspn(folder, ":");
        /* A relative entry could name a file that came with someone else's run. */
        if (folder[0] == '/')
            found = if_program(rc_string_format("%.*s/%s", (int)length, folder, name));
        folder += length + (folder[length] == ':');
    }
    return found;
}

static char *find_in_wheels_beside(const char *program)
{
    const char *slash = program ? strrchr(program, '/') : NULL;
    char *found = NULL;
    for (size_t i = 0; slash && i < RC_COUNT(in_wheels) && !found; i++) {
        char *pattern = rc_string_format("%.*s/%s", (int)(slash - program), program, in_wheels[i]);
        glob_t matches;
        if (glob(pattern, 0, NULL, &matches) == 0)
            found = if_program(rc_string_copy(matches.gl_pathv[matches.gl_pathc - 1]));
        globfree(&matches);
        free(pattern);
    }
    return found;
}

char *rc_disassembler_find_nvdisasm(void)
{
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    char *found = rc_disassembler_find_on_path("nvdisasm");
    for (size_t i = 0; i < RC_COUNT(toolkits) && !found; i++)
        if (toolkits[i] && *toolkits[i])
            found = if_program(rc_string_format("%s/bin/nvdisasm", toolkits[i]));

    /* The command as it was called may be a link in a virtual environment. */
    const char *called = (const char *)getauxval(AT_EXECFN);
    char *neighbours[] = {rc_disassembler_find_on_path("python"), rc_disassembler_find_on_path("python3"),
                          called ? rc_string_copy(called) : NULL, realpath("/proc/self/exe", NULL)};
    for (size_t i = 0; i < RC_COUNT(neighbours); i++) {
        found = found ? found : find_in_wheels_beside(neighbours[i]);
        free(neighbours[i]);
    }
    return found;
}

/* Returns the path of a private copy, to be removed and freed. */
static char *write_copy(const rc_elf *elf, rc_error *error)
{
    char *path = rc_string_format("%s/reprocheck-code-XXXXXX", rc_path_temporary().text);
    int descriptor = mkstemp(path);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool written = file && fwrite(elf->data, 1, elf->size, file) == elf->size;
    if (file && fclose(file) == 0 && written)
        return path;
    rc_error_set(error, "cannot write %s for the disassembler: %s. Set TMPDIR", path, strerror(errno));
    if (descriptor >= 0)
        unlink(path);
    free(path);
    return NULL;
}

char *rc_disassembler_list_cubin(const rc_elf *elf, size_t symbol, rc_error *error)
{
    char *program = rc_disassembler_find_nvdisasm(), *listing = NULL, index[24];
    char *path = program ? write_copy(elf, error) : NULL;
    if (!program)
        rc_error_set(error, "nvdisasm is not installed. To get it: " RC_NVDISASM_REMEDY);
    if (path) {
        snprintf(index, sizeof index, "%zu", symbol);
        const char *arguments[] = {program, "-c", "-gi", "-ndf", "-fun", index, path, NULL};
        listing = rc_program_output(arguments, SECONDS, error);
        if (!listing)
            rc_error_set(error, "%s cannot read the cubin. For a newer one: " RC_NVDISASM_REMEDY, program);
        unlink(path);
    }
    free(path);
    free(program);
    return listing;
}

char *rc_disassembler_list_host(const rc_elf *elf, rc_error *error)
{
    bool arm = elf->header.e_machine == EM_AARCH64;
    const char *names[] = {"objdump", arm ? "aarch64-linux-gnu-objdump" : "x86_64-linux-gnu-objdump",
                           "llvm-objdump"};
    char *path = write_copy(elf, error), *listing = NULL;
    if (!path)
        return NULL;
    for (size_t i = 0; i < RC_COUNT(names) && !listing; i++) {
        char *program = rc_disassembler_find_on_path(names[i]);
        /* Unlike GNU's, LLVM's decodes only the extensions that it is told of. */
        const char *extensions = arm && strstr(names[i], "llvm") ? "--mattr=+v8.6a,+fullfp16,+sve2" : NULL;
        const char *arguments[] = {program, "-d", "--no-show-raw-insn", path, extensions, NULL};
        listing = program ? rc_program_output(arguments, SECONDS, error) : NULL;
        free(program);
    }
    if (!listing)
        rc_error_set(error, "no objdump here reads this %s code. Install binutils or llvm",
                     arm ? "AArch64" : "x86-64");
    unlink(path);
    free(path);
    return listing;
}
