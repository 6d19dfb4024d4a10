/* Inline, so that only the folders that include it need cJSON. */
#ifndef RC_BASE_JSON_H
#define RC_BASE_JSON_H

#include "base/memory.h"

#include <cjson/cJSON.h>

/* Adds an object to an array, and returns it. */
static inline cJSON *rc_json_append(cJSON *array)
{
    cJSON *item = cJSON_CreateObject();
    if (!cJSON_AddItemToArray(array, item))
        rc_memory_exhausted();
    return item;
}

#endif
