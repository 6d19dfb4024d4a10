/* What may be done inside CUPTI's callbacks, and what they report. */
#include "base/elf.h"
#include "cupti/driver.h"
#include "cupti/hooks/hooks.h"
#include "cupti/probe/probe.h"
#include "cupti/signature.h"

#include <stdlib.h>

static CUfunction step;
static CUdeviceptr number;
static void (*on_launch)(const CUpti_CallbackData *data);
static unsigned launches, nested, loads, cubins;
static bool inside, has_layout;

static void note_cubin(const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    rc_elf elf;
    rc_bytes parameters = {0};
    loads++;
    if (!module || !rc_elf_open(&elf, module->pCubin, module->cubinSize) ||
        !rc_elf_find_function(&elf, "step"))
        return;
    cubins++;
    has_layout =
        rc_signature_read_layout(&elf, "step", &parameters) && parameters.size == 2 * sizeof(rc_parameter);
    rc_bytes_clear(&parameters);
}

static void CUPTIAPI callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void *data)
{
    (void)unused, (void)id;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        note_cubin(data);
    } else if (inside) {
        nested++;
    } else {
        launches += call->callbackSite == CUPTI_API_ENTER;
        inside = true;
        if (on_launch)
            on_launch(call);
        inside = false;
    }
}

static void listen(void (*action)(const CUpti_CallbackData *data))
{
    on_launch = action;
    rc_probe_listen(callback, CUPTI_CB_DOMAIN_DRIVER_API, RC_ID(cuLaunchKernel));
    step = rc_probe_load();
    number = rc_probe_new_number();
}

static CUstream new_stream(void)
{
    CUstream stream;
    RC_MUST(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

static void check_report(const CUpti_CallbackData *data)
{
    const cuLaunchKernel_params *asked = data->functionParams;
    CUcontext current = data->context;
    RC_EXPECT(current && asked->f == step && *(const CUdeviceptr *)asked->kernelParams[0] == number);
    RC_EXPECT(!data->symbolName || strcmp(data->symbolName, "step") == 0);
    RC_EXPECT(data->callbackSite == CUPTI_API_ENTER ||
              *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS);
}

static void probe_reports(void)
{
    listen(check_report);
    rc_probe_step(step, NULL, number, 1);
    RC_EXPECT(launches == 1);
}

static void add_step(const CUpti_CallbackData *data)
{
    const cuLaunchKernel_params *asked = data->functionParams;
    rc_probe_step(step, asked->hStream, number, data->callbackSite == CUPTI_API_ENTER ? 1 : 3);
}

static void probe_order(void)
{
    listen(add_step);
    rc_probe_step(step, new_stream(), number, 2);
    RC_EXPECT(rc_probe_read_number(number) == 123);
    rc_probe_pass("such launches raise %s", nested ? "callbacks of their own" : "no callbacks");
}

/* More than any queue holds, so that a launch from a callback has to wait for room. */
static void probe_many(void)
{
    enum {
        LAUNCHES = 2000
    };
    unsigned expected = 0;
    listen(add_step);
    CUstream stream = new_stream();
    for (int i = 0; i < LAUNCHES; i++, expected = expected * 1000 + 123)
        rc_probe_step(step, stream, number, 2);
    RC_EXPECT(rc_probe_read_number(number) == expected);
}

static void set_up(const CUpti_CallbackData *data)
{
    enum {
        PAGE = 1 << 16
    };
    CUdeviceptr memory;
    if (data->callbackSite != CUPTI_API_ENTER)
        return;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    RC_MUST(cuThreadExchangeStreamCaptureMode, &mode);
    rc_probe_load();
    RC_MUST(cuStreamQuery, new_stream());
    RC_MUST(cuMemAlloc, &memory, PAGE);
    RC_MUST(cuMemHostRegister, aligned_alloc(PAGE, PAGE), PAGE, CU_MEMHOSTREGISTER_DEVICEMAP);
    RC_MUST(cuThreadExchangeStreamCaptureMode, &mode);
}

static void probe_setup(void)
{
    listen(set_up);
    rc_probe_step(step, NULL, number, 1);
    RC_EXPECT(rc_probe_read_number(number) == 1);
}

static CUgraph seen_graph;

static void act_under_capture(const CUpti_CallbackData *data)
{
    const cuLaunchKernel_params *asked = data->functionParams;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    rc_probe_check(
        RC_DRIVER(cuStreamGetCaptureInfo_v2, asked->hStream, &status, NULL, &seen_graph, NULL, NULL),
        "cuStreamGetCaptureInfo_v2");
    RC_EXPECT(status == CU_STREAM_CAPTURE_STATUS_ACTIVE);
    set_up(data);
}

static void probe_capture(void)
{
    CUgraph graph;
    CUgraphExec executable;
    size_t nodes;
    listen(act_under_capture);
    CUstream stream = new_stream();
    RC_MUST(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    rc_probe_step(step, stream, number, 7);
    RC_MUST(cuStreamEndCapture, stream, &graph);
    RC_MUST(cuGraphGetNodes, graph, NULL, &nodes);
    RC_EXPECT(graph == seen_graph && nodes == 1);
    on_launch = NULL;
    RC_MUST(cuGraphInstantiate, &executable, graph, 0);
    RC_MUST(cuGraphLaunch, executable, stream);
    RC_MUST(cuGraphLaunch, executable, stream);
    RC_EXPECT(rc_probe_read_number(number) == 77 && launches == 1);
}

static void add_per_thread_step(const CUpti_CallbackData *data)
{
    rc_probe_step(step, CU_STREAM_PER_THREAD, number, data->callbackSite == CUPTI_API_ENTER ? 1 : 3);
}

static void probe_per_thread(void)
{
    unsigned digit = 2;
    listen(add_per_thread_step);
    rc_probe_listen(callback, CUPTI_CB_DOMAIN_DRIVER_API, RC_ID(cuLaunchKernel_ptsz));
    __typeof__(cuLaunchKernel) *launch = rc_probe_symbol("cuLaunchKernel_ptsz");
    rc_probe_check(launch(step, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&number, &digit}, NULL),
                   "cuLaunchKernel_ptsz");
    RC_EXPECT(rc_probe_read_number(number) == 123);
}

static void probe_cubin(void)
{
    rc_probe_listen(callback, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    listen(NULL);
    RC_EXPECT(loads > 0);
    if (!cubins)
        rc_probe_skip("there is none for a module that was loaded from PTX");
    RC_EXPECT(has_layout);
}

static void probe_handles(void)
{
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    int threads;
    size_t offset, size;
    const char *name;
    RC_MUST(cuLibraryLoadData, &library, rc_probe_ptx, NULL, NULL, 0, NULL, NULL, 0);
    RC_MUST(cuLibraryGetKernel, &kernel, library, "step");
    RC_EXPECT(
        RC_ASK(cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, (CUfunction)kernel));
    RC_MUST(cuKernelGetFunction, &function, kernel);
    RC_MUST(cuKernelGetName, &name, kernel);
    RC_EXPECT(strcmp(name, "step") == 0);
    RC_MUST(cuKernelGetParamInfo, kernel, 1, &offset, &size);
    RC_EXPECT(offset == 8 && size == 4);
    RC_EXPECT(RC_ASK(cuKernelGetParamInfo, kernel, 2, &offset, &size) == CUDA_ERROR_INVALID_VALUE);
    RC_EXPECT(RC_ASK(cuFuncGetParamInfo, function, 2, &offset, &size) == CUDA_ERROR_INVALID_VALUE);
}

const rc_probe rc_callback_probes[] = {
    {"callbacks", "CUPTI reports a launch, with its arguments and its result", probe_reports},
    {"order", "Launches from a callback run just before and after the program's", probe_order},
    {"full-queue", "They do so when the queue is full", probe_many},
    {"setup", "A callback may load a module, and allocate and pin memory", probe_setup},
    {"capture", "It may do so during a capture, and a graph's replay raises no launch callback",
     probe_capture},
    {"per-thread", "Stream 0 of a per-thread call is the thread's own stream", probe_per_thread},
    {"cubin", "CUPTI shows the cubin of a module, which lists its parameters", probe_cubin},
    {"handles", "A CUkernel can be told from a CUfunction, and parameters can be counted", probe_handles},
    {0},
};
