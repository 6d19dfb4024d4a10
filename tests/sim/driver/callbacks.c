/* Raises CUPTI's callbacks. The subscriber gets copies, which are poisoned when it returns. */
#include "driver.h"

struct sim_subscriber sim_subscriber;
_Thread_local unsigned sim_callback_depth;

static bool is_enabled(CUpti_CallbackDomain domain, uint32_t id)
{
    return sim_subscriber.callback && sim_subscriber.enabled[domain][id];
}

static void deliver(CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    CUpti_CallbackFunc callback = sim_subscriber.callback;
    if (callback)
        callback(sim_subscriber.user_data, domain, id, data);
}

static void poison(void *bytes, size_t size)
{
    memset(bytes, 0xdd, size);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

const char *sim_callback_name(uint32_t id)
{
    for (const struct sim_entry *const *row = sim_entries; *row; row++)
        if ((*row)->id == id)
            return (*row)->symbol;
    for (const struct sim_entry *const *row = sim_later_entries; *row; row++)
        if ((*row)->id == id)
            return (*row)->symbol;
    return NULL;
}

void sim_notify_call(struct sim_trace *trace, CUpti_ApiCallbackSite site)
{
    static atomic_uint calls;
    const struct sim_entry *entry = trace->entry;
    if (!is_enabled(CUPTI_CB_DOMAIN_DRIVER_API, entry->id))
        return;
    if (site == CUPTI_API_ENTER)
        trace->number = ++calls;
    uint64_t draw = sim_switch("SIM_SEED", 0) + trace->number;
    bool sparse = sim_random(&draw) % 100 < sim_switch("SIM_SPARSE_PERCENT", 25);
    struct {
        CUpti_CallbackData data;
        uint64_t call[32];
        CUresult result;
    } copy = {.result = trace->result};
    if (site == CUPTI_API_ENTER)
        poison(&copy.result, sizeof copy.result);
    if (trace->call)
        memcpy(copy.call, trace->call, entry->call_size);
    sim_lock();
    const char *symbol = sparse ? NULL : sim_launch_symbol(entry, trace->call);
    size_t length = symbol ? strlen(symbol) : 0;
    char *symbol_copy = sim_duplicate(symbol, length);
    CUcontext context = sim_context_current();
    copy.data = (CUpti_CallbackData){
        .callbackSite = site,
        .functionName = entry->symbol,
        .functionParams = trace->call ? copy.call : NULL,
        .functionReturnValue = &copy.result,
        .symbolName = symbol ? symbol_copy : NULL,
        .context = context,
        .contextUid = context ? context->id : 0,
        .correlationData = &trace->correlation,
        .correlationId = sparse ? 0 : trace->number,
    };
    sim_unlock();
    sim_callback_depth++;
    deliver(CUPTI_CB_DOMAIN_DRIVER_API, entry->id, &copy.data);
    sim_callback_depth--;
    poison(&copy, sizeof copy);
    poison(symbol_copy, length);
    free(symbol_copy);
}

void sim_notify_resource(CUpti_CallbackIdResource id, CUcontext context, CUstream stream, CUmodule module)
{
    if (!is_enabled(CUPTI_CB_DOMAIN_RESOURCE, id) ||
        (sim_callback_depth && !sim_switch("SIM_NESTED_CALLBACKS", 1)))
        return;
    size_t size = module ? module->image.cubin_size : 0;
    char *cubin = sim_duplicate(module ? module->image.cubin : "", size);
    CUpti_ModuleResourceData code = {.moduleId = module ? module->id : 0, .cubinSize = size, .pCubin = cubin};
    CUpti_ResourceData data = {
        .context = context, .resourceHandle.stream = stream, .resourceDescriptor = module ? &code : NULL};
    sim_calls_forbidden = "a resource callback";
    deliver(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
    sim_calls_forbidden = NULL;
    poison(&data, sizeof data);
    poison(&code, sizeof code);
    poison(cubin, size);
    free(cubin);
}

void sim_notify_fatal(void)
{
    CUpti_StateData data = {.notification = {CUPTI_ERROR_UNKNOWN, "a simulated fatal error"}};
    sim_calls_forbidden = "a state callback";
    if (is_enabled(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR))
        deliver(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
    sim_calls_forbidden = NULL;
    sim_subscriber.callback = NULL;
}
