/* Notices the processes of a command that use PyTorch or CUDA without the recorder, as those do that were
 * given another environment. It looks at the libraries that they have loaded, which takes either of the two
 * far longer than the pause between two looks. */
#ifndef RC_COLLECT_DESCENDANTS_H
#define RC_COLLECT_DESCENDANTS_H

#include "base/memory.h"

#include <sys/types.h>

typedef struct rc_descendants rc_descendants;

/* Before the command starts. `rings` is the folder that a process has to reach. */
rc_descendants *rc_descendants_new(const char *rings);
void rc_descendants_free(rc_descendants *watch);

/* To be called often. It does nothing if the last look was a moment ago. */
void rc_descendants_look(rc_descendants *watch, pid_t command);

/* Adds the start of each such process's command line. */
void rc_descendants_list_unrecorded(const rc_descendants *watch, rc_strings *commands);

#endif
