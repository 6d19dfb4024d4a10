#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void rc_error_set(rc_error *error, const char *format, ...)
{
    error->number = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
