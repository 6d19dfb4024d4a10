/* Questions about a CUfunction or a CUkernel. Neither kind of call accepts the other's handle. */
#include "driver.h"

#define REQUIRE_FUNCTION(handle) SIM_REQUIRE(sim_object_exists(SIM_FUNCTION, handle), INVALID_HANDLE)
#define REQUIRE_KERNEL(handle) SIM_REQUIRE(sim_object_exists(SIM_KERNEL, handle), INVALID_HANDLE)

struct sim_attributes sim_attributes_initial(const struct sim_routine *routine)
{
    const uint32_t *block = routine->required_block[0] ? routine->required_block : routine->maximum_block;
    return (struct sim_attributes){
        .values = {
            [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = block[0] ? block[0] * block[1] * block[2] : 1024,
            [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = routine->shared_bytes,
            [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = routine->local_bytes,
            [CU_FUNC_ATTRIBUTE_NUM_REGS] = 32,
            [CU_FUNC_ATTRIBUTE_PTX_VERSION] = routine->target,
            [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = 90,
            [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = SIM_SHARED_LIMIT - routine->shared_bytes,
            [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1,
            [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = routine->required_cluster[0],
            [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = routine->required_cluster[1],
            [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = routine->required_cluster[2],
        }};
}

/* What was set on the function wins over what was set on its kernel. */
int sim_function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    bool inherited = function->kernel && !(function->attributes.changed >> attribute & 1);
    return (inherited ? &function->kernel->attributes[function->module->context->device]
                      : &function->attributes)
        ->values[attribute];
}

static CUresult set_attribute(struct sim_attributes *attributes, CUfunction_attribute attribute, int value)
{
    SIM_REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                    attribute < CU_FUNC_ATTRIBUTE_MAX &&
                    attribute != CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET,
                INVALID_VALUE);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        SIM_REQUIRE(value >= 0 && value <= SIM_SHARED_OPT_IN_LIMIT -
                                               attributes->values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
                    INVALID_VALUE);
    attributes->values[attribute] = value;
    attributes->changed |= 1U << attribute;
    return CUDA_SUCCESS;
}

static CUresult describe_parameter(const struct sim_routine *routine, size_t index, size_t *offset,
                                   size_t *size)
{
    SIM_REQUIRE(index < routine->parameter_count, INVALID_VALUE);
    if (size)
        *size = routine->parameters[index].size;
    return SIM_ANSWER(offset, routine->parameters[index].offset);
}

SIM_API(cuFuncGetAttribute, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->hfunc);
    SIM_REQUIRE(call->attrib < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    return SIM_ANSWER(call->pi, sim_function_attribute(call->hfunc, call->attrib));
}

SIM_API(cuFuncSetAttribute, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->hfunc);
    return set_attribute(&call->hfunc->attributes, call->attrib, call->value);
}

SIM_API(cuFuncSetCacheConfig, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->hfunc);
    return CUDA_SUCCESS;
}

SIM_API(cuFuncLoad, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->function);
    return CUDA_SUCCESS;
}

SIM_API(cuFuncGetModule, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->hfunc);
    return SIM_ANSWER(call->hmod, call->hfunc->module);
}

SIM_API(cuFuncGetName, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->hfunc);
    return SIM_ANSWER(call->name, call->hfunc->routine->name);
}

SIM_API(cuFuncGetParamInfo, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->func);
    return describe_parameter(call->func->routine, call->paramIndex, call->paramOffset, call->paramSize);
}

SIM_API(cuKernelGetAttribute, SIM_PLAIN)
{
    REQUIRE_KERNEL(call->kernel);
    SIM_TRY(sim_device_check(call->dev));
    SIM_REQUIRE(call->attrib < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    return SIM_ANSWER(call->pi, call->kernel->attributes[call->dev].values[call->attrib]);
}

SIM_API(cuKernelSetAttribute, SIM_PLAIN)
{
    REQUIRE_KERNEL(call->kernel);
    SIM_TRY(sim_device_check(call->dev));
    return set_attribute(&call->kernel->attributes[call->dev], call->attrib, call->val);
}

SIM_API(cuKernelGetLibrary, SIM_PLAIN)
{
    REQUIRE_KERNEL(call->kernel);
    return SIM_ANSWER(call->pLib, call->kernel->library);
}

SIM_API(cuKernelGetName, SIM_PLAIN)
{
    REQUIRE_KERNEL(call->hfunc);
    return SIM_ANSWER(call->name, call->hfunc->routine->name);
}

SIM_API(cuKernelGetParamInfo, SIM_PLAIN)
{
    REQUIRE_KERNEL(call->kernel);
    return describe_parameter(call->kernel->routine, call->paramIndex, call->paramOffset, call->paramSize);
}

int sim_resident_blocks(unsigned threads, size_t shared_bytes)
{
    size_t by_threads = 2048 / sim_round_up(threads < 64 ? 64 : threads, 32),
           by_memory = (SIM_SHARED_OPT_IN_LIMIT + 1024) / (shared_bytes + 1024);
    return by_threads < by_memory ? by_threads : by_memory;
}

SIM_API(cuOccupancyMaxActiveBlocksPerMultiprocessor, SIM_PLAIN)
{
    REQUIRE_FUNCTION(call->func);
    return SIM_ANSWER(
        call->numBlocks,
        sim_resident_blocks(call->blockSize, call->func->routine->shared_bytes + call->dynamicSMemSize));
}
