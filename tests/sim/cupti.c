/* libcupti: the callback API. The driver raises the callbacks. */
#pragma GCC visibility push(default)
#include <cupti.h>
#pragma GCC visibility pop

#include "subscriber.h"

#define HANDLE ((CUpti_SubscriberHandle)(void *)&sim_subscriber)

static uint32_t id_limit(CUpti_CallbackDomain domain)
{
    const uint32_t limits[CUPTI_CB_DOMAIN_SIZE] = {
        [CUPTI_CB_DOMAIN_DRIVER_API] =
            SIM_CUPTI_MAJOR == 12 ? CUPTI_DRIVER_TRACE_CBID_cuKernelGetLibrary : SIM_CALLBACK_IDS,
        [CUPTI_CB_DOMAIN_RUNTIME_API] = CUPTI_RUNTIME_TRACE_CBID_SIZE,
        [CUPTI_CB_DOMAIN_RESOURCE] = CUPTI_CBID_RESOURCE_SIZE,
        [CUPTI_CB_DOMAIN_SYNCHRONIZE] = CUPTI_CBID_SYNCHRONIZE_SIZE,
        [CUPTI_CB_DOMAIN_NVTX] = CUPTI_CBID_NVTX_SIZE,
        [CUPTI_CB_DOMAIN_STATE] = CUPTI_CBID_STATE_SIZE,
    };
    return (size_t)domain < SIM_COUNT(limits) ? limits[domain] : 0;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = SIM_CUPTI_MAJOR == 12 ? 22 : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
#define NAME(result) [result] = #result
    static const char *const names[] = {
        NAME(CUPTI_SUCCESS), NAME(CUPTI_ERROR_INVALID_PARAMETER), NAME(CUPTI_ERROR_NOT_INITIALIZED),
        NAME(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED), NAME(CUPTI_ERROR_UNKNOWN)};
    bool known = (size_t)result < SIM_COUNT(names) && names[result];
    *str = known ? names[result] : "<unknown>";
    return known ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static const char *rival(void)
{
    if (sim_switch("SIM_RIVAL_SUBSCRIBER", 0))
        return "a simulated profiler";
    return sim_subscriber.callback ? sim_subscriber.name : NULL;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *userdata)
{
    if (!subscriber || !callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (sim_version() / 1000 < SIM_CUPTI_MAJOR)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (rival())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    sim_subscriber.user_data = userdata;
    sim_subscriber.callback = callback;
    snprintf(sim_subscriber.name, sizeof sim_subscriber.name, "CUPTI");
    *subscriber = HANDLE;
    return cuptiEnableAllDomains(0, HANDLE);
}

#if SIM_CUPTI_MAJOR >= 13
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *userdata,
                              CUpti_SubscriberParams *pParams)
{
    if (pParams && pParams->oldSubscriberName && rival())
        snprintf(pParams->oldSubscriberName, pParams->oldSubscriberSize, "%s", rival());
    CUptiResult result = cuptiSubscribe(subscriber, callback, userdata);
    if (result == CUPTI_SUCCESS && pParams && pParams->subscriberName)
        snprintf(sim_subscriber.name, sizeof sim_subscriber.name, "%s", pParams->subscriberName);
    return result;
}
#endif

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if (subscriber != HANDLE || !sim_subscriber.callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    return cuptiFinalize();
}

CUptiResult cuptiFinalize(void)
{
    sim_subscriber.callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    if (subscriber != HANDLE || !sim_subscriber.callback || cbid == 0 || cbid >= id_limit(domain))
        return CUPTI_ERROR_INVALID_PARAMETER;
    sim_subscriber.enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    for (uint32_t id = 2; id < id_limit(domain); id++)
        cuptiEnableCallback(enable, subscriber, domain, id);
    return cuptiEnableCallback(enable, subscriber, domain, 1);
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (int domain = 1; domain <= CUPTI_CB_DOMAIN_STATE && result == CUPTI_SUCCESS; domain++)
        result = cuptiEnableDomain(enable, subscriber, domain);
    return result;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API ? sim_callback_name(cbid) : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
