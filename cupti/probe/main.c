/* reprocheck-probe about | list | workload | NAME [SEED]. Each line of output has fields separated by tabs.
 */
#include "cupti/driver.h"
#include "cupti/probe/probe.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const rc_probe *const families[] = {rc_callback_probes, rc_memory_probes, rc_digest_probes,
                                           rc_sketch_probes, rc_speed_probes};
static void *driver;
uint64_t rc_probe_seed = 1;

const char rc_probe_ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                            ".visible .entry step(.param .u64 x, .param .u32 digit)\n{\n"
                            ".reg .b32 %r<3>;\n.reg .b64 %rd<2>;\n"
                            "ld.param.u64 %rd1, [x];\nld.param.u32 %r1, [digit];\nld.u32 %r2, [%rd1];\n"
                            "mad.lo.u32 %r2, %r2, 10, %r1;\nst.u32 [%rd1], %r2;\nret;\n}\n";

#define ENDING(function, word)                                                                               \
    void function(const char *format, ...)                                                                   \
    {                                                                                                        \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        fputs(word "\t", stdout);                                                                            \
        vprintf(format, arguments);                                                                          \
        va_end(arguments);                                                                                   \
        puts("");                                                                                            \
        fflush(stdout);                                                                                      \
        _exit(0);                                                                                            \
    }

ENDING(rc_probe_pass, "passed")
ENDING(rc_probe_fail, "failed")
ENDING(rc_probe_skip, "skipped")

void *rc_probe_symbol(const char *name)
{
    void *address = dlsym(driver, name);
    if (!address)
        rc_probe_skip("this driver has no %s", name);
    return address;
}

void rc_probe_check(CUresult result, const char *call)
{
    const char *name = NULL;
    if (result)
        rc_probe_fail("%s gave %s (%d)", call, !RC_ASK(cuGetErrorName, result, &name) ? name : "an error",
                      result);
}

void rc_probe_listen(CUpti_CallbackFunc callback, CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    static rc_cupti cupti;
    if (!cupti.subscriber && !rc_cupti_subscribe(&cupti, callback))
        rc_probe_fail("%s", cupti.failure);
    if (cupti.enable(1, cupti.subscriber, domain, id) != CUPTI_SUCCESS)
        rc_probe_fail("CUPTI refuses callback %u of domain %d", id, domain);
}

CUfunction rc_probe_load(void)
{
    CUmodule module;
    CUfunction step;
    RC_MUST(cuModuleLoadData, &module, rc_probe_ptx);
    RC_MUST(cuModuleGetFunction, &step, module, "step");
    return step;
}

void rc_probe_step(CUfunction step, CUstream stream, CUdeviceptr x, unsigned digit)
{
    RC_MUST(cuLaunchKernel, step, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&x, &digit}, NULL);
}

CUdeviceptr rc_probe_new_number(void)
{
    CUdeviceptr x;
    RC_MUST(cuMemAlloc, &x, sizeof(unsigned));
    RC_MUST(cuMemsetD32, x, 0, 1);
    RC_MUST(cuStreamSynchronize, NULL);
    return x;
}

unsigned rc_probe_read_number(CUdeviceptr x)
{
    unsigned number;
    rc_probe_check(RC_ASK(cuCtxSynchronize), "cuCtxSynchronize");
    RC_MUST(cuMemcpyDtoH, &number, x, sizeof number);
    return number;
}

static void start_driver(void)
{
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW)))
        rc_probe_skip("there is no NVIDIA driver");
    CUresult result = RC_ASK(cuInit, 0);
    if (result)
        rc_probe_skip("the driver finds no usable GPU (error %d)", result);
    const char *missing = rc_driver_load();
    if (missing)
        rc_probe_fail("the driver lacks %s. Install one for CUDA 12 or later", missing);
}

static void start_context(void)
{
    CUcontext context;
    RC_MUST(cuDevicePrimaryCtxRetain, &context, 0);
    RC_MUST(cuCtxSetCurrent, context);
}

static void CUPTIAPI ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

static void describe(void)
{
    int version, count;
    char name[128];
    rc_cupti cupti = {0};
    RC_MUST(cuDriverGetVersion, &version);
    RC_MUST(cuDeviceGetCount, &count);
    RC_MUST(cuDeviceGetName, name, sizeof name, 0);
    printf("gpu\t%d x %s, with a driver for CUDA %d.%d\n", count, name, version / 1000, version % 1000 / 10);
    if (!rc_cupti_subscribe(&cupti, ignore))
        rc_probe_fail("%s", cupti.failure);
    rc_probe_pass("%s", cupti.path);
}

/* For `reprocheck record`: one fill, two launches and a copy to the host. */
static int run_workload(void)
{
    CUfunction step = rc_probe_load();
    CUdeviceptr x = rc_probe_new_number();
    rc_probe_step(step, NULL, x, 1);
    rc_probe_step(step, NULL, x, 2);
    return rc_probe_read_number(x) != 12;
}

int main(int count, char **arguments)
{
    const char *wanted = count > 1 ? arguments[1] : "";
    bool listing = strcmp(wanted, "list") == 0;
    const rc_probe *chosen = NULL;
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        for (const rc_probe *probe = families[i]; probe->name; probe++) {
            chosen = strcmp(probe->name, wanted) == 0 ? probe : chosen;
            if (listing)
                printf("%s\t%s\n", probe->name, probe->claim);
        }
    }
    if (listing)
        return 0;
    if (!chosen && strcmp(wanted, "about") != 0 && strcmp(wanted, "workload") != 0) {
        fputs("This is a part of `reprocheck doctor --gpu`.\n", stderr);
        return 2;
    }
    start_driver();
    if (strcmp(wanted, "about") == 0)
        describe();
    start_context();
    if (!chosen)
        return run_workload();
    rc_probe_seed = count > 2 ? strtoull(arguments[2], NULL, 10) : rc_probe_seed;
    chosen->run();
    rc_probe_pass("%s", "");
}
