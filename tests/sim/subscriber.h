/* The one CUPTI subscriber. It lives in libcuda, where both versions of libcupti reach it. */
#ifndef SIM_SUBSCRIBER_H
#define SIM_SUBSCRIBER_H

#include "support.h"

#include <cupti.h>
#include <stdatomic.h>

enum {
    SIM_CALLBACK_IDS = 1024
};

struct sim_subscriber {
    _Atomic(CUpti_CallbackFunc) callback;
    void *user_data;
    atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][SIM_CALLBACK_IDS];
    char name[64];
};

SIM_EXPORT extern struct sim_subscriber sim_subscriber;

/* The driver's version, without the callbacks that cuDriverGetVersion raises. */
SIM_EXPORT int sim_version(void);

/* The symbol with this callback id, or NULL if the simulator lacks it. */
SIM_EXPORT const char *sim_callback_name(uint32_t id);

#endif
