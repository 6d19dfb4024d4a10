/* Finds libcupti at run time and subscribes to it. */
#ifndef RC_CUPTI_LIBRARY_H
#define RC_CUPTI_LIBRARY_H

#include <cupti.h>
#include <stdbool.h>

/* The path of the one libcupti to try. */
#define RC_CUPTI_VARIABLE "REPROCHECK_CUPTI"

typedef struct rc_cupti {
    CUpti_SubscriberHandle subscriber;
    __typeof__(cuptiEnableCallback) *enable;
    __typeof__(cuptiGetCallbackName) *name_of;
    char path[512];
    char failure[384]; /* what went wrong and what to try */
} rc_cupti;

/* Calls no driver function, so it may run while the driver is still starting. */
bool rc_cupti_subscribe(rc_cupti *cupti, CUpti_CallbackFunc callback);

#endif
