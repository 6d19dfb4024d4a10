#include "record/collect/descendants.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/table.h"
#include "base/words.h"
#include "trace/ring.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PAUSE_SECONDS 0.05         /* the least between looks, each of which lists /proc */
#define PAUSE_FACTOR 50            /* on a crowded node, looking takes no more than this share of the time */
#define LONGEST_PAUSE_SECONDS 0.25 /* a process that lives between two looks is missed */

enum {
    LISTED = 8,         /* commands, so that a run's note stays readable */
    COMMAND_BYTES = 60, /* of each, which is enough to recognise it */
    STRANGER = 1        /* in `known`; others are 2 + an index */
};

/* One program of one process. */
typedef struct program {
    uint64_t stack; /* where it starts, which exec changes */
    uint64_t size;  /* of its memory at the last look */
    bool is_recorded;
    char *command; /* once it has loaded PyTorch or CUDA without the recorder */
} program;

struct rc_descendants {
    char *rings, *variable;
    rc_map known; /* by pid, those that lived at the last look */
    RC_ARRAY(program) programs;
    double next_look;
};

static FILE *open_entry(uint64_t pid, const char *name)
{
    return fopen(rc_words_format("/proc/%" PRIu64 "/%s", pid, name).text, "re");
}

typedef struct status {
    uint64_t parent, size, stack;
} status;

static status read_status(uint64_t pid)
{
    enum {
        PARENT = 4,
        SIZE = 23,
        STACK = 28
    }; /* the fields' numbers in proc(5) */
    char line[1024] = "";
    FILE *file = open_entry(pid, "stat");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = 0;
        fclose(file);
    }
    uint64_t fields[STACK + 1] = {0};
    const char *at = strrchr(line, ')');
    for (int i = 3; at && i <= STACK && (at = strchr(at + 1, ' ')); i++)
        fields[i] = strtoull(at, NULL, 10);
    return (status){fields[PARENT], fields[SIZE], fields[STACK]};
}

static bool has_variable(uint64_t pid, const char *start)
{
    FILE *file = open_entry(pid, "environ");
    char *entry = NULL;
    size_t room = 0;
    bool found = false;
    while (file && !found && getdelim(&entry, &room, 0, file) > 0)
        found = strncmp(entry, start, strlen(start)) == 0;
    free(entry);
    if (file)
        fclose(file);
    return found;
}

static char *read_command(uint64_t pid)
{
    char line[PATH_MAX] = "";
    FILE *file = open_entry(pid, "cmdline");
    size_t size = file ? fread(line, 1, sizeof line - 1, file) : 0;
    if (file)
        fclose(file);
    const char *slash = strrchr(line, '/'), *start = slash ? slash + 1 : line;
    for (size_t i = 0; i + 1 < size; i++)
        line[i] = line[i] && line[i] != '\n' ? line[i] : ' ';
    return rc_string_format("%.*s%s", COMMAND_BYTES, size ? start : "a process",
                            strlen(start) > COMMAND_BYTES ? "..." : "");
}

/* One in a container may not. Where that cannot be asked, the answer is yes. */
static bool reaches_rings(const rc_descendants *watch, uint64_t pid)
{
    rc_path root = rc_path_format("/proc/%" PRIu64 "/root/.", pid);
    return access(rc_path_format("%s%s", root.text, watch->rings).text, F_OK) == 0 ||
           access(root.text, F_OK) != 0;
}

/* The recorder is loaded before PyTorch. CUDA loads it when it is first used, if the variables are there. */
static void read_libraries(const rc_descendants *watch, uint64_t pid, program *seen)
{
    bool recorder = false, torch = false, cuda = false;
    char line[PATH_MAX];
    FILE *file = open_entry(pid, "maps");
    while (file && fgets(line, sizeof line, file)) {
        if (!strstr(line, " r-xp ")) /* a linker maps libraries too */
            continue;
        recorder |= strstr(line, "/libreprocheck.so") != NULL;
        torch |= strstr(line, "/libtorch_cpu.so") != NULL;
        cuda |= strstr(line, "/libcuda.so") != NULL;
    }
    if (file)
        fclose(file);
    if ((!recorder && !torch && !cuda) || has_variable(pid, RC_RING_COMPILING_VARIABLE "="))
        return;
    bool has_rings = has_variable(pid, RC_RING_FOLDER_VARIABLE "=");
    bool is_lacking = torch || (cuda && !(has_rings && has_variable(pid, "CUDA_INJECTION64_PATH=")));
    /* Of a process that ended or began another program meanwhile, the answers above are mixed. */
    bool reaches = reaches_rings(watch, pid);
    if (read_status(pid).stack != seen->stack)
        return;
    /* A process that sets its title overwrites the variables that are shown here. */
    seen->is_recorded = recorder && (has_rings || torch) && reaches;
    if (!seen->is_recorded && !seen->command && (is_lacking || (recorder && !reaches)))
        seen->command = read_command(pid);
}

/* Returns what `known` is to hold for it. */
static uint64_t follow(rc_descendants *watch, uint64_t pid, uint64_t known, status now)
{
    if (!known || (now.stack && watch->programs.items[known - 2].stack != now.stack)) {
        RC_PUSH(&watch->programs, (program){.stack = now.stack});
        known = watch->programs.count + 1;
    }
    program *seen = &watch->programs.items[known - 2];
    if (now.stack && !seen->is_recorded && seen->size != now.size)
        read_libraries(watch, pid, seen);
    seen->size = now.size;
    return known;
}

/* An orphan is known by its environment. */
static bool is_descendant(const rc_descendants *watch, uint64_t pid, pid_t command)
{
    enum {
        DEPTH_LIMIT = 64 /* ids are reused, so parents that are read one by one could form a loop */
    };
    uint64_t above = pid;
    for (int depth = 0; above > 1 && depth < DEPTH_LIMIT; depth++, above = read_status(above).parent) {
        uint64_t known = rc_map_get(&watch->known, above);
        if (above == (uint64_t)command || known > STRANGER)
            return true;
        if (known)
            break;
    }
    return has_variable(pid, watch->variable);
}

/* `command` is 0 before there is one. */
static void look(rc_descendants *watch, pid_t command)
{
    rc_map alive = {0};
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        uint64_t pid = strtoull(entry->d_name, NULL, 10), known = rc_map_get(&watch->known, pid);
        if (!pid)
            continue;
        bool is_ours = known ? known > STRANGER : command && is_descendant(watch, pid, command);
        *rc_map_at(&alive, pid) = is_ours ? follow(watch, pid, known, read_status(pid)) : STRANGER;
    }
    if (all)
        closedir(all);
    rc_map_clear(&watch->known);
    watch->known = alive;
}

rc_descendants *rc_descendants_new(const char *rings)
{
    rc_descendants *watch = rc_memory_new(1, sizeof *watch);
    watch->rings = rc_string_copy(rings);
    watch->variable = rc_string_format(RC_RING_FOLDER_VARIABLE "=%s", rings);
    look(watch, 0);
    return watch;
}

void rc_descendants_free(rc_descendants *watch)
{
    if (!watch)
        return;
    for (size_t i = 0; i < watch->programs.count; i++)
        free(watch->programs.items[i].command);
    free(watch->programs.items);
    rc_map_clear(&watch->known);
    free(watch->rings);
    free(watch->variable);
    free(watch);
}

void rc_descendants_look(rc_descendants *watch, pid_t command)
{
    double start = rc_clock_seconds();
    if (start < watch->next_look)
        return;
    look(watch, command);
    double pause = PAUSE_FACTOR * (rc_clock_seconds() - start);
    watch->next_look = start + (pause < PAUSE_SECONDS           ? PAUSE_SECONDS
                                : pause < LONGEST_PAUSE_SECONDS ? pause
                                                                : LONGEST_PAUSE_SECONDS);
}

void rc_descendants_list_unrecorded(const rc_descendants *watch, rc_strings *commands)
{
    for (size_t i = 0; i < watch->programs.count && commands->count < LISTED; i++)
        if (watch->programs.items[i].command && !watch->programs.items[i].is_recorded)
            rc_strings_add_once(commands, rc_string_copy(watch->programs.items[i].command));
}
