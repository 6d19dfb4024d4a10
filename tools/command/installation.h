/* The files that are installed beside the command. */
#ifndef RC_COMMAND_INSTALLATION_H
#define RC_COMMAND_INSTALLATION_H

#include "base/error.h"
#include "store/manifest.h"

#define RC_INSTALLED_HEADER "include/reprocheck.h"
#define RC_INSTALLED_LIBRARY "lib/libreprocheck.so.1"
#define RC_INSTALLED_BINDING "lib/reprocheck/binding"
#define RC_INSTALLED_PYTHON "lib/reprocheck/python"
#define RC_INSTALLED_CUDA "lib/reprocheck/libreprocheck-cuda.so"
#define RC_INSTALLED_PROBE "lib/reprocheck/reprocheck-probe"

/* The absolute path of one of them, for free(), or NULL if it is missing. */
char *rc_installation_find(const char *relative);

/* Fails, with the advice for one that is missing. */
bool rc_installation_miss(const char *relative, rc_error *error);

/* Sets the variables through which the front ends get into a command. */
bool rc_installation_inject(rc_facts *variables, rc_error *error);

#endif
