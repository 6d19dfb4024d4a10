/* Lazy initialisation, the current device and errors. */
#include "errors.h"
#include "runtime.h"

_Thread_local bool sim_runtime_per_thread;
static _Thread_local cudaError_t last_error;
static _Atomic(CUcontext) primaries[8];
static _Atomic(CUcontext) resets[8]; /* primaries that were reset, which threads may still have current */

CUresult sim_runtime_primary(int device, CUcontext *context)
{
    if ((size_t)device >= SIM_COUNT(primaries))
        return CUDA_ERROR_INVALID_DEVICE;
    *context = primaries[device];
    if (!*context)
        SIM_TRY(cuDevicePrimaryCtxRetain(context, device));
    primaries[device] = *context;
    return CUDA_SUCCESS;
}

static CUresult bind_device(int device)
{
    CUcontext context;
    SIM_TRY(sim_runtime_primary(device, &context));
    return cuCtxSetCurrent(context);
}

static CUresult prepare(enum sim_needs needs)
{
    static _Atomic bool initialised;
    if (needs == SIM_NOTHING)
        return CUDA_SUCCESS;
    if (!initialised)
        SIM_TRY(cuInit(0));
    initialised = true;
    if (needs == SIM_DRIVER)
        return CUDA_SUCCESS;
    CUcontext current;
    SIM_TRY(cuCtxGetCurrent(&current));
    for (int device = 0; current && device < (int)SIM_COUNT(primaries); device++)
        if (current == resets[device] && !primaries[device])
            return bind_device(device);
    return current ? CUDA_SUCCESS : bind_device(0);
}

cudaError_t sim_runtime_dispatch(CUresult (*run)(const void *), const void *call, enum sim_needs needs,
                                 bool per_thread)
{
    CUresult result = prepare(needs);
    sim_runtime_per_thread = per_thread;
    if (result == CUDA_SUCCESS)
        result = run(call);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

SIM_EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

SIM_EXPORT cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

static const char *describe(cudaError_t error, int column)
{
#define ROW(driver, runtime, text) [cudaError##runtime] = {"cudaError" #runtime, text},
    static const char *const errors[][2] = {{"cudaSuccess", "no error"},
                                            ROW(, InvalidConfiguration, "invalid configuration argument")
                                                ROW(, InvalidSymbol, "invalid device symbol")
                                                    ROW(, InvalidDeviceFunction, "invalid device function")
                                                        SIM_ERRORS(ROW)};
    return (size_t)error < SIM_COUNT(errors) && errors[error][column] ? errors[error][column]
                                                                      : "unrecognized error code";
}

SIM_EXPORT const char *cudaGetErrorName(cudaError_t error)
{
    return describe(error, 0);
}

SIM_EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    return describe(error, 1);
}

SIM_RUNTIME_API(cudaSetDevice_v3020, SIM_DRIVER)
{
    return bind_device(call->device);
}

SIM_RUNTIME_API(cudaGetDevice_v3020, SIM_CONTEXT)
{
    return cuCtxGetDevice(call->device);
}

SIM_RUNTIME_API(cudaDeviceReset_v3020, SIM_CONTEXT)
{
    int device;
    SIM_TRY(cuCtxGetDevice(&device));
    SIM_TRY(cuDevicePrimaryCtxReset(device));
    resets[device] = primaries[device];
    primaries[device] = NULL;
    return CUDA_SUCCESS;
}

SIM_RUNTIME_API(cudaRuntimeGetVersion_v3020, SIM_NOTHING)
{
    *call->runtimeVersion = 13000;
    return CUDA_SUCCESS;
}

SIM_RUNTIME_API(cudaGetDeviceProperties_v12000, SIM_DRIVER)
{
#define FIELD(member, attribute)                                                                             \
    {                                                                                                        \
        offsetof(struct cudaDeviceProp, member), CU_DEVICE_ATTRIBUTE_##attribute                             \
    }
    static const struct {
        size_t offset;
        CUdevice_attribute attribute;
    } fields[] = {
        FIELD(major, COMPUTE_CAPABILITY_MAJOR),
        FIELD(minor, COMPUTE_CAPABILITY_MINOR),
        FIELD(warpSize, WARP_SIZE),
        FIELD(multiProcessorCount, MULTIPROCESSOR_COUNT),
        FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
        FIELD(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR),
        FIELD(maxThreadsDim[0], MAX_BLOCK_DIM_X),
        FIELD(maxThreadsDim[1], MAX_BLOCK_DIM_Y),
        FIELD(maxThreadsDim[2], MAX_BLOCK_DIM_Z),
        FIELD(maxGridSize[0], MAX_GRID_DIM_X),
        FIELD(maxGridSize[1], MAX_GRID_DIM_Y),
        FIELD(maxGridSize[2], MAX_GRID_DIM_Z),
        FIELD(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK),
        FIELD(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        FIELD(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        FIELD(totalConstMem, TOTAL_CONSTANT_MEMORY),
        FIELD(regsPerBlock, MAX_REGISTERS_PER_BLOCK),
        FIELD(l2CacheSize, L2_CACHE_SIZE),
        FIELD(canMapHostMemory, CAN_MAP_HOST_MEMORY),
        FIELD(concurrentKernels, CONCURRENT_KERNELS),
        FIELD(unifiedAddressing, UNIFIED_ADDRESSING),
        FIELD(managedMemory, MANAGED_MEMORY),
        FIELD(cooperativeLaunch, COOPERATIVE_LAUNCH),
        FIELD(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED),
    };
    struct cudaDeviceProp *properties = memset(call->prop, 0, sizeof *call->prop);
    for (size_t index = 0; index < SIM_COUNT(fields); index++) {
        int value;
        SIM_TRY(cuDeviceGetAttribute(&value, fields[index].attribute, call->device));
        memcpy((char *)properties + fields[index].offset, &value, sizeof value);
    }
    SIM_TRY(cuDeviceTotalMem(&properties->totalGlobalMem, call->device));
    return cuDeviceGetName(properties->name, sizeof properties->name, call->device);
}

SIM_RUNTIME_API(cudaDeviceEnablePeerAccess_v4000, SIM_CONTEXT)
{
    CUcontext peer;
    SIM_TRY(sim_runtime_primary(call->peerDevice, &peer));
    return cuCtxEnablePeerAccess(peer, call->flags);
}
