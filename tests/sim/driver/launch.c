/* Kernel launches: their limits, their arguments and their execution. */
#include "driver.h"

/* Counts runs by kernel name, so that a tool's own launches leave the program's block orders alone. */
static uint64_t next_seed(const char *name)
{
    static struct tally {
        uint64_t name, state;
    } * tallies;
    static size_t count;
    uint64_t hash = 0;
    while (*name)
        hash = hash * 0x100000001b3 + (unsigned char)*name++;
    size_t index = 0;
    while (index < count && tallies[index].name != hash)
        index++;
    if (index == count)
        *SIM_APPEND(tallies, count) = (struct tally){hash, hash ^ sim_switch("SIM_SEED", 0)};
    return sim_random(&tallies[index].state);
}

static enum sim_outcome run_kernel(struct sim_work *work)
{
    struct sim_action *action = work->action;
    CUfunction function = action->launch.function;
    if (!sim_object_exists(SIM_FUNCTION, function) || function->module->id != action->launch.module_id) {
        fputs("sim: a kernel ran after its module was unloaded\n", stderr);
        return SIM_TRAPPED;
    }
    if (!work->grid)
        work->grid = sim_grid_create(function->module->program, function->routine, &action->launch.geometry,
                                     action->bytes, next_seed(function->routine->name));
    return sim_grid_advance(work->grid, sim_region_resolve, work->context);
}

static CUresult check_geometry(CUfunction function, const struct sim_geometry *geometry,
                               const unsigned *cluster)
{
    static const uint32_t grid_limits[] = {INT32_MAX, 65535, 65535}, block_limits[] = {1024, 1024, 64};
    uint64_t threads = 1, blocks = 1, cluster_blocks = 1;
    for (int axis = 0; axis < 3; axis++) {
        SIM_REQUIRE(geometry->grid[axis] - 1 < grid_limits[axis] &&
                        geometry->block[axis] - 1 < block_limits[axis],
                    INVALID_VALUE);
        SIM_REQUIRE(!function->routine->required_block[axis] ||
                        function->routine->required_block[axis] == geometry->block[axis],
                    INVALID_VALUE);
        unsigned required = sim_function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
        unsigned extent = cluster[axis] ? cluster[axis] : required ? required : 1;
        SIM_REQUIRE(geometry->grid[axis] % extent == 0 && (!required || extent == required),
                    INVALID_CLUSTER_SIZE);
        threads *= geometry->block[axis];
        blocks *= geometry->grid[axis];
        cluster_blocks *= extent;
    }
    SIM_REQUIRE(threads <=
                    (unsigned)sim_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                INVALID_VALUE);
    SIM_REQUIRE(geometry->shared_bytes <= (unsigned)sim_function_attribute(
                                              function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
                INVALID_VALUE);
    SIM_REQUIRE(
        cluster_blocks <=
            (sim_function_attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) ? 16 : 8),
        INVALID_CLUSTER_SIZE);
    uint64_t resident =
        (uint64_t)SIM_MULTIPROCESSORS *
        sim_resident_blocks(threads, function->routine->shared_bytes + geometry->shared_bytes);
    SIM_REQUIRE(!geometry->cooperative || blocks <= resident, COOPERATIVE_LAUNCH_TOO_LARGE);
    return CUDA_SUCCESS;
}

/* Whatever the caller does not supply, such as padding or the rest of a short buffer, is garbage. */
static CUresult pack(unsigned char *bytes, const struct sim_routine *routine, void **parameters, void **extra)
{
    sim_scribble(bytes, routine->parameter_bytes);
    SIM_REQUIRE(!(parameters && extra) && (parameters || extra || !routine->parameter_count), INVALID_VALUE);
    for (size_t index = 0; parameters && index < routine->parameter_count; index++) {
        SIM_REQUIRE(parameters[index], INVALID_VALUE);
        memcpy(bytes + routine->parameters[index].offset, parameters[index], routine->parameters[index].size);
    }
    if (!extra)
        return CUDA_SUCCESS;
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    SIM_REQUIRE(buffer && size, INVALID_VALUE);
    SIM_REQUIRE(*size <= sim_round_up(routine->parameter_bytes, 16), LAUNCH_OUT_OF_RESOURCES);
    memcpy(bytes, buffer, *size < routine->parameter_bytes ? *size : routine->parameter_bytes);
    return CUDA_SUCCESS;
}

static CUresult make_action(CUfunction function, struct sim_geometry geometry, const unsigned *cluster,
                            CUcontext context, void **parameters, void **extra, struct sim_action **made)
{
    if (sim_object_exists(SIM_KERNEL, function))
        SIM_TRY(sim_kernel_load((CUkernel)function, context, &function));
    else
        SIM_REQUIRE(context == sim_context_current(), INVALID_HANDLE);
    SIM_REQUIRE(sim_object_exists(SIM_FUNCTION, function) && function->module->context == context,
                INVALID_HANDLE);
    SIM_TRY(check_geometry(function, &geometry, cluster));
    struct sim_action *action = *made = sim_action_create(run_kernel, function->routine->parameter_bytes);
    action->type = CU_GRAPH_NODE_TYPE_KERNEL;
    action->launch = (__typeof__(action->launch)){function, function->module->id, geometry};
    CUresult result = pack(action->bytes, function->routine, parameters, extra);
    if (result != CUDA_SUCCESS)
        free(action);
    return result;
}

static CUresult launch(CUfunction function, struct sim_geometry geometry, const unsigned *cluster,
                       CUstream stream, void **parameters, void **extra)
{
    struct sim_action *action;
    SIM_TRY(sim_stream_prepare(&stream));
    SIM_TRY(make_action(function, geometry, cluster, stream->context, parameters, extra, &action));
    sim_stream_submit(stream, action);
    return CUDA_SUCCESS;
}

#define GEOMETRY(from, cooperative)                                                                          \
    ((struct sim_geometry){{(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                           \
                           {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                        \
                           (from)->sharedMemBytes,                                                           \
                           cooperative})

CUresult sim_launch_action(const CUDA_KERNEL_NODE_PARAMS *kernel, struct sim_action **action)
{
    SIM_REQUIRE(kernel, INVALID_VALUE);
    return make_action(kernel->func, GEOMETRY(kernel, false), (unsigned[3]){0}, sim_context_current(),
                       kernel->kernelParams, kernel->extra, action);
}

SIM_API(cuLaunchKernel, SIM_PLAIN)
{
    return launch(call->f, GEOMETRY(call, false), (unsigned[3]){0}, call->hStream, call->kernelParams,
                  call->extra);
}

SIM_API(cuLaunchCooperativeKernel, SIM_PLAIN)
{
    return launch(call->f, GEOMETRY(call, true), (unsigned[3]){0}, call->hStream, call->kernelParams, NULL);
}

SIM_API(cuLaunchKernelEx, SIM_PLAIN)
{
    const CUlaunchConfig *config = call->config;
    SIM_REQUIRE(config, INVALID_VALUE);
    unsigned cluster[3] = {0};
    bool cooperative = false;
    for (unsigned index = 0; index < config->numAttrs; index++) {
        const CUlaunchAttribute *attribute = &config->attrs[index];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            cooperative = attribute->value.cooperative;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(cluster, &attribute->value.clusterDim, sizeof cluster);
    }
    return launch(call->f, GEOMETRY(config, cooperative), cluster, config->hStream, call->kernelParams,
                  call->extra);
}

const char *sim_launch_symbol(const struct sim_entry *entry, const void *call)
{
    void *handle = NULL;
    if (strcmp(entry->base_name, "cuLaunchKernel") == 0)
        handle = ((const cuLaunchKernel_params *)call)->f;
    else if (strcmp(entry->base_name, "cuLaunchKernelEx") == 0)
        handle = ((const cuLaunchKernelEx_params *)call)->f;
    else if (strcmp(entry->base_name, "cuLaunchCooperativeKernel") == 0)
        handle = ((const cuLaunchCooperativeKernel_params *)call)->f;
    if (!handle)
        return NULL;
    if (sim_object_exists(SIM_KERNEL, handle))
        return ((CUkernel)handle)->routine->name;
    return sim_object_exists(SIM_FUNCTION, handle) ? ((CUfunction)handle)->routine->name : NULL;
}
