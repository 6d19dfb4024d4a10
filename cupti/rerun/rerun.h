/* reprocheck-rerun runs captured CUDA launches through the driver API. `reprocheck replay` starts it. */
#ifndef RC_RERUN_RERUN_H
#define RC_RERUN_RERUN_H

#include "base/files.h"
#include "cupti/capsule.h"
#include "trace/bytes.h"

#include <cuda.h>
#include <cudaTypedefs.h>

/* Each with the version that gave it this signature, as in cupti/driver.h. */
#define RC_RERUN_CALLS(X)                                                                                    \
    X(cuInit, , 2000)                                                                                        \
    X(cuCtxSetCurrent, , 4000)                                                                               \
    X(cuDeviceGet, , 2000)                                                                                   \
    X(cuDeviceGetCount, , 2000)                                                                              \
    X(cuDevicePrimaryCtxRetain, , 7000)                                                                      \
    X(cuFuncSetAttribute, , 9000)                                                                            \
    X(cuGetErrorName, , 6000)                                                                                \
    X(cuLaunchKernelEx, , 11060)                                                                             \
    X(cuMemAlloc, _v2, 3020)                                                                                 \
    X(cuMemFree, _v2, 3020)                                                                                  \
    X(cuMemcpyDtoH, _v2, 3020)                                                                               \
    X(cuMemcpyHtoD, _v2, 3020)                                                                               \
    X(cuModuleGetFunction, , 2000)                                                                           \
    X(cuModuleGetGlobal, _v2, 3020)                                                                          \
    X(cuModuleLoadData, , 2000)                                                                              \
    X(cuModuleUnload, , 2000)                                                                                \
    X(cuStreamSynchronize, , 2000)

#define RC_RERUN_MEMBER(name, suffix, version) PFN_##name##_v##version name##suffix;
extern struct rc_rerun_driver {
    RC_RERUN_CALLS(RC_RERUN_MEMBER)
} rc_rerun_driver;

/* Leaves the reason in the kernel's folder, and exits. */
__attribute__((format(printf, 1, 2))) _Noreturn void rc_rerun_fail(const char *format, ...);
void rc_rerun_check(CUresult result, const char *call);

#define RC_MUST(name, ...) rc_rerun_check(rc_rerun_driver.name(__VA_ARGS__), #name)

typedef struct rc_rerun_buffer {
    rc_saved_buffer saved;
    const char *name;
    rc_mapping content, initial_copy;
    CUdeviceptr address, allocation; /* here. `allocation` is 0 unless this buffer owns one */
    uint8_t *initial;                /* its content, with its pointers moved */
} rc_rerun_buffer;

typedef struct rc_rerun_launch {
    rc_saved_launch saved;
    rc_mapping file;
    const char *symbol, *name;
    void **parameters;
    rc_rerun_buffer *buffers;
    CUmodule module;
    CUfunction function;
} rc_rerun_launch;

/* Reads a launch from the current folder, and loads its code. False if there is none of this number. */
bool rc_rerun_launch_open(rc_rerun_launch *launch, unsigned number);

/* Restores its memory, runs it, and waits. */
void rc_rerun_launch_run(const rc_rerun_launch *launch);

/* What a buffer holds now, as the recorder digests it: with zeros for pointers and leftovers. Returns its
 * size, or 0 if the launch left it as it was. `out` has room for the buffer. */
size_t rc_rerun_launch_read(const rc_rerun_launch *launch, unsigned buffer, uint8_t *out);

void rc_rerun_launch_close(rc_rerun_launch *launch);

#endif
