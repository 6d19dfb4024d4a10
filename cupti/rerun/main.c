/* reprocheck-rerun FOLDER REPEATS PATIENCE writes FOLDER/results, as docs/replay.md describes it. Each launch
 * is repeated alone, and each of its buffers is an output. */
#include "base/clock.h"
#include "base/table.h"
#include "cupti/rerun/rerun.h"
#include "trace/plan.h"
#include "trace/view.h"

#include <cjson/cJSON.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    KEPT_RESULTS = 2 /* distinct ones on disk: two show how far a race goes. As in rerun.py */
};

struct rc_rerun_driver rc_rerun_driver;

typedef struct tally {
    uint64_t repeats, distinct;
} tally;

void rc_rerun_fail(const char *format, ...)
{
    FILE *file = fopen(RC_PLAN_FAILURE, "we");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file ? file : stderr, format, arguments);
    va_end(arguments);
    _exit(!file || fclose(file) != 0);
}

void rc_rerun_check(CUresult result, const char *call)
{
    const char *name = NULL;
    if (result)
        rc_rerun_fail(
            "%s gave %s%s", call, !rc_rerun_driver.cuGetErrorName(result, &name) ? name : "an error",
            result == CUDA_ERROR_NO_BINARY_FOR_GPU ? ": the cubin is for another model of GPU" : "");
}

static void load_driver(void)
{
#define ROW(name, suffix, version) {#name #suffix, offsetof(struct rc_rerun_driver, name##suffix)},
    static const struct {
        const char *symbol;
        size_t offset;
    } calls[] = {RC_RERUN_CALLS(ROW)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        rc_rerun_fail("it needs NVIDIA's driver, and libcuda.so.1 is not installed");
    for (size_t i = 0; i < RC_COUNT(calls); i++) {
        void *address = dlsym(library, calls[i].symbol);
        if (!address)
            rc_rerun_fail("the driver has no %s. It must be for CUDA 12 or later", calls[i].symbol);
        memcpy((char *)&rc_rerun_driver + calls[i].offset, &address, sizeof address);
    }
    RC_MUST(cuInit, 0);
}

static void write_file(const char *path, const void *data, size_t size)
{
    rc_error error;
    if (!rc_file_write(path, data, size, &error))
        rc_rerun_fail("%s", error.message);
}

/* Returns the hash of all its outputs, and unless `kept` is negative, writes them as that result. */
static uint64_t read_outputs(const rc_rerun_launch *launch, int first_output, int kept)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < launch->saved.buffer_count; i++) {
        uint8_t *bytes = rc_memory_new(launch->buffers[i].content.size, 1);
        size_t size = rc_rerun_launch_read(launch, i, bytes);
        hash = rc_hash_mix(hash, rc_hash_bytes(bytes, size));
        if (kept >= 0)
            write_file(rc_path_format("results/result-%d-%d", kept, first_output + (int)i).text, bytes, size);
        free(bytes);
    }
    return hash;
}

static tally repeat(const rc_rerun_launch *launch, int first_output, uint64_t repeats, double patience)
{
    rc_map seen = {0};
    tally counts = {0};
    for (double deadline = rc_clock_seconds() + patience;
         counts.repeats < repeats || (seen.count == 1 && rc_clock_seconds() < deadline); counts.repeats++) {
        rc_rerun_launch_run(launch);
        if (rc_map_add(&seen, read_outputs(launch, first_output, -1)) && seen.count <= KEPT_RESULTS)
            read_outputs(launch, first_output, (int)seen.count - 1);
    }
    counts.distinct = seen.count;
    rc_map_clear(&seen);
    return counts;
}

/* The tally is that of the launch with the most distinct results. */
static tally repeat_all(cJSON *summary, uint64_t repeats, double patience)
{
    cJSON *types = cJSON_AddArrayToObject(summary, "outputs"),
          *names = cJSON_AddArrayToObject(summary, "launches");
    tally worst = {0};
    rc_rerun_launch launch;
    for (unsigned number = 0; rc_rerun_launch_open(&launch, number); number++) {
        tally counts = repeat(&launch, cJSON_GetArraySize(types), repeats, patience);
        worst = counts.distinct > worst.distinct ? counts : worst;
        for (uint32_t i = 0; i < launch.saved.buffer_count; i++) {
            rc_dtype dtype = launch.buffers[i].saved.dtype;
            bool whole = launch.buffers[i].content.size % rc_dtype_size(dtype) == 0;
            cJSON_AddItemToArray(types, cJSON_CreateString(rc_dtype_name(whole ? dtype : RC_BYTES)));
            cJSON_AddItemToArray(names, cJSON_CreateString(launch.name));
        }
        rc_rerun_launch_close(&launch);
    }
    return worst;
}

int main(int argc, char **argv)
{
    if (argc != 4 || chdir(argv[1]) != 0) {
        fputs("usage: reprocheck-rerun FOLDER REPEATS PATIENCE\n", stderr);
        return 2;
    }
    load_driver();
    uint64_t repeats = strtoull(argv[2], NULL, 10);
    double patience = strtod(argv[3], NULL);
    cJSON *summary = cJSON_CreateObject();
    tally worst = repeat_all(summary, repeats, 0);
    if (worst.distinct == 1 && patience > 0) {
        cJSON_Delete(summary);
        worst = repeat_all(summary = cJSON_CreateObject(), repeats, patience);
    }
    cJSON_AddNumberToObject(summary, "repeats", (double)worst.repeats);
    cJSON_AddNumberToObject(summary, "distinct", (double)worst.distinct);
    cJSON_AddStringToObject(summary, "no_reference", "a CUDA launch has no operators to run in float64");
    char *text = cJSON_Print(summary);
    if (!text)
        rc_memory_exhausted();
    write_file("results/results.json", text, strlen(text));
    free(text);
    cJSON_Delete(summary);
    return 0;
}
