/* Two copies of CUPTI in one process collide, so a copy that the program has loaded is the only one tried.
 * After that come the copies beside its CUDA runtime, on the loader's path, in its Python's wheels and in the
 * toolkit. A CUPTI that is newer than the driver refuses to start, and then the next is tried. */
#include "cupti/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define COUNT(table) (sizeof(table) / sizeof *(table))

static const char *const names[] = {"libcupti.so.13", "libcupti.so.12"};
static const char *const beside_runtime[] = {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                             "../../../extras/CUPTI/lib64"};
static const char *const beside_program[] = {"../lib*/python3*/*-packages/nvidia/*/lib"};
static const char *const in_toolkit[] = {"lib64", "extras/CUPTI/lib64"};

typedef struct search {
    rc_cupti *cupti;
    CUpti_CallbackFunc callback;
    CUptiResult result;
    bool found;
    char rival[CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN];
    char loaded[PATH_MAX], runtime[PATH_MAX];
} search;

static bool is_over(const search *state)
{
    return state->found && (state->result == CUPTI_SUCCESS ||
                            state->result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
}

static void try_file(search *state, const char *path)
{
    void *library = is_over(state) ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    rc_cupti *cupti = state->cupti;
    __typeof__(cuptiSubscribe) *subscribe = dlsym(library, "cuptiSubscribe");
    __typeof__(cuptiSubscribe_v2) *subscribe_by_name = dlsym(library, "cuptiSubscribe_v2");
    cupti->enable = dlsym(library, "cuptiEnableCallback");
    cupti->name_of = dlsym(library, "cuptiGetCallbackName");
    if (!subscribe || !cupti->enable)
        return;
    CUpti_SubscriberParams named = {.structSize =
                                        CUPTI_CALLBACK_STRUCT_SIZE(CUpti_SubscriberParams, oldSubscriberSize),
                                    .subscriberName = "reprocheck",
                                    .oldSubscriberName = state->rival,
                                    .oldSubscriberSize = sizeof state->rival};
    state->found = true;
    state->result = subscribe_by_name ? subscribe_by_name(&cupti->subscriber, state->callback, NULL, &named)
                                      : subscribe(&cupti->subscriber, state->callback, NULL);
    Dl_info where;
    snprintf(cupti->path, sizeof cupti->path, "%.500s", dladdr(subscribe, &where) ? where.dli_fname : path);
}

static void try_folders(search *state, const char *base, int length, const char *const *folders, size_t count)
{
    for (size_t i = 0; base && base[0] == '/' && i < count * COUNT(names) && !is_over(state); i++) {
        char pattern[PATH_MAX];
        glob_t matches = {0};
        snprintf(pattern, sizeof pattern, "%.*s/%s/%s", length, base, folders[i % count], names[i / count]);
        if (glob(pattern, 0, NULL, &matches) == 0)
            try_file(state, matches.gl_pathv[0]);
        globfree(&matches);
    }
}

static void try_beside(search *state, const char *file, const char *const *folders, size_t count)
{
    const char *slash = file ? strrchr(file, '/') : NULL;
    if (slash)
        try_folders(state, file, (int)(slash - file), folders, count);
}

static int note_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    search *state = context;
    if (strstr(library->dlpi_name, "/libcupti"))
        snprintf(state->loaded, sizeof state->loaded, "%s", library->dlpi_name);
    if (strstr(library->dlpi_name, "/libcudart"))
        snprintf(state->runtime, sizeof state->runtime, "%s", library->dlpi_name);
    return 0;
}

static void try_everywhere(search *state)
{
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    char program[PATH_MAX];
    try_beside(state, state->runtime, beside_runtime, COUNT(beside_runtime));
    for (size_t i = 0; i < COUNT(names); i++)
        try_file(state, names[i]);
    try_beside(state, (const char *)getauxval(AT_EXECFN), beside_program, COUNT(beside_program));
    /* PyTorch's own wheels are the only copy that most users have. */
    const char *environments[] = {getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX")};
    for (size_t i = 0; i < COUNT(environments); i++) {
        snprintf(program, sizeof program, "%s/bin/python", environments[i] ? environments[i] : ".");
        try_beside(state, program, beside_program, COUNT(beside_program));
    }
    for (size_t i = 0; i < COUNT(toolkits); i++)
        try_folders(state, toolkits[i], PATH_MAX / 2, in_toolkit, COUNT(in_toolkit));
}

static void explain(const search *state)
{
    rc_cupti *cupti = state->cupti;
    if (!state->found)
        snprintf(cupti->failure, sizeof cupti->failure,
                 "libcupti was not found. Run `pip install nvidia-cuda-cupti`, or set " RC_CUPTI_VARIABLE
                 " to its path");
    else if (state->result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        snprintf(cupti->failure, sizeof cupti->failure,
                 "CUPTI serves one tool at a time, and %.60s has it. Record without that tool",
                 state->rival[0] ? state->rival : "a profiler or debugger");
    else
        snprintf(
            cupti->failure, sizeof cupti->failure,
            "%.200s does not start (CUPTI error %d), and may be newer than the driver. Set " RC_CUPTI_VARIABLE
            " to the path of an older one",
            cupti->path, state->result);
}

bool rc_cupti_subscribe(rc_cupti *cupti, CUpti_CallbackFunc callback)
{
    search state = {.cupti = cupti, .callback = callback};
    const char *chosen = getenv(RC_CUPTI_VARIABLE);
    dl_iterate_phdr(note_library, &state);
    if (chosen && *chosen)
        try_file(&state, chosen);
    else if (state.loaded[0])
        try_file(&state, state.loaded);
    else
        try_everywhere(&state);
    if (state.found && state.result == CUPTI_SUCCESS)
        return true;
    explain(&state);
    return false;
}
