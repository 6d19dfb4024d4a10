/* Launches, and questions about kernels. */
#include "runtime.h"

static _Thread_local struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} configurations[16];
static _Thread_local size_t depth;

SIM_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                cudaStream_t stream)
{
    if (depth == SIM_COUNT(configurations))
        return 1;
    configurations[depth++] = (struct configuration){grid, block, shared_bytes, stream};
    return 0;
}

SIM_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                                  cudaStream_t *stream)
{
    if (!depth)
        return cudaErrorMissingConfiguration;
    const struct configuration *top = &configurations[--depth];
    *grid = top->grid;
    *block = top->block;
    *shared_bytes = top->shared_bytes;
    *stream = top->stream;
    return cudaSuccess;
}

static CUresult find_function(const void *host, CUfunction *function)
{
    CUkernel kernel;
    SIM_TRY(sim_registry_kernel(host, &kernel));
    return cuKernelGetFunction(function, kernel);
}

static CUresult find_launch_handle(const void *host, CUfunction *handle)
{
    return sim_switch("SIM_KERNEL_HANDLES", 1) ? sim_registry_kernel(host, (CUkernel *)handle)
                                               : find_function(host, handle);
}

#define GEOMETRY(from, shared_bytes)                                                                         \
    (from)->gridDim.x, (from)->gridDim.y, (from)->gridDim.z, (from)->blockDim.x, (from)->blockDim.y,         \
        (from)->blockDim.z, (from)->shared_bytes, (from)->stream

SIM_RUNTIME_API(cudaLaunchKernel_v7000, SIM_CONTEXT)
{
    CUfunction handle;
    SIM_TRY(find_launch_handle(call->func, &handle));
    return PTSZ(cuLaunchKernel)(handle, GEOMETRY(call, sharedMem), call->args, NULL);
}

SIM_RUNTIME_API(cudaLaunchCooperativeKernel_v9000, SIM_CONTEXT)
{
    CUfunction handle;
    SIM_TRY(find_launch_handle(call->func, &handle));
    return PTSZ(cuLaunchCooperativeKernel)(handle, GEOMETRY(call, sharedMem), call->args);
}

SIM_RUNTIME_API(cudaLaunchKernelExC_v11060, SIM_CONTEXT)
{
    CUfunction handle;
    SIM_TRY(find_launch_handle(call->func, &handle));
    CUlaunchConfig config = {GEOMETRY(call->config, dynamicSmemBytes),
                             (CUlaunchAttribute *)call->config->attrs, call->config->numAttrs};
    return PTSZ(cuLaunchKernelEx)(&config, handle, call->args, NULL);
}

/* The handle only ever comes back through __cudaLaunchKernel, so the host address serves. */
SIM_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host)
{
    *kernel = (cudaKernel_t)host;
    return cudaSuccess;
}

static CUresult run_launch(const void *call)
{
    return sim_cudaLaunchKernel_v7000(call);
}

SIM_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                          size_t shared_bytes, cudaStream_t stream)
{
    return sim_runtime_dispatch(
        run_launch, &(cudaLaunchKernel_v7000_params){kernel, grid, block, arguments, shared_bytes, stream},
        SIM_CONTEXT, false);
}

SIM_EXPORT cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                               size_t shared_bytes, cudaStream_t stream)
{
    return sim_runtime_dispatch(
        run_launch, &(cudaLaunchKernel_v7000_params){kernel, grid, block, arguments, shared_bytes, stream},
        SIM_CONTEXT, true);
}

SIM_RUNTIME_API(cudaGetFuncBySymbol_v11000, SIM_CONTEXT)
{
    return find_function(call->symbolPtr, call->functionPtr);
}

SIM_RUNTIME_API(cudaFuncSetAttribute_v9000, SIM_CONTEXT)
{
    CUfunction function;
    SIM_TRY(find_function(call->func, &function));
    return cuFuncSetAttribute(function, (CUfunction_attribute)call->attr, call->value);
}

SIM_RUNTIME_API(cudaFuncGetAttributes_v3020, SIM_CONTEXT)
{
    CUfunction function;
    int values[CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET];
    SIM_TRY(find_function(call->func, &function));
    for (size_t index = 0; index < SIM_COUNT(values); index++)
        SIM_TRY(cuFuncGetAttribute(&values[index], index, function));
    *call->attr = (struct cudaFuncAttributes){
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .sharedSizeBytes = values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .localSizeBytes = values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
    };
    return CUDA_SUCCESS;
}

SIM_RUNTIME_API(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags_v7000, SIM_CONTEXT)
{
    CUfunction function;
    SIM_TRY(find_function(call->func, &function));
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(call->numBlocks, function, call->blockSize,
                                                       call->dynamicSMemSize);
}

SIM_RUNTIME_API(cudaOccupancyMaxActiveBlocksPerMultiprocessor_v6050, SIM_CONTEXT)
{
    CUfunction function;
    SIM_TRY(find_function(call->func, &function));
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(call->numBlocks, function, call->blockSize,
                                                       call->dynamicSMemSize);
}
