#include "cupti/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

rc_driver_calls rc_driver;
_Thread_local rc_thread rc_here;

static bool forked, scopes_only;

static void enter_child(void)
{
    forked = true;
}

const char *rc_driver_load(void)
{
#define ROW(name, suffix, version) {#name #suffix, offsetof(rc_driver_calls, name##suffix), version},
    static const struct {
        const char *symbol;
        size_t offset;
        int version;
    } calls[] = {RC_DRIVER_CALLS(ROW)};

    const char *mode = getenv(RC_DRIVER_MODE_VARIABLE);
    scopes_only = mode && strcmp(mode, "scopes") == 0;
    pthread_atfork(NULL, NULL, enter_child);
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        return "libcuda.so.1";
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        void *address = dlsym(library, calls[i].symbol);
        if (!address && calls[i].version <= RC_DRIVER_OLDEST)
            return calls[i].symbol;
        memcpy((char *)&rc_driver + calls[i].offset, &address, sizeof address);
    }
    return NULL;
}

bool rc_driver_is_usable(void)
{
    return !forked && !(scopes_only && rc_here.in_callback);
}

bool rc_driver_is_usable_in_callbacks(void)
{
    return !forked && !scopes_only;
}

bool rc_driver_is_forked(void)
{
    return forked;
}

const char *rc_driver_error_name(CUresult result)
{
    const char *name = NULL;
    return RC_DRIVER_DID(cuGetErrorName, result, &name) && name ? name : "an unknown error";
}

CUstreamCaptureMode rc_driver_relax_capture(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)RC_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    return mode;
}

void rc_driver_restore_capture(CUstreamCaptureMode mode)
{
    if (mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        (void)RC_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
}

void rc_driver_warn(const char *format, ...)
{
    char text[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "reprocheck: %s\n", text);
}
