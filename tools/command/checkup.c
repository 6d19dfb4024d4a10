#include "tools/command/checkup.h"

#include "base/program.h"
#include "disassembly/disassembler.h"
#include "tools/command/installation.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    IMPORT_SECONDS = 300, /* on a cold network file system */
    BUILD_SECONDS = 1800  /* for compiling the binding on a slow or busy machine */
};

/* Prints lines of a name, "ok", "absent" or "failed", and a detail. */
static const char describe_python[] =
    "import sys\n"
    "if sys.version_info < (3, 10):\n" /* which could not even import the package */
    "    print('python\\tfailed\\t%s is Python %s, and only 3.10 or later can be recorded. '\n"
    "          'Activate the environment that you train in.' % (sys.executable, sys.version.split()[0]))\n"
    "else:\n"
    "    sys.path.append(sys.argv[1]); from reprocheck_torch import doctor; doctor.main()";

void rc_checkup_add(rc_checkup *checkup, const char *name, rc_health health, const char *format, ...)
{
    char detail[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    RC_PUSH(&checkup->checks, (rc_check){rc_string_copy(name), rc_string_copy(detail), health});
}

void rc_checkup_clear(rc_checkup *checkup)
{
    for (size_t i = 0; i < checkup->checks.count; i++) {
        free(checkup->checks.items[i].name);
        free(checkup->checks.items[i].detail);
    }
    free(checkup->checks.items);
}

static void add_python_lines(rc_checkup *checkup, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *name = strsep(&line, "\t"), *word = strsep(&line, "\t");
        if (!line)
            continue;
        /* The probes then find CUPTI among this Python's wheels, as a recording of it would. */
        if (strcmp(name, "prefix") == 0)
            setenv("VIRTUAL_ENV", line, 0);
        else
            rc_checkup_add(checkup, name,
                           strcmp(word, "ok") == 0       ? RC_HEALTH_OK
                           : strcmp(word, "absent") == 0 ? RC_HEALTH_ABSENT
                                                         : RC_HEALTH_FAILED,
                           "%s", line);
    }
}

void rc_checkup_files(rc_checkup *checkup)
{
    static const char *const needed[] = {RC_INSTALLED_PYTHON, RC_INSTALLED_BINDING, RC_INSTALLED_LIBRARY,
                                         RC_INSTALLED_HEADER};
    rc_error error;
    rc_facts variables = {0};
    bool whole = rc_installation_inject(&variables, &error);
    rc_facts_clear(&variables);
    for (size_t i = 0; whole && i < RC_COUNT(needed); i++) {
        char *path = rc_installation_find(needed[i]);
        whole = path || rc_installation_miss(needed[i], &error);
        free(path);
    }
    char *home = rc_installation_find("");
    if (whole && home)
        rc_checkup_add(checkup, "files", RC_HEALTH_OK, "%s", home);
    else
        rc_checkup_add(checkup, "files", RC_HEALTH_FAILED, "%s.", error.message);
    free(home);
}

void rc_checkup_python(rc_checkup *checkup, bool prepare)
{
    rc_error error = {.message = "It cannot be examined without reprocheck's own files"};
    char *python = rc_disassembler_find_on_path("python"), *lines = NULL;
    python = python ? python : rc_disassembler_find_on_path("python3");
    if (!python) {
        rc_checkup_add(checkup, "python", prepare ? RC_HEALTH_FAILED : RC_HEALTH_ABSENT,
                       "There is none on PATH.");
        return;
    }
    char *package = rc_installation_find(RC_INSTALLED_PYTHON);
    if (package) {
        const char *arguments[] = {python, "-c", describe_python, package, prepare ? "--prepare" : NULL,
                                   NULL};
        lines = rc_program_output(arguments, prepare ? BUILD_SECONDS : IMPORT_SECONDS, &error);
    }
    if (lines)
        add_python_lines(checkup, lines);
    else
        rc_checkup_add(checkup, "python", RC_HEALTH_FAILED, "%s.", error.message);
    free(package);
    free(lines);
    free(python);
}

void rc_checkup_disassemblers(rc_checkup *checkup)
{
    const struct {
        const char *name;
        char *path;
        const char *remedy;
    } tools[] = {{"objdump", rc_disassembler_find_on_path("objdump"), "install binutils"},
                 {"nvdisasm", rc_disassembler_find_nvdisasm(), RC_NVDISASM_REMEDY}};
    for (size_t i = 0; i < RC_COUNT(tools); i++) {
        if (tools[i].path)
            rc_checkup_add(checkup, tools[i].name, RC_HEALTH_OK, "%s", tools[i].path);
        else
            rc_checkup_add(
                checkup, tools[i].name, RC_HEALTH_ABSENT,
                "`diff` finds the kernel without it, but cannot read its machine code. To get it: %s",
                tools[i].remedy);
        free(tools[i].path);
    }
}
