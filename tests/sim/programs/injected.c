/* A tool for CUDA_INJECTION64_PATH that prints what it sees. TOOL_CALLS makes it call CUDA from a callback.
 */
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define CUPTI(name) ((__typeof__(&(name)))dlsym(cupti, #name))

static int calls_from(const char *place)
{
    const char *wanted = getenv("TOOL_CALLS");
    return wanted && strcmp(wanted, place) == 0;
}

static void on_module(const CUpti_ModuleResourceData *module)
{
    printf("loaded %s\n", memcmp(module->pCubin, "\177ELF", 4) == 0 ? "cubin" : "text");
    FILE *file = getenv("TOOL_CUBIN") ? fopen(getenv("TOOL_CUBIN"), "wb") : NULL;
    if (file) {
        fwrite(module->pCubin, 1, module->cubinSize, file);
        fclose(file);
    }
    if (calls_from("resource"))
        cuCtxSynchronize();
}

static void on_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_EXIT) {
        printf("exit %d %d\n", *(CUresult *)data->functionReturnValue, *data->correlationData == id);
        return;
    }
    *data->correlationData = id;
    printf("enter %s %s %d\n", data->functionName, data->symbolName ? data->symbolName : "-",
           data->correlationId != 0);
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel && calls_from("launch")) {
        int device;
        printf("device %d\n", cuCtxGetDevice(&device));
        printf("synchronise %d\n", cuCtxSynchronize());
    }
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE)
        puts("fatal");
    else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        on_module(((const CUpti_ResourceData *)data)->resourceDescriptor);
    else
        puts("context ends");
}

static void at_exit(void)
{
    int count;
    printf("at exit %d\n", cuDeviceGetCount(&count));
}

int InitializeInjection(void)
{
    static const uint32_t wanted[][2] = {
        {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel},
        {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz},
        {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch},
        {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxGetDevice},
        {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuMemcpyBatchAsync_v2},
        {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED},
        {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING},
        {CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR},
    };
    int count;
    printf("injected %d\n", cuDeviceGetCount(&count));
    atexit(at_exit);
    void *cupti = dlopen(getenv("TOOL_CUPTI") ? getenv("TOOL_CUPTI") : "libcupti.so.13", RTLD_NOW);
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = CUPTI(cuptiSubscribe)(&subscriber, on_callback, NULL);
    printf("subscribed %d\n", result);
    for (size_t index = 0; result == CUPTI_SUCCESS && index < sizeof wanted / sizeof *wanted; index++)
        if (CUPTI(cuptiEnableCallback)(1, subscriber, wanted[index][0], wanted[index][1]) != CUPTI_SUCCESS)
            printf("refused %u\n", wanted[index][1]);
    return 1;
}
