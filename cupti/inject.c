/* The entry point that the driver calls from cuInit, and the one CUPTI callback. */
#include "cupti/digest/digest.h"
#include "cupti/functions.h"
#include "cupti/graphs/scopes.h"
#include "cupti/hooks/device_clock.h"
#include "cupti/hooks/graphs.h"
#include "cupti/hooks/host_visible.h"
#include "cupti/hooks/memory.h"
#include "cupti/hooks/unknown.h"
#include "cupti/library.h"
#include "cupti/modules.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#define REFUSAL_FACT "process.refusal"

static const rc_hook *const families[] = {rc_launch_hooks,      rc_transfer_hooks, rc_memory_hooks,
                                          rc_function_hooks,    rc_graph_hooks,    rc_host_visible_hooks,
                                          rc_device_clock_hooks};
static const rc_hook *hooks[2 * CUPTI_DRIVER_TRACE_CBID_SIZE]; /* with room for the calls of later drivers */
static atomic_bool listening;
static bool timed;

static _Thread_local struct {
    unsigned depth; /* calls that the driver makes of itself raise callbacks too */
    void *state;
    rc_span span; /* before the call, if it waits */
} under_way;

/* Work that nobody sees could hold any difference, so such a process is never found identical. */
static void refuse(const char *reason, bool has_scopes)
{
    rc_contexts_set_watched(false);
    rc_streams_count_capture(INT_MAX / 2); /* any may begin unheard */
    char text[512];
    snprintf(text, sizeof text, "CUDA launches could not be seen: %s", reason);
    rc_fact_set(REFUSAL_FACT, text);
    rc_unseen_add(has_scopes ? "CUDA launches and copies outside operator scopes" : "all work on the GPU");
    rc_driver_warn("%s. The program runs on, %s.", text,
                   has_scopes ? "and only operator scopes are recorded on the GPU"
                              : "and its GPU is not recorded");
}

static void lose_callbacks(const char *reason)
{
    if (atomic_exchange(&listening, false))
        refuse(reason, true);
}

/* A wait for the device includes the digests before it, so the collector has to know of it. */
static void begin_own_time(const rc_hook *hook, bool entering)
{
    rc_timer_stop();
    if (hook->waits)
        under_way.span = rc_timer_enter(entering ? RC_SPAN_DEVICE : under_way.span);
}

static void on_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    static _Atomic uint64_t calls;
    const rc_hook *hook = id < sizeof hooks / sizeof *hooks ? hooks[id] : NULL;
    bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (rc_here.own_calls) {
        rc_here.heard = true;
        return;
    }
    if (!hook || (entering ? under_way.depth++ : !under_way.depth || --under_way.depth))
        return;
    rc_driver_call call = {.hook = hook,
                           .parameters = data->functionParams,
                           .name = data->functionName,
                           .context = data->context,
                           .per_thread = id == hook->per_thread_id};
    if (timed)
        begin_own_time(hook, entering);
    rc_here.in_callback = true;
    if (entering) {
        rc_here.call = ++calls;
        call.symbol = hook->launches ? data->symbolName : NULL;
        if (hook->enter)
            hook->enter(&call);
        under_way.state = call.state;
    } else {
        call.state = under_way.state;
        call.succeeded = *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS;
        if (hook->exit)
            hook->exit(&call);
        rc_here.call = 0;
    }
    rc_here.in_callback = false;
    if (timed)
        rc_timer_start();
}

/* The driver may hold its locks here, so nothing may call it. */
static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && module) {
        rc_modules_add(module->moduleId, module->pCubin, module->cubinSize);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING && module) {
        rc_modules_remove(module->moduleId);
        rc_functions_forget();
    } else if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING) {
        rc_streams_forget();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        rc_streams_forget();
        rc_context_end(data->context);
        rc_memory_end_context(data->context);
        rc_functions_forget();
    }
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (rc_driver_is_forked())
        return;
    int saved = errno;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        lose_callbacks("CUPTI stopped after a fatal error");
    errno = saved;
}

/* A profiler that shuts CUPTI down ends our subscription without a word. Our own calls then go unheard. */
static void check_heard(void)
{
    if (!rc_here.heard && !rc_here.in_callback && listening)
        lose_callbacks("another tool, such as torch.profiler, shut CUPTI down. Record without it");
}

static const char *digest(const rc_device_request *request, uint64_t *first_ticket)
{
    static atomic_flag noted[2] = {ATOMIC_FLAG_INIT, ATOMIC_FLAG_INIT};
    if (rc_slots_are_open())
        return rc_slots_fill(request, first_ticket);
    rc_here.heard = false;
    *first_ticket = rc_digest_take_tickets(request->count);
    const char *refusal =
        rc_digest_launch(request->views, request->count, request->device, request->stream, *first_ticket);
    if (!refusal && !atomic_flag_test_and_set(&noted[rc_here.in_callback]))
        rc_fact_set(rc_here.in_callback ? "cuda.digests.launches" : "cuda.digests.operators",
                    rc_here.in_callback ? "from CUPTI's callbacks" : "at the boundaries of scopes");
    if (!refusal)
        check_heard();
    return refusal;
}

static bool is_capturing(void *stream)
{
    return rc_stream_is_captured(stream);
}

static bool sees_inside_graphs(void)
{
    return listening && rc_graphs_are_opened();
}

static void drain(void)
{
    static atomic_flag drained = ATOMIC_FLAG_INIT;
    static _Atomic uint64_t last_drained;
    /* This runs at exit() and again when the guest ends; a device that hangs is waited for only once. */
    if (rc_driver_is_forked() ||
        (atomic_flag_test_and_set(&drained) && last_drained == rc_pending_digests_last_job()))
        return;
    rc_host_visible_end();
    last_drained = rc_pending_digests_last_job();
}

static void at_exit(void)
{
    rc_here.heard = false;
    if (listening && rc_contexts_ping())
        check_heard();
    drain();
}

static bool enable(const rc_cupti *cupti, CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return cupti->enable(1, cupti->subscriber, domain, id) == CUPTI_SUCCESS;
}

/* An older CUPTI refuses the ids of calls that came after it. False if it refuses the oldest. */
static bool enable_callbacks(const rc_cupti *cupti)
{
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        for (const rc_hook *hook = families[i]; hook->id && (timed || families[i] != rc_device_clock_hooks);
             hook++) {
            hooks[hook->id] = hooks[hook->per_thread_id] = hook;
            enable(cupti, CUPTI_CB_DOMAIN_DRIVER_API, hook->id);
            if (hook->per_thread_id)
                enable(cupti, CUPTI_CB_DOMAIN_DRIVER_API, hook->per_thread_id);
        }
    }
    hooks[0] = NULL;
    for (CUpti_CallbackId id = 1; cupti->name_of && id < sizeof hooks / sizeof *hooks; id++) {
        const char *name = NULL;
        if (!hooks[id] && cupti->name_of(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name &&
            (hooks[id] = rc_unknown_hook(name)))
            enable(cupti, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    enable(cupti, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    enable(cupti, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    rc_contexts_set_watched(
        enable(cupti, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) &&
        enable(cupti, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING));
    enable(cupti, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    return enable(cupti, CUPTI_CB_DOMAIN_DRIVER_API, RC_ID(cuLaunchKernel));
}

static void start(void)
{
    static const rc_device_backend backend = {
        digest, drain, is_capturing, rc_captured_scope_begin, rc_captured_scope_end, sees_inside_graphs};
    static rc_cupti cupti;
    const char *missing = rc_driver_load();
    if (missing) {
        snprintf(cupti.failure, sizeof cupti.failure,
                 "the driver lacks %s. Install one for CUDA 12 or later (version 525 and up)", missing);
        refuse(cupti.failure, false);
        return;
    }
    rc_device_set_backend(&backend);
    timed = rc_timer_is_on();
    rc_timer_set_stamper(rc_device_clock_read);
    rc_contexts_at_exit(at_exit);
    if (!rc_cupti_subscribe(&cupti, on_callback))
        refuse(cupti.failure, true);
    else if (enable_callbacks(&cupti))
        listening = true;
    else
        refuse("CUPTI refuses to report them. See `reprocheck doctor --gpu`", true);
}

/* The driver is still starting, and must not be called. The Python package calls this too, for a driver that
 * has started without us. */
RC_API int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    if (rc_device_is_measured())
        rc_contexts_allow_sketches();
    if (rc_device_is_wanted())
        pthread_once(&once, start);
    errno = saved;
    return 1;
}
