/* The one error convention: a function returns false or NULL and leaves a message that says what failed, on
 * what, why, and what to try. */
#ifndef RC_BASE_ERROR_H
#define RC_BASE_ERROR_H

#include <stdbool.h>

typedef struct rc_error {
    char message[1024];
    int number; /* errno, as it was when the message was set */
} rc_error;

__attribute__((format(printf, 2, 3))) void rc_error_set(rc_error *error, const char *format, ...);

/* Sets the message and is false, for `return RC_FAIL(error, ...)`. */
#define RC_FAIL(...) (rc_error_set(__VA_ARGS__), false)

#endif
