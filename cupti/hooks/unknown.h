/* Launches and copies that have no hook, such as those of a driver that is newer than the recorder. */
#ifndef RC_HOOKS_UNKNOWN_H
#define RC_HOOKS_UNKNOWN_H

#include "cupti/hooks/hooks.h"

/* A hook that counts such a call as unseen, if this is the name of one. Otherwise NULL. */
const rc_hook *rc_unknown_hook(const char *name);

#endif
