/* What replay needs from the program around it. */
#ifndef RC_REPLAY_HOST_H
#define RC_REPLAY_HOST_H

#include "base/error.h"
#include "store/manifest.h"

typedef struct rc_host {
    /* Sets the variables through which the front ends get into a command. */
    bool (*inject)(rc_facts *variables, rc_error *error);

    /* The absolute path of an installed file, for free(), or NULL. */
    char *(*find)(const char *relative);

    void (*say)(const char *sentence);
    void (*progress)(const char *text); /* NULL takes the line away */
} rc_host;

#define RC_HOST_PYTHON "lib/reprocheck/python"
#define RC_HOST_RERUN "lib/reprocheck/reprocheck-rerun"

#endif
