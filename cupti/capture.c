/* Each launch is saved with the memory as it was just before it, so that it can be run alone, whatever copies
 * and fills came between the launches of an operator. */
#include "cupti/capture.h"

#include "cupti/capsule.h"
#include "cupti/modules.h"
#include "trace/plan.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    PIECE = 16 << 20, /* a buffer goes to disk through this much host memory, however large it is */
    COPIES = 4        /* of a buffer on disk: itself, its leftovers and two results */
};

static _Thread_local unsigned launches; /* that are saved in this scope's folder */

__attribute__((format(printf, 1, 2))) static FILE *create(const char *format, ...)
{
    char name[64], path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "%s/" RC_PLAN_LAUNCHES, rc_capture_folder());
    if (mkdir(path, 0700) == 0)
        launches = 0;
    snprintf(path, sizeof path, "%s/" RC_PLAN_LAUNCHES "/%s", rc_capture_folder(), name);
    return fopen(path, "we");
}

static void fail(const char *reason)
{
    FILE *file = create(RC_PLAN_FAILURE);
    if (file) {
        fputs(reason, file);
        fclose(file);
    }
}

static void put_file(FILE *file, const void *data, size_t size)
{
    bool written = file && data && fwrite(data, 1, size, file) == size;
    if (!file || fclose(file) != 0 || !written)
        fail(strerror(errno));
}

static void put_memory(FILE *file, uint64_t address, uint64_t size, bool on_host)
{
    if (on_host) {
        put_file(file, (const void *)address, size);
        return;
    }
    void *piece = malloc(PIECE);
    bool good = file && piece;
    for (uint64_t at = 0; good && at < size; at += PIECE) {
        size_t length = size - at < PIECE ? size - at : PIECE;
        good = RC_DRIVER_DID(cuMemcpyDtoH_v2, piece, address + at, length) &&
               fwrite(piece, 1, length, file) == length;
    }
    if (!file || fclose(file) != 0 || !good)
        fail("its memory could not be copied to a file");
    free(piece);
}

/* The type of the plain pointer parameter that gave a buffer its name. */
static rc_dtype dtype_of(const rc_function *function, const rc_pointer *pointer)
{
    char *end;
    size_t prefix = strlen("argument ");
    size_t index = strncmp(pointer->name, "argument ", prefix) == 0
                       ? strtoul(pointer->name + prefix, &end, 10)
                       : SIZE_MAX;
    return index < function->parameter_count && !*end ? function->parameters[index].pointee : RC_BYTES;
}

static void put_buffer(rc_bytes *out, const rc_launch_capture *capture, unsigned index)
{
    const rc_pointer *pointer = rc_operands_pointer(capture->operands, index);
    const rc_holder *holder = rc_operands_holder(capture->operands, index);
    const rc_allocation *allocation = &holder->allocation;
    rc_saved_buffer saved = {allocation->address, dtype_of(capture->function, pointer), false};
    const char *name = pointer->name;
    for (size_t i = 0; i < capture->function->variable_count; i++) {
        if (capture->function->variables[i].address == allocation->address) {
            saved.is_variable = true;
            name = capture->function->variables[i].name;
        }
    }
    rc_bytes_put(out, &saved, sizeof saved);
    rc_bytes_put_string(out, name);
    if (!rc_holder_is_readable(holder, capture->stream)) {
        fail("it was given memory of another GPU or process");
        return;
    }
    put_memory(create(RC_CAPSULE_BUFFER, launches, index), allocation->address, allocation->size,
               holder->area.kind >= RC_AREA_PINNED);
    uint64_t initial_copy = rc_operands_contents(capture->operands, index)->initial_copy;
    if (initial_copy && capture->is_bare)
        put_memory(create(RC_CAPSULE_INITIAL_COPY, launches, index), initial_copy, allocation->size, false);
}

static rc_saved_launch describe(const rc_launch_capture *capture)
{
    rc_saved_launch saved = {.shared_bytes = capture->launch->shared_bytes,
                             .cooperative = capture->cooperative,
                             .device = (uint32_t)rc_stream_device(capture->stream),
                             .parameter_count = (uint32_t)capture->function->parameter_count,
                             .buffer_count = (uint32_t)rc_operands_count(capture->operands)};
    memcpy(saved.grid, capture->launch->grid, sizeof saved.grid);
    memcpy(saved.block, capture->launch->block, sizeof saved.block);
    for (unsigned i = 0; capture->configuration && i < capture->configuration->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &capture->configuration->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            saved.cooperative = attribute->value.cooperative != 0;
        else if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(saved.cluster, &attribute->value.clusterDim, sizeof saved.cluster);
    }
    return saved;
}

static const char *why_not(const rc_launch_capture *capture)
{
    if (!capture->stream->context || !rc_driver_is_usable())
        return "the driver may not be called while it is launched";
    if (!capture->function->has_layout || capture->operands->incomplete)
        return "its arguments, or the buffers that they point to, could not all be found";
    if (rc_function_is_collective(capture->function))
        return "it is a collective, whose result depends on the other ranks";
    double bytes = 0;
    for (size_t i = 0; i < rc_operands_count(capture->operands); i++)
        bytes += (double)rc_operands_holder(capture->operands, i)->allocation.size;
    struct statvfs disk;
    bool fits = statvfs(rc_capture_folder(), &disk) != 0 || !disk.f_blocks ||
                COPIES * bytes < (double)disk.f_bavail * (double)disk.f_frsize;
    return fits ? NULL : "its buffers would not fit on the disk under TMPDIR";
}

void rc_launch_capture_begin(const rc_launch_capture *capture)
{
    static const char described[] = "{\"front_end\": \"cuda\"}\n";
    put_file(create("kernel.json"), described, strlen(described));
    const char *reason = why_not(capture);
    if (reason) {
        fail(reason);
        return;
    }
    rc_stream_wait(capture->stream);
    rc_saved_launch saved = describe(capture);
    rc_bytes out = {0};
    rc_bytes_put(&out, &saved, sizeof saved);
    rc_bytes_put_string(&out, capture->function->symbol);
    rc_bytes_put_string(&out, capture->function->name);
    for (size_t i = 0; i < saved.parameter_count; i++) {
        rc_cursor given = rc_arguments_bytes(capture->function, capture->values, capture->extra, i);
        rc_bytes_put_word(&out, capture->function->parameters[i].size);
        rc_bytes_put(&out, given.at, given.left);
        for (size_t at = given.left; at < capture->function->parameters[i].size; at++)
            rc_bytes_put(&out, "", 1);
    }
    for (unsigned i = 0; i < saved.buffer_count; i++)
        put_buffer(&out, capture, i);
    put_file(create(RC_CAPSULE_LAUNCH, launches), out.failed ? NULL : out.data, out.size);
    rc_bytes_clear(&out);
}

static void put_cubin(const rc_elf *cubin, void *context)
{
    (void)context;
    put_file(create(RC_CAPSULE_CUBIN, launches), cubin->data, cubin->size);
}

void rc_launch_capture_end(const rc_function *function)
{
    if (!rc_modules_visit(function->symbol, function->owner, NULL, put_cubin, NULL))
        fail("the driver did not show its cubin");
    launches++;
}
