/* What every call goes through, and the life of the driver: initialisation, injection, fork and teardown. */
#include "driver.h"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

pthread_mutex_t sim_mutex = PTHREAD_MUTEX_INITIALIZER;
atomic_int sim_contenders;
_Thread_local bool sim_per_thread;
_Thread_local const char *sim_calls_forbidden;

static _Thread_local bool injecting;
static _Atomic pid_t owner;
static atomic_bool initialised, torn_down;

void sim_lock(void)
{
    sim_contenders++;
    pthread_mutex_lock(&sim_mutex);
    sim_contenders--;
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&sim_mutex);
}

static void tear_down(void)
{
    if (owner != getpid() || sim_calls_forbidden)
        return;
    sim_lock();
    if (sim_switch("SIM_DESTROY_AT_EXIT", 0)) {
        SIM_EACH(CUcontext, context, SIM_CONTEXT)
        {
            sim_context_end(context);
        }
    }
    torn_down = true;
    if (sim_switch("SIM_DROP_WORK", 0))
        sim_queue_stop();
    sim_unlock();
}

static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (!path || !*path)
        return;
    void *library = dlopen(path, RTLD_NOW);
    int (*start)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (start)
        start();
    else
        fprintf(stderr, "sim: nothing was injected: %s\n", dlerror());
}

static void initialise(void)
{
    bool early = sim_switch("SIM_EARLY_TEARDOWN", 1);
    owner = getpid();
    if (!early)
        atexit(tear_down);
    injecting = true;
    inject();
    injecting = false;
    if (early)
        atexit(tear_down);
    initialised = true;
    sim_notify_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL, NULL, NULL);
}

SIM_API(cuInit, SIM_BEFORE_INIT)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    SIM_REQUIRE(call->Flags == 0, INVALID_VALUE);
    SIM_REQUIRE(sim_switch("SIM_DEVICES", 1) > 0, NO_DEVICE);
    sim_unlock();
    pthread_once(&once, initialise);
    sim_lock();
    return CUDA_SUCCESS;
}

static CUresult run_checked(const struct sim_entry *entry, const void *call)
{
    if (entry->rules & SIM_IN_CONTEXT)
        SIM_TRY(sim_context_check(sim_context_current()));
    if (entry->rules & SIM_UNSAFE)
        SIM_TRY(sim_capture_check_unsafe());
    sim_per_thread = entry->per_thread;
    return entry->run(call);
}

/* Ends the run as a switch asks, once the program has made that many launches. */
static void count_launch(void)
{
    static _Atomic uint64_t launches;
    uint64_t number = ++launches;
    if (number == sim_switch("SIM_FATAL_AFTER", 0))
        sim_notify_fatal();
    if (number == sim_switch("SIM_EXIT_AFTER", 0))
        _exit(0);
    if (number == sim_switch("SIM_KILL_AFTER", 0))
        raise(SIGKILL);
}

static _Atomic uint64_t calls, launches_made;

/* For benchmarks: all calls so far, or only the launches. */
SIM_EXPORT uint64_t sim_count(int of_launches);
uint64_t sim_count(int of_launches)
{
    return of_launches ? launches_made : calls;
}

CUresult sim_dispatch(const struct sim_entry *entry, const void *call)
{
    if (sim_calls_forbidden)
        sim_fail("%s was called from %s, where it can deadlock", entry->symbol, sim_calls_forbidden);
    SIM_REQUIRE(!injecting && (!owner || owner == getpid()), NOT_INITIALIZED);
    SIM_REQUIRE(!torn_down, DEINITIALIZED);
    SIM_REQUIRE(initialised || entry->rules & SIM_BEFORE_INIT, NOT_INITIALIZED);
    SIM_REQUIRE(!sim_callback_depth || entry->rules & SIM_SYNCHRONISES ||
                    !sim_switch("SIM_DOCUMENTED_ONLY", 0),
                NOT_PERMITTED);
    struct sim_trace trace = {.entry = entry, .call = call};
    bool traced = initialised && (!sim_callback_depth || sim_switch("SIM_NESTED_CALLBACKS", 1));
    if (traced)
        sim_notify_call(&trace, CUPTI_API_ENTER);
    sim_lock();
    trace.result = run_checked(entry, call);
    calls++;
    launches_made += sim_launch_symbol(entry, call) != NULL;
    bool launched = !sim_callback_depth && sim_launch_symbol(entry, call);
    sim_unlock();
    if (traced)
        sim_notify_call(&trace, CUPTI_API_EXIT);
    if (launched)
        count_launch();
    return trace.result;
}

int sim_version(void)
{
    return sim_driver_version;
}

SIM_API(cuDriverGetVersion, SIM_BEFORE_INIT)
{
    return SIM_ANSWER(call->driverVersion, sim_driver_version);
}

SIM_API(cuGetProcAddress_v2, SIM_BEFORE_INIT)
{
    SIM_REQUIRE(call->symbol && call->pfn && call->cudaVersion <= sim_driver_version, INVALID_VALUE);
    bool per_thread = call->flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *call->pfn = NULL;
    for (const struct sim_entry *const *row = sim_entries; *row; row++) {
        const struct sim_entry *entry = *row;
        if (strcmp(entry->base_name, call->symbol) != 0)
            continue;
        if (call->cudaVersion < entry->since)
            status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        else if (call->cudaVersion < entry->until && (per_thread || !entry->per_thread))
            *call->pfn = entry->address; /* a twin follows its plain form */
    }
    if (call->symbolStatus)
        *call->symbolStatus = *call->pfn ? CU_GET_PROC_ADDRESS_SUCCESS : status;
    return CUDA_SUCCESS;
}

SIM_API(cuGetProcAddress, SIM_BEFORE_INIT)
{
    return sim_cuGetProcAddress_v2(
        &(cuGetProcAddress_v2_params){call->symbol, call->pfn, call->cudaVersion, call->flags, NULL});
}
