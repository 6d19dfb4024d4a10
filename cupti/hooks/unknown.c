#include "cupti/hooks/unknown.h"

#include "record/guest/scope.h"

#include <stdio.h>

/* It may have been the copy that brought the results to the host, so the run is never identical. */
static void exit_unknown(rc_driver_call *call)
{
    if (!call->succeeded || !rc_recording() || rc_scope_is_open())
        return;
    char reason[160];
    snprintf(reason, sizeof reason, "%.80s, a CUDA call that this version of reprocheck does not know",
             call->name);
    rc_fact_set("process.missed", reason);
    rc_unseen_add(reason);
}

const rc_hook *rc_unknown_hook(const char *name)
{
    static const char *const families[] = {"cuLaunch", "cuGraphLaunch",      "cuMemcpy",
                                           "cuMemset", "cuStreamWriteValue", "cuMemBatchDecompress"};
    static const rc_hook hook = {.exit = exit_unknown};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (strncmp(name, families[i], strlen(families[i])) == 0)
            return &hook;
    return NULL;
}
