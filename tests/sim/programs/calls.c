/* Lifetime, callbacks, handles and launches. */
#include "fixture.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Stores the last word of the largest possible arguments, then a word of their padding. */
static const char LARGE_PTX[] =
    ".version 8.1\n.target sm_70\n.address_size 64\n"
    ".visible .entry large(.param .u8 first, .param .u64 p, .param .align 4 .b8 rest[32748]) {\n"
    ".reg .b64 a; .reg .b32 v; ld.param.u64 a, [p];\n"
    "ld.param.u32 v, [rest+32744]; st.u32 [a], v; ld.param.u32 v, [first+4]; st.u32 [a+4], v; }\n";

static void two_launches(void)
{
    CUkernel kernel = library_kernel(PTX, "put");
    OK(launch_handle(kernel, NULL, cell(0), 1));
    FAILS(cuLaunchKernel((CUfunction)kernel, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
    puts("done");
}

static void reset(void)
{
    static unsigned survivor;
    OK(cuMemHostRegister(&survivor, sizeof survivor, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(launch("put", NULL, (CUdeviceptr)&survivor, 1));
    OK(cuDevicePrimaryCtxReset(0));
    FAILS(cuCtxSynchronize(), CONTEXT_IS_DESTROYED);
    printf("ran %u\n", survivor);
}

static void forked(void)
{
    int status;
    if (fork() == 0)
        exit(cuCtxSynchronize() == CUDA_ERROR_NOT_INITIALIZED ? 0 : 1);
    CHECK(wait(&status) > 0 && status == 0);
    OK(cuCtxSynchronize());
}

static const CUpti_CallbackData *volatile kept;

static void keep(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    CHECK(domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    kept = data;
    CHECK(kept->context == context && ((const cuLaunchKernel_params *)kept->functionParams)->gridDimX == 1);
}

static void subscription(void)
{
    CUpti_SubscriberHandle first, second;
    char rival[64];
    OK(cuptiSubscribe_v2(&first, keep, NULL, &(CUpti_SubscriberParams){.subscriberName = "first"}));
    CHECK(cuptiSubscribe_v2(
              &second, keep, NULL,
              &(CUpti_SubscriberParams){.oldSubscriberName = rival, .oldSubscriberSize = sizeof rival}) ==
          CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    CHECK(strcmp(rival, "first") == 0);
    OK(launch("put", NULL, cell(0), 1));
    CHECK(!kept);
    OK(cuptiEnableCallback(1, first, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    CUresult result = launch("put", NULL, cell(0), 1);
    bool poisoned = kept && kept->context != context;
    CHECK(result == CUDA_SUCCESS && poisoned);
    OK(cuptiUnsubscribe(first));
    OK(cuptiSubscribe(&second, keep, NULL));
}

static void symbols(void)
{
    printf("%d %d\n", dlsym(RTLD_DEFAULT, "cuFuncGetParamInfo") != NULL,
           dlsym(RTLD_DEFAULT, "cuCtxSynchronize_v2") != NULL);
}

static void call_cuda(void *unused)
{
    (void)unused;
    cuCtxSynchronize();
}

static void host_function_calls(void)
{
    OK(cuLaunchHostFunc(NULL, call_cuda, NULL));
    OK(cuCtxSynchronize());
}

static void *without_context(void *unused)
{
    FAILS(launch("put", NULL, cell(0), 1), INVALID_CONTEXT);
    return unused;
}

static void contexts(void)
{
    CUcontext other;
    CUevent event;
    CUfunction own;
    CUstream stream = new_stream(0);
    CUkernel kernel = library_kernel(PTX, "put");
    on_another_thread(without_context, NULL);
    OK(cuCtxCreate(&other, NULL, 0, 0));
    OK(cuEventCreate(&event, 0));
    OK(cuKernelGetFunction(&own, kernel));
    FAILS(launch("put", NULL, cell(0), 1), INVALID_HANDLE);
    FAILS(launch_handle(own, stream, cell(0), 1), INVALID_HANDLE);
    FAILS(cuEventRecord(event, stream), INVALID_HANDLE);
    OK(launch_handle(kernel, stream, cell(0), 2));
    OK(cuCtxDestroy(other));
    OK(cuCtxSynchronize());
    CHECK(cells[0] == 2);
}

static void handles(void)
{
    CUkernel kernel = library_kernel(LARGE_PTX, "large");
    CUfunction loaded;
    const char *name;
    size_t offset, size;
    FAILS(cuFuncGetParamInfo((CUfunction)kernel, 0, &offset, &size), INVALID_HANDLE);
    FAILS(cuFuncGetName(&name, (CUfunction)kernel), INVALID_HANDLE);
    OK(cuKernelGetFunction(&loaded, kernel));
    FAILS(cuKernelGetName(&name, (CUkernel)loaded), INVALID_HANDLE);
    OK(cuKernelGetParamInfo(kernel, 2, &offset, &size));
    CHECK(offset == 16 && size == 32748);
    FAILS(cuFuncGetParamInfo(loaded, 3, &offset, &size), INVALID_VALUE);
}

static void recycling(void)
{
    CUdeviceptr first, second;
    OK(cuMemAlloc(&first, 100));
    OK(cuMemFree(first));
    OK(cuMemAlloc(&second, 200));
    CUfunction put = function("put");
    OK(cuModuleUnload(module));
    FAILS(launch_handle(put, NULL, cell(0), 1), INVALID_HANDLE);
    OK(cuModuleLoadData(&module, PTX));
    CHECK(first == second && function("get") == put);
}

static void load_waits(void)
{
    OK(launch("put", NULL, cell(0), 1));
    OK(cuModuleLoadData(&module, PTX));
    printf("ran %u\n", cells[0]);
}

static void bad_images(void)
{
    FAILS(cuModuleLoadData(&module, "no code"), INVALID_IMAGE);
    FAILS(cuModuleLoadData(&module, ".version 7.0 .target sm_70 .address_size 64 .entry k() { bra x; }"),
          INVALID_PTX);
    FAILS(cuModuleLoadData(&module, ".version 9.9 .target sm_70 .address_size 64"), UNSUPPORTED_PTX_VERSION);
}

static void forms(void)
{
    CUfunction add = function("add");
    CUdeviceptr address = cell(0);
    unsigned value = 1;
    void *parameters[] = {&address, &value};
    OK(cuLaunchCooperativeKernel(add, 2, 1, 1, 1, 1, 1, 0, NULL, parameters));
    OK(cuLaunchKernelEx(&(CUlaunchConfig){1, 2, 2, 1, 1, 1, 0, NULL, NULL, 0}, add, parameters, NULL));
    /* The packed buffer ends where readable memory does. */
    char *end = (char *)mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
    OK(mprotect(end, 4096, PROT_NONE));
    size_t size = 12;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, end - 12, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    memcpy(end - 12, &address, 8);
    memcpy(end - 4, &value, 4);
    OK(cuLaunchKernel(add, 1, 1, 1, 2, 2, 2, 0, NULL, NULL, extra));
    FAILS(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, extra), INVALID_VALUE);
    extra[1] = memcpy(end - 8, &address, size = 8);
    OK(cuLaunchKernel(function("get"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    OK(cuModuleLoadData(&module, LARGE_PTX));
    static unsigned rest[32748 / 4] = {[32744 / 4] = 77};
    for (int index = 2; index <= 4; index += 2) {
        address = cell(index);
        OK(cuLaunchKernel(function("large"), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&value, &address, rest},
                          NULL));
    }
    OK(cuCtxSynchronize());
    CHECK(cells[0] == 2 + 4 + 8 && cells[2] == 77 && cells[4] == 77 && cells[3] != cells[5]);
}

static void limits(void)
{
    CUfunction put = function("put");
    void *parameters[] = {&(CUdeviceptr){cell(0)}, &(unsigned){1}};
    FAILS(cuLaunchKernel(put, 1, 1, 1, 33, 32, 1, 0, NULL, parameters, NULL), INVALID_VALUE);
    FAILS(cuLaunchKernel(put, 1, 65536, 1, 1, 1, 1, 0, NULL, parameters, NULL), INVALID_VALUE);
    FAILS(cuLaunchKernel(put, 1, 1, 1, 1, 1, 1, 49153, NULL, parameters, NULL), INVALID_VALUE);
    OK(cuFuncSetAttribute(put, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 49153));
    OK(cuLaunchKernel(put, 1, 1, 1, 1, 1, 1, 49153, NULL, parameters, NULL));
    FAILS(cuLaunchCooperativeKernel(put, 265, 1, 1, 1024, 1, 1, 0, NULL, parameters),
          COOPERATIVE_LAUNCH_TOO_LARGE);
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}};
    FAILS(cuLaunchKernelEx(&(CUlaunchConfig){3, 1, 1, 1, 1, 1, 0, NULL, &cluster, 1}, put, parameters, NULL),
          INVALID_CLUSTER_SIZE);
    _Alignas(64) uint64_t storage[18] = {[16] = 5};
    for (int offset = 1; offset >= 0; offset--)
        CHECK(cuTensorMapEncodeTiled((void *)(storage + offset), CU_TENSOR_MAP_DATA_TYPE_UINT8, 1,
                                     (void *)cells, &(cuuint64_t){64}, NULL, &(cuuint32_t){16},
                                     &(cuuint32_t){1}, 0, 0, 0,
                                     0) == (offset ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS));
    CHECK(storage[0] == cell(0) && storage[16] == 5);
}

static void *look_up(const char *name, int version, int flags)
{
    void *address = &address;
    OK(cuGetProcAddress(name, &address, version, flags, NULL));
    return address;
}

static void addresses(void)
{
    CHECK(look_up("cuCtxSynchronize", 12000, 0) == dlsym(RTLD_DEFAULT, "cuCtxSynchronize"));
    CHECK(look_up("cuCtxSynchronize", 13000, 0) == dlsym(RTLD_DEFAULT, "cuCtxSynchronize_v2"));
    CHECK(look_up("cuMemcpyHtoD", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) ==
          dlsym(RTLD_DEFAULT, "cuMemcpyHtoD_v2_ptds"));
    CHECK(!look_up("cuFuncGetParamInfo", 12000, 0) && look_up("cuFuncGetParamInfo", 12040, 0));
    CHECK(!look_up("cuNoSuchCall", 13000, 0));
}

/* Stores a matrix by rows and loads it transposed. Lane 5 then holds rows 2 and 3 of column 1. */
static void matrices(void)
{
    OK(cuModuleLoadData(
        &module,
        ".version 7.8\n.target sm_90\n.address_size 64\n" KERNEL(
            "k", ".shared .align 16 .b8 tile[128]; .reg .b32 row; mov.u32 w, %laneid; setp.eq.u32 t, w, 5;"
                 "mov.u32 row, tile; mad.lo.u32 row, w, 16, row; mad.lo.u32 v, w, 0x20002, 0x10000;"
                 "stmatrix.sync.aligned.m8n8.x1.shared.b16 [row], {v};"
                 "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {v}, [row]; @t st.u32 [a], v;")));
    OK(cuLaunchKernel(function("k"), 1, 1, 1, 32, 1, 1, 0, NULL,
                      (void *[]){&(CUdeviceptr){cell(0)}, &(unsigned){0}}, NULL));
    OK(cuCtxSynchronize());
    CHECK(cells[0] == ((3 * 8 + 1) << 16 | (2 * 8 + 1)));
}

static void exotic(void)
{
    OK(launch("exotic", NULL, 0, 0));
    OK(cuCtxSynchronize());
}

int main(int count, char **arguments)
{
    const struct test_case cases[] = {CASE(two_launches), CASE(reset),      CASE(forked),
                                      CASE(subscription), CASE(symbols),    CASE(host_function_calls),
                                      CASE(contexts),     CASE(handles),    CASE(recycling),
                                      CASE(load_waits),   CASE(bad_images), CASE(forms),
                                      CASE(limits),       CASE(addresses),  CASE(matrices),
                                      CASE(exotic),       {NULL, NULL}};
    return run_case(cases, arguments[count > 0]);
}
