/* The driver's functions, found at run time by their exact symbols, and the one way to call them. */
#ifndef RC_CUPTI_DRIVER_H
#define RC_CUPTI_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

#define RC_DRIVER_OLDEST 12000 /* CUDA 12.0, as cuDriverGetVersion spells it */

/* With the value "scopes", the driver is never called from inside a CUPTI callback. */
#define RC_DRIVER_MODE_VARIABLE "REPROCHECK_CUDA"

/* Each with the version that gave it this signature. Those after RC_DRIVER_OLDEST may be missing. */
#define RC_DRIVER_CALLS(X)                                                                                   \
    X(cuCtxGetCurrent, , 4000)                                                                               \
    X(cuCtxGetDevice, , 2000)                                                                                \
    X(cuCtxGetId, , 12000)                                                                                   \
    X(cuCtxPopCurrent, _v2, 4000)                                                                            \
    X(cuCtxPushCurrent, _v2, 4000)                                                                           \
    X(cuDeviceGetAttribute, , 2000)                                                                          \
    X(cuDeviceGetName, , 2000)                                                                               \
    X(cuDevicePrimaryCtxGetState, , 7000)                                                                    \
    X(cuDevicePrimaryCtxRelease, _v2, 11000)                                                                 \
    X(cuDevicePrimaryCtxRetain, , 7000)                                                                      \
    X(cuDriverGetVersion, , 2020)                                                                            \
    X(cuEventCreate, , 2000)                                                                                 \
    X(cuEventDestroy, _v2, 4000)                                                                             \
    X(cuEventRecord, , 2000)                                                                                 \
    X(cuFuncGetAttribute, , 2020)                                                                            \
    X(cuFuncGetModule, , 11000)                                                                              \
    X(cuFuncGetName, , 12030)                                                                                \
    X(cuFuncGetParamInfo, , 12040)                                                                           \
    X(cuGetErrorName, , 6000)                                                                                \
    X(cuGraphGetNodes, , 10000)                                                                              \
    X(cuGraphKernelNodeGetParams, _v2, 12000)                                                                \
    X(cuGraphNodeGetType, , 10000)                                                                           \
    X(cuGraphNodeSetEnabled, , 11060)                                                                        \
    X(cuKernelGetFunction, , 12000)                                                                          \
    X(cuKernelGetName, , 12030)                                                                              \
    X(cuKernelGetParamInfo, , 12040)                                                                         \
    X(cuLaunchKernel, , 4000)                                                                                \
    X(cuLaunchKernelEx, , 11060)                                                                             \
    X(cuMemAlloc, _v2, 3020)                                                                                 \
    X(cuMemGetAddressRange, _v2, 3020)                                                                       \
    X(cuMemGetInfo, _v2, 3020)                                                                               \
    X(cuMemHostGetDevicePointer, _v2, 3020)                                                                  \
    X(cuMemHostRegister, _v2, 6050)                                                                          \
    X(cuMemcpy3DAsync, _v2, 3020)                                                                            \
    X(cuMemcpyDtoDAsync, _v2, 3020)                                                                          \
    X(cuMemcpyDtoH, _v2, 3020)                                                                               \
    X(cuMemcpyHtoDAsync, _v2, 3020)                                                                          \
    X(cuMemsetD2D16Async, , 3020)                                                                            \
    X(cuMemsetD2D32Async, , 3020)                                                                            \
    X(cuMemsetD2D8Async, , 3020)                                                                             \
    X(cuModuleGetFunction, , 2000)                                                                           \
    X(cuModuleGetGlobal, _v2, 3020)                                                                          \
    X(cuModuleLoadData, , 2000)                                                                              \
    X(cuPointerGetAttributes, , 7000)                                                                        \
    X(cuStreamCreate, , 2000)                                                                                \
    X(cuStreamGetCaptureInfo, _v2, 11030)                                                                    \
    X(cuStreamGetCtx, , 9020)                                                                                \
    X(cuStreamGetId, , 12000)                                                                                \
    X(cuStreamQuery, , 2000)                                                                                 \
    X(cuStreamSynchronize, , 2000)                                                                           \
    X(cuStreamWaitEvent, , 3020)                                                                             \
    X(cuThreadExchangeStreamCaptureMode, , 10010)

#define RC_DRIVER_MEMBER(name, suffix, version) PFN_##name##_v##version name##suffix;
typedef struct rc_driver_calls {
    RC_DRIVER_CALLS(RC_DRIVER_MEMBER)
} rc_driver_calls;

extern rc_driver_calls rc_driver;

typedef struct rc_thread {
    unsigned own_calls; /* the recorder is calling the driver, so callbacks are about its own work */
    bool in_callback;
    bool heard;    /* a callback came for such a call */
    uint64_t call; /* a number for the program's call that is under way, or 0 */
} rc_thread;

extern _Thread_local rc_thread rc_here;

/* Finds the functions in the libcuda that is already loaded, and calls none. Returns NULL, or the name of
 * what is missing. */
const char *rc_driver_load(void);

/* False in a forked child, and in a callback if the user has forbidden that. */
bool rc_driver_is_usable(void);
bool rc_driver_is_usable_in_callbacks(void);
bool rc_driver_is_forked(void);

static inline CUresult rc_driver_leave(CUresult result)
{
    rc_here.own_calls--;
    return result;
}

/* RC_DRIVER(cuMemAlloc_v2, &address, size) calls the driver without recording the call. */
#define RC_DRIVER(name, ...)                                                                                 \
    (!rc_driver_is_usable() ? CUDA_ERROR_NOT_PERMITTED                                                       \
     : !rc_driver.name      ? CUDA_ERROR_NOT_SUPPORTED                                                       \
                            : (rc_here.own_calls++, rc_driver_leave(rc_driver.name(__VA_ARGS__))))

/* Whether that succeeded. */
#define RC_DRIVER_DID(...) (RC_DRIVER(__VA_ARGS__) == CUDA_SUCCESS)

const char *rc_driver_error_name(CUresult result);

/* Allocating or waiting would invalidate a capture that any thread has under way, unless it is done between
 * these two. */
CUstreamCaptureMode rc_driver_relax_capture(void);
void rc_driver_restore_capture(CUstreamCaptureMode mode);

/* Writes one line to standard error. */
__attribute__((format(printf, 1, 2))) void rc_driver_warn(const char *format, ...);

#endif
