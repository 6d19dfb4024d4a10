#include "record/collect/environment.h"

#include <fnmatch.h>
#include <gnu/libc-version.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *const allowed[] = {"OMP_*",
                                      "GOMP_*",
                                      "KMP_*",
                                      "MKL_*",
                                      "OPENBLAS_*",
                                      "ONEDNN_*",
                                      "DNNL_*",
                                      "ATEN_*",
                                      "TORCHINDUCTOR_*",
                                      "TORCHDYNAMO_*",
                                      "TORCH_COMPILE_*",
                                      "TORCH_CUDNN_*",
                                      "TORCH_ALLOW_*",
                                      "TORCH_BLAS_*",
                                      "PYTORCH_*ALLOC_CONF",
                                      "TRITON_*",
                                      "CUBLAS*",
                                      "CUDNN_*",
                                      "CUDA_VISIBLE_DEVICES",
                                      "CUDA_LAUNCH_BLOCKING",
                                      "CUDA_MODULE_LOADING",
                                      "NVIDIA_TF32_OVERRIDE",
                                      "NCCL_ALGO",
                                      "NCCL_PROTO",
                                      "NCCL_*CHANNELS",
                                      "PYTHONHASHSEED",
                                      "MALLOC_PERTURB_"};

/* Even under an allowed prefix, these may hold a secret or a private path. */
static const char *const refused[] = {"*KEY*",  "*TOKEN*", "*SECRET*", "*PASS*",  "*AUTH*",
                                      "*CRED*", "*URL*",   "*HOST*",   "*REDIS*", "*DIR*",
                                      "*PATH*", "*FILE*",  "*HOME*",   "*ROOT*"};

static bool matches(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

bool rc_environment_is_noted(const char *name, const char *value)
{
    return matches(allowed, RC_COUNT(allowed), name) && !matches(refused, RC_COUNT(refused), name) &&
           !strchr(value, '/');
}

static void note_variable(rc_facts *facts, const char *name, const char *value)
{
    if (!rc_environment_is_noted(name, value))
        return;
    char *key = rc_string_format("env.%s", name);
    rc_facts_set(facts, key, value);
    free(key);
}

static void note_processor(rc_facts *facts)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    while (file && fgets(line, sizeof line, file)) {
        const char *value = strstr(line, ": ");
        if (value && strncmp(line, "model name", 10) == 0) {
            line[strcspn(line, "\n")] = 0;
            rc_facts_set(facts, "cpu", value + 2);
            break;
        }
    }
    if (file)
        fclose(file);
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) == 0) {
        snprintf(line, sizeof line, "%d", CPU_COUNT(&usable));
        rc_facts_set(facts, "cpu.cores", line);
    }
}

void rc_environment_note(rc_facts *facts, const rc_facts *variables)
{
    struct utsname system;
    if (uname(&system) == 0) {
        char *text = rc_string_format("%s %s %s", system.sysname, system.release, system.machine);
        rc_facts_set(facts, "system", text);
        free(text);
    }
    rc_facts_set(facts, "glibc", gnu_get_libc_version());
    note_processor(facts);
    for (char **entry = environ; *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        char *name = rc_string_format("%.*s", (int)length, *entry);
        if ((*entry)[length])
            note_variable(facts, name, *entry + length + 1);
        free(name);
    }
    for (size_t i = 0; i < variables->count; i++)
        note_variable(facts, variables->items[i].key, variables->items[i].value);
}
