/* What the driver's test programs share. Each takes the name of a case, and exits 0 if it held. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include <cupti.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) CHECK((int)(call) == 0)
#define FAILS(call, error) CHECK((call) == CUDA_ERROR_##error)
#define CASE(name)                                                                                           \
    {                                                                                                        \
#name, name                                                                                          \
    }

/* Each kernel takes an address and a value. */
/* clang-format off */
#define KERNEL(name, body) \
    ".visible .entry " name "(.param .u64 p, .param .u32 q) {\n" \
    ".reg .b64 a; .reg .b32 v, w; .reg .pred t; ld.param.u64 a, [p]; ld.param.u32 v, [q];\n" body "\n}\n"
static const char PTX[] = ".version 6.3\n.target sm_70\n.address_size 64\n"
    KERNEL("put", "st.global.u32 [a], v;")
    KERNEL("add", "red.global.sys.add.u32 [a], v;")
    KERNEL("get", "ld.global.u32 v, [a];")
    KERNEL("await", "again: ld.acquire.sys.u32 w, [a]; setp.ne.u32 t, v, w; @t bra again;")
    KERNEL("exotic", "pmevent 0;");
/* clang-format on */

static CUcontext context;
static CUmodule module;
static volatile unsigned *cells; /* 16 words of pinned memory, zeroed */

static inline void check(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\n", line, text);
    exit(1);
}

static inline void start(void)
{
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, PTX));
    OK(cuMemHostAlloc((void **)&cells, 64, CU_MEMHOSTALLOC_DEVICEMAP));
    memset((void *)cells, 0, 64);
}

static inline CUdeviceptr cell(int index)
{
    return (CUdeviceptr)(cells + index);
}

static inline CUfunction function(const char *name)
{
    CUfunction result;
    OK(cuModuleGetFunction(&result, module, name));
    return result;
}

static inline CUresult launch_handle(void *handle, CUstream stream, CUdeviceptr address, unsigned value)
{
    return cuLaunchKernel(handle, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&address, &value}, NULL);
}

static inline CUresult launch(const char *name, CUstream stream, CUdeviceptr address, unsigned value)
{
    return launch_handle(function(name), stream, address, value);
}

static inline CUstream new_stream(unsigned flags)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

static inline CUkernel library_kernel(const char *code, const char *name)
{
    CUlibrary library;
    CUkernel kernel;
    OK(cuLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, name));
    return kernel;
}

static inline void on_another_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run, argument));
    OK(pthread_join(thread, NULL));
}

struct test_case {
    const char *name;
    void (*run)(void);
};

static inline int run_case(const struct test_case *cases, const char *name)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    while (cases->name && (!name || strcmp(cases->name, name) != 0))
        cases++;
    if (!cases->name)
        return 2;
    start();
    cases->run();
    return 0;
}

#endif
