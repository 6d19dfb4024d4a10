/* The driver will not give the program's addresses again. So every aligned word, in the arguments or in a
 * buffer, that points into a captured buffer is moved along with it. */
#include "cupti/rerun/rerun.h"
#include "record/guest/reprocheck.h"

enum {
    WORD = sizeof(uint64_t),
    LEFTOVER = 4,                   /* bytes at a time are compared with the leftovers */
    ALIGNMENT = 1024,               /* of an address, that is kept */
    DEFAULT_SHARED_BYTES = 48 << 10 /* CUDA refuses a launch with more, unless the function has opted in */
};

/* A pointer may point just past a buffer, but one inside another buffer wins. */
static const rc_rerun_buffer *find(const rc_rerun_launch *launch, uint64_t word, bool moved)
{
    const rc_rerun_buffer *found = NULL;
    /* No buffer lies below 4 GiB, so a smaller word is a number. */
    for (uint32_t i = 0; word >> 32 && i < launch->saved.buffer_count; i++) {
        const rc_rerun_buffer *buffer = &launch->buffers[i];
        uint64_t offset = word - (moved ? buffer->address : buffer->saved.address);
        if (offset < buffer->content.size)
            return buffer;
        found = offset == buffer->content.size ? buffer : found;
    }
    return found;
}

static void move_pointers(const rc_rerun_launch *launch, uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at + WORD <= size; at += WORD) {
        uint64_t word;
        memcpy(&word, bytes + at, WORD);
        const rc_rerun_buffer *buffer = find(launch, word, false);
        if (buffer)
            memcpy(bytes + at, &(uint64_t){word - buffer->saved.address + buffer->address}, WORD);
    }
}

static rc_rerun_buffer *neighbour(const rc_rerun_launch *launch, const rc_rerun_buffer *buffer, bool after)
{
    for (uint32_t i = 0; i < launch->saved.buffer_count; i++) {
        rc_rerun_buffer *other = &launch->buffers[i];
        const rc_rerun_buffer *low = after ? buffer : other, *high = after ? other : buffer;
        if (!other->saved.is_variable && high->saved.address > low->saved.address &&
            high->saved.address - low->saved.address == low->content.size)
            return other;
    }
    return NULL;
}

/* Buffers that were adjacent stay so: an array may run on from one mapping into the next. */
static void allocate(const rc_rerun_launch *launch, rc_rerun_buffer *first)
{
    size_t size = 0;
    if (first->saved.is_variable) {
        RC_MUST(cuModuleGetGlobal_v2, &first->address, &size, launch->module, first->name);
        if (size != first->content.size)
            rc_rerun_fail("the variable %s has another size in its cubin", first->name);
        return;
    }
    if (neighbour(launch, first, false))
        return;
    for (const rc_rerun_buffer *each = first; each; each = neighbour(launch, each, true))
        size += each->content.size;
    RC_MUST(cuMemAlloc_v2, &first->allocation, size + ALIGNMENT);
    CUdeviceptr start = first->allocation + (first->saved.address - first->allocation) % ALIGNMENT;
    for (rc_rerun_buffer *each = first; each; each = neighbour(launch, each, true))
        each->address = start + (each->saved.address - first->saved.address);
}

static void load_code(rc_rerun_launch *launch, unsigned number)
{
    int count;
    CUdevice device;
    CUcontext context;
    RC_MUST(cuDeviceGetCount, &count);
    RC_MUST(cuDeviceGet, &device, launch->saved.device < (uint32_t)count ? (int)launch->saved.device : 0);
    RC_MUST(cuDevicePrimaryCtxRetain, &context, device);
    RC_MUST(cuCtxSetCurrent, context);
    char *cubin = rc_file_text(rc_path_format(RC_CAPSULE_CUBIN, number).text);
    if (!cubin)
        rc_rerun_fail("the cubin of %s is missing", launch->name);
    RC_MUST(cuModuleLoadData, &launch->module, cubin);
    free(cubin);
    RC_MUST(cuModuleGetFunction, &launch->function, launch->module, launch->symbol);
    if (launch->saved.shared_bytes > DEFAULT_SHARED_BYTES)
        RC_MUST(cuFuncSetAttribute, launch->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                (int)launch->saved.shared_bytes);
}

static void read_buffers(rc_rerun_launch *launch, unsigned number, rc_cursor *in)
{
    launch->buffers = rc_memory_new(launch->saved.buffer_count, sizeof *launch->buffers);
    for (uint32_t i = 0; i < launch->saved.buffer_count; i++) {
        rc_rerun_buffer *buffer = &launch->buffers[i];
        rc_cursor_read(in, &buffer->saved, sizeof buffer->saved);
        buffer->name = rc_cursor_string(in);
        bool has_initial_copy =
            rc_file_map(rc_path_format(RC_CAPSULE_INITIAL_COPY, number, i).text, &buffer->initial_copy);
        in->failed |= !rc_file_map(rc_path_format(RC_CAPSULE_BUFFER, number, i).text, &buffer->content) ||
                      (has_initial_copy && buffer->initial_copy.size != buffer->content.size) ||
                      buffer->saved.dtype >= RC_DTYPE_COUNT;
    }
}

bool rc_rerun_launch_open(rc_rerun_launch *launch, unsigned number)
{
    *launch = (rc_rerun_launch){0};
    if (!rc_file_map(rc_path_format(RC_CAPSULE_LAUNCH, number).text, &launch->file))
        return false;
    rc_cursor in = {.at = launch->file.data, .left = launch->file.size};
    rc_cursor_read(&in, &launch->saved, sizeof launch->saved);
    launch->symbol = rc_cursor_string(&in);
    launch->name = rc_cursor_string(&in);
    in.failed |= launch->saved.parameter_count > in.left || launch->saved.buffer_count > in.left;
    rc_cursor parameters = in;
    for (uint32_t i = 0; !in.failed && i < launch->saved.parameter_count; i++)
        rc_cursor_take(&in, rc_cursor_word(&in));
    if (!in.failed)
        read_buffers(launch, number, &in);
    if (in.failed)
        rc_rerun_fail("the files of launch %u are malformed", number);

    load_code(launch, number);
    for (uint32_t i = 0; i < launch->saved.buffer_count; i++)
        allocate(launch, &launch->buffers[i]);
    for (uint32_t i = 0; i < launch->saved.buffer_count; i++) {
        rc_rerun_buffer *buffer = &launch->buffers[i];
        buffer->initial = rc_memory_copy(buffer->content.data, buffer->content.size);
        move_pointers(launch, buffer->initial, buffer->content.size);
    }
    launch->parameters = rc_memory_new(launch->saved.parameter_count, sizeof *launch->parameters);
    for (uint32_t i = 0; i < launch->saved.parameter_count; i++) {
        size_t size = rc_cursor_word(&parameters);
        launch->parameters[i] = rc_memory_copy(rc_cursor_take(&parameters, size), size);
        move_pointers(launch, launch->parameters[i], size);
    }
    return true;
}

void rc_rerun_launch_run(const rc_rerun_launch *launch)
{
    const rc_saved_launch *saved = &launch->saved;
    for (uint32_t i = 0; i < saved->buffer_count; i++)
        RC_MUST(cuMemcpyHtoD_v2, launch->buffers[i].address, launch->buffers[i].initial,
                launch->buffers[i].content.size);
    CUlaunchAttribute attributes[2] = {0};
    CUlaunchConfig configuration = {
        saved->grid[0],  saved->grid[1],      saved->grid[2], saved->block[0], saved->block[1],
        saved->block[2], saved->shared_bytes, NULL,           attributes,      0};
    if (saved->cooperative)
        attributes[configuration.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (saved->cluster[0])
        attributes[configuration.numAttrs++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {saved->cluster[0], saved->cluster[1], saved->cluster[2]}};
    RC_MUST(cuLaunchKernelEx, &configuration, launch->function, launch->parameters, NULL);
    RC_MUST(cuStreamSynchronize, NULL);
}

size_t rc_rerun_launch_read(const rc_rerun_launch *launch, unsigned buffer, uint8_t *out)
{
    const rc_rerun_buffer *read = &launch->buffers[buffer];
    size_t size = read->content.size;
    RC_MUST(cuMemcpyDtoH_v2, out, read->address, size);
    if (memcmp(out, read->initial, size) == 0)
        return 0;
    for (size_t at = 0; at + WORD <= size; at += WORD) {
        uint64_t word;
        memcpy(&word, out + at, WORD);
        if (find(launch, word, true))
            memset(out + at, 0, WORD);
    }
    for (size_t at = 0; at < read->initial_copy.size; at += LEFTOVER) {
        size_t length = size - at < LEFTOVER ? size - at : LEFTOVER;
        if (memcmp(out + at, read->initial_copy.data + at, length) == 0)
            memset(out + at, 0, length);
    }
    return size;
}

void rc_rerun_launch_close(rc_rerun_launch *launch)
{
    for (uint32_t i = 0; i < launch->saved.buffer_count; i++) {
        rc_rerun_buffer *buffer = &launch->buffers[i];
        if (buffer->allocation)
            RC_MUST(cuMemFree_v2, buffer->allocation);
        free(buffer->initial);
        rc_file_unmap(&buffer->content);
        rc_file_unmap(&buffer->initial_copy);
    }
    for (uint32_t i = 0; i < launch->saved.parameter_count; i++)
        free(launch->parameters[i]);
    RC_MUST(cuModuleUnload, launch->module);
    free(launch->parameters);
    free(launch->buffers);
    rc_file_unmap(&launch->file);
}
